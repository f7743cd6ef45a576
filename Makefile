PYTHON ?= python3
BIN := .venv/bin
ALL := .[train,bridge,dask,dev]
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: setup run test test-images test-oldest lint models constraints

# Everything: the service, training, and the tools for tests.
setup: .venv/.complete

# Serving needs none of the training libraries, so this starts quickly on a fresh machine.
run: .venv/.serving
	$(BIN)/overtone serve

test: .venv/.complete .venv/clients/.complete
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

test-images: .venv/.complete
	$(BIN)/pytest -m images tests/deploy

# With each direct dependency at the lowest version that pyproject.toml allows.
test-oldest: .venv/clients/.complete
	$(PYTHON) -m venv --clear .venv/oldest
	$(BIN)/python tests/support/oldest.py > .venv/oldest/constraints.txt
	.venv/oldest/bin/pip install --quiet --constraint .venv/oldest/constraints.txt --editable "$(ALL)"
	.venv/oldest/bin/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: .venv/.complete node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

models: .venv/.complete
	$(BIN)/python -m training.shipped

# Pin what is installed now.
constraints: .venv/.complete
	$(BIN)/python tests/support/pins.py > constraints.txt

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.serving: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/.complete: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable "$(ALL)"
	touch $@ .venv/.serving

# Triton's and KServe's clients pin other versions of our libraries, so they live apart.
.venv/clients/.complete: tests/clients/requirements.txt | $(BIN)/python
	$(PYTHON) -m venv .venv/clients
	.venv/clients/bin/pip install --quiet --requirement $<
	touch $@
