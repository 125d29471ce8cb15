PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
DEV := $(VENV)/.dev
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
	tests/agents/test_external.py tests/app/test_boards.py

.PHONY: install demo test docs lint format seeds benchmark examples
.PHONY: test-slow test-jax test-oldest test-ray test-openspiel test-install test-newest test-lowest

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) and "pilegym needs Python 3.11 to 3.14: try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
ifdef CPU
	$(BIN)/pip install -c constraints.txt torch --index-url https://download.pytorch.org/whl/cpu --no-deps
else
	@echo "On Linux, PyTorch brings CUDA, and the download is 2.9 GB. With 'make $(MAKECMDGOALS) CPU=1' it is 0.4 GB."
endif
	$(BIN)/pip install -c constraints.txt -e ".[train]"
	touch $@

$(DEV): $(INSTALLED)
	$(BIN)/pip install -c constraints.txt -e ".[train,report,openspiel,jax,dev]"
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

test-slow: $(DEV)
	$(BIN)/pytest -n 2 -m slow tests tests/integration/test_language_model.py

test-jax: $(DEV)
	$(BIN)/pytest -m "" tests/envs/jax

docs: $(DEV)
	$(BIN)/mkdocs build --strict

examples: $(FRAMEWORKS)/.installed
	$(FRAMEWORKS)/bin/pytest -n 2 -v tests/integration/test_examples.py tests/integration/test_rliable.py

test-oldest: $(FRAMEWORKS)/.installed
	$(FRAMEWORKS)/bin/pytest -n 2 tests/envs/test_conformance.py tests/envs/test_pitfalls.py \
		tests/envs/test_batch.py tests/envs/test_wrappers.py tests/envs/test_simulator.py \
		tests/envs/pile_on/test_rules.py

test-ray: $(FRAMEWORKS)/.installed
	$(FRAMEWORKS)/bin/pytest tests/integration/test_ray.py

test-openspiel: $(DEV)
	$(BIN)/pytest tests/integration/test_openspiel.py

test-install: $(DEV)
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
	.venv-lowest/bin/pytest -n 2 $(CORE) tests/train/evaluation/test_results.py \
		-m "" tests/train/runs/test_training.py::test_training_learns_to_beat_greedy

lint: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf $(LINKS) && mkdir -p $(LINKS)/pilegym
	cd $(LINKS)/pilegym && ln -s ../../../app/* ../../../agents ../../../envs ../../../seeds ../../../train .
	MYPYPATH=$(LINKS) $(BIN)/mypy -p pilegym
	PYTHONPATH=$(LINKS) $(BIN)/lint-imports --no-cache

format: $(DEV)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

# In a venv of its own, since the peers are of no use to anything else
benchmark:
	$(PYTHON) -m venv .venv-benchmark
	.venv-benchmark/bin/pip install --quiet -c constraints.txt -e ".[benchmark,jax]"
	for part in speed scaling startup solver jax_speed; do .venv-benchmark/bin/python benchmarks/$$part.py || exit; done

seeds: $(INSTALLED)
	$(BIN)/pilegym rebuild-sets seeds
