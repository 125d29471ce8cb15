PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
# The folders as they are installed, which is how mypy and the import check must see them
LINKS := $(VENV)/links
# A second venv, since RLlib pins the oldest Gymnasium that we allow
FRAMEWORKS := .venv-frameworks

.PHONY: install demo test lint format seeds benchmark examples test-oldest test-ray test-openspiel test-install

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "pilegym needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -c constraints.txt -e ".[train,report,openspiel,dev]"
	touch $@

$(FRAMEWORKS)/.installed: pyproject.toml constraints-frameworks.txt examples/requirements.txt
	$(PYTHON) -m venv $(FRAMEWORKS)
	$(FRAMEWORKS)/bin/pip install --quiet -c constraints-frameworks.txt \
		-e ".[train,ray]" -r examples/requirements.txt hypothesis pytest pytest-xdist
	touch $@

demo: $(INSTALLED)
	$(BIN)/pilegym demo

test: lint
	$(BIN)/pytest -n 2

examples: $(FRAMEWORKS)/.installed
	$(FRAMEWORKS)/bin/pytest -n 2 -v tests/integration/test_examples.py

test-oldest: $(FRAMEWORKS)/.installed
	$(FRAMEWORKS)/bin/pytest -n 2 tests/envs/test_conformance.py tests/envs/test_pitfalls.py \
		tests/envs/test_batch.py tests/envs/test_wrappers.py

test-ray: $(FRAMEWORKS)/.installed
	$(FRAMEWORKS)/bin/pytest tests/integration/test_ray.py

test-openspiel: $(INSTALLED)
	$(BIN)/pytest tests/integration/test_openspiel.py

test-install: $(INSTALLED)
	$(BIN)/pytest tests/integration/test_install.py

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf $(LINKS) && mkdir -p $(LINKS)/pilegym
	cd $(LINKS)/pilegym && ln -s ../../../app/* ../../../agents ../../../envs ../../../seeds ../../../train .
	MYPYPATH=$(LINKS) $(BIN)/mypy -p pilegym
	PYTHONPATH=$(LINKS) $(BIN)/lint-imports --no-cache

format: $(INSTALLED)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(BIN)/python docs/write_api.py

# In a venv of its own, since the peers are of no use to anything else
benchmark:
	$(PYTHON) -m venv .venv-benchmark
	.venv-benchmark/bin/pip install --quiet -c constraints.txt -e ".[benchmark]"
	for part in speed scaling solver; do .venv-benchmark/bin/python benchmarks/$$part.py || exit; done

seeds: $(INSTALLED)
	$(BIN)/pilegym rebuild-sets seeds
