PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint models

run: .venv/requirements.installed
	$(BIN)/streamlit run app.py

test: .venv/requirements-dev.installed
	$(BIN)/python -m benchmarks.browser
	$(BIN)/pytest

lint: .venv/requirements-dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

models: .venv/requirements-dev.installed
	$(BIN)/python -m training.ship $(addprefix --extra-data ,$(EXTRA_DATA))

.venv/%.installed: %.txt requirements.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -r $<
	touch $@
