PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-browser test-a-p test-q-z quick lint models

run: .venv/requirements.installed
	$(BIN)/streamlit run app.py

test: .venv/requirements-dev.installed
	$(BIN)/python -m tests.driving
	$(MAKE) -j3 test-browser test-a-p test-q-z

# The three parts run side by side, so no thread may spin for long while it waits. The browser's goes first.
test-browser: export GOMP_SPINCOUNT = 10000
test-a-p test-q-z: export OMP_NUM_THREADS = 1

test-browser:
	$(BIN)/pytest -q tests/browser

test-a-p test-q-z: test-%:
	nice -n 19 $(BIN)/pytest -q tests/test_[$*]*.py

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
