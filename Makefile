# Each target sets up what it needs in .venv, so a machine needs only Python 3.11+ and make.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

# Many tests start a Python, which would compile the whole package each time.
unexport PYTHONDONTWRITEBYTECODE

# The slowest first, as they run side by side.
PLATFORMS ?= arm windows oldest newest macos

.PHONY: demo test test-frameworks test-platforms cuda-check lint generate docs clean

demo: $(VENV)/.base
	$(BIN)/feedline demo $(if $(FOLDER),"$(FOLDER)")

test: $(VENV)/.test
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 8 --dist loadfile --no-loadscope-reorder \
		-m "not frameworks"

test-frameworks: $(VENV)/.test-frameworks
	$(BIN)/python -m pytest -m frameworks

test-platforms: $(VENV)/.test
	$(BIN)/python tools/platforms/check.py $(PLATFORMS)

cuda-check: $(VENV)/.test
	$(BIN)/python -m pytest tests/cuda

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python tools/generate.py --check

generate: $(VENV)/.lint
	$(BIN)/python tools/generate.py
	$(BIN)/python tools/pictures.py

docs: $(VENV)/.docs
	$(BIN)/python tools/gather_site.py
	$(BIN)/zensical build --clean --strict

clean:
	rm -rf $(VENV) build dist

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.test $(VENV)/.test-frameworks $(VENV)/.lint $(VENV)/.docs: $(VENV)/.%: $(VENV)/.base
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
