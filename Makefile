PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
# The folders as they are installed, which is how mypy and the import check must see them
LINKS := $(VENV)/links

.PHONY: install demo test lint format seeds

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "pilegym needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -c constraints.txt -e ".[train,report,dev]"
	touch $@

demo: $(INSTALLED)
	$(BIN)/pilegym demo

test: lint
	$(BIN)/pytest -n 2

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

seeds: $(INSTALLED)
	$(BIN)/pilegym rebuild-sets seeds
