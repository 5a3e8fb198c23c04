PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint requirements.lock --editable .

.PHONY: run test lint benchmark lock

run: $(VENV)/.run
	$(BIN)/treeserve serve $(ARGS)

test: $(VENV)/.test
	$(BIN)/treeserve compile
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.benchmark
	$(BIN)/treeserve compile
	$(BIN)/python -m benchmarks $(ARGS)

lock: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --group test --group benchmark --universal --python-version 3.11 \
		--no-annotate --custom-compile-command 'make lock' --quiet --output-file requirements.lock $(ARGS)

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check uv

$(VENV)/.run: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL)
	touch $@

$(VENV)/.test $(VENV)/.benchmark: $(VENV)/.%: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --group $*
	touch $@
