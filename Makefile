PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
# The folders as they are installed, which is how mypy and the import check must see them
LINKS := $(VENV)/links
# A second venv, since RLlib pins the oldest Gymnasium that we allow
FRAMEWORKS := .venv-frameworks
# The Pythons of `test-newest` and `test-lowest`. The second may bring its own torch.
NEWEST ?= python3.15
LOWEST ?= $(PYTHON)
# Tests that need no extra
CORE := -k "not stable_baselines" tests/envs/kernels tests/envs/pile_on tests/envs/steal_the_pile \
	$(patsubst %,tests/envs/test_%.py,conformance pitfalls playthroughs simulator text) \
	tests/agents/pile_on/test_solver.py tests/agents/test_external.py tests/app/test_boards.py

.PHONY: install demo test lint format seeds benchmark examples
.PHONY: test-oldest test-ray test-openspiel test-install test-newest test-lowest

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

# PettingZoo's metadata stops at Python 3.14.
test-newest:
	$(NEWEST) -m venv --clear .venv-newest
	.venv-newest/bin/pip install --quiet --ignore-requires-python -e . hypothesis pytest pytest-xdist
	.venv-newest/bin/pytest -n 2 $(CORE)

# Each `name>=version` of pyproject.toml becomes `name==version`.
test-lowest:
	$(LOWEST) -m venv --clear --system-site-packages .venv-lowest
	sed -nE 's/^ +"([a-z0-9-]+)>=([0-9.]+).*/\1==\2/p' pyproject.toml > .venv-lowest/lowest.txt
	.venv-lowest/bin/pip install --quiet -c .venv-lowest/lowest.txt -e ".[train]" \
		hypothesis pytest pytest-xdist
	.venv-lowest/bin/pytest -n 2 $(CORE) tests/train/benchmark/test_results.py \
		tests/train/runs/test_training.py::test_training_learns_to_beat_greedy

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
	for part in speed scaling startup solver; do .venv-benchmark/bin/python benchmarks/$$part.py || exit; done

seeds: $(INSTALLED)
	$(BIN)/pilegym rebuild-sets seeds
