PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
UV = $(VENV)-uv/bin/uv
INSTALL = $(UV) pip install --quiet --compile-bytecode --python $(BIN)/python --constraint requirements.lock --editable .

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

lock: $(UV)
	$(UV) pip compile pyproject.toml --group test --group benchmark --universal \
		--no-annotate --custom-compile-command 'make lock' --quiet --output-file requirements.lock $(ARGS)

$(UV):
	$(PYTHON) -m venv $(VENV)-uv
	$(VENV)-uv/bin/pip install --quiet --disable-pip-version-check uv

# uv finds the Python that .python-version names, or fetches it.
$(VENV)/pyvenv.cfg: .python-version | $(UV)
	$(UV) venv --quiet --clear $(VENV)

$(VENV)/.run: pyproject.toml requirements.lock $(VENV)/pyvenv.cfg
	$(INSTALL)
	touch $@

$(VENV)/.test $(VENV)/.benchmark: $(VENV)/.%: pyproject.toml requirements.lock $(VENV)/pyvenv.cfg
	$(INSTALL) --group $*
	touch $@
