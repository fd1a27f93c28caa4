PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-browser test-rest quick lint models

run: .venv/requirements.installed
	$(BIN)/streamlit run app.py

test: .venv/requirements-dev.installed
	$(BIN)/python -m tests.driving
	$(MAKE) -j2 test-browser test-rest

# The two halves run side by side, so no thread may spin for long while it waits.
test-browser test-rest: export GOMP_SPINCOUNT = 10000

test-browser:
	$(BIN)/pytest -q tests/browser

test-rest:
	nice -n 19 $(BIN)/pytest -q --ignore tests/browser

quick: .venv/requirements-dev.installed
	$(BIN)/pytest -q -m "not slow" --ignore tests/browser

lint: .venv/requirements-dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

models: .venv/requirements-dev.installed
	$(BIN)/python -m training.jobs.ship $(addprefix --extra-data ,$(EXTRA_DATA))

.venv/%.installed: %.txt requirements.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -r $<
	touch $@
