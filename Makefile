# Every target does its own set-up, into .venv/ and .servers/.

PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: help demo test lint bench chaos picture servers

help:
	@echo "make demo     serve predictions on a simulated stream"
	@echo "make test     run the tests, on real Kafka, Redis and Chromium"
	@echo "make lint     check style, types and the direction of imports"
	@echo "make bench    measure speed"
	@echo "make chaos    crash workers and servers, then check that nothing was lost"
	@echo "make picture  take docs/desk.png afresh, from the demo"
	@echo "make servers  fetch Kafka, Redis, Prometheus and Chromium where they are missing"
	@echo "ARGS goes to the command: make test ARGS='-k clock'"

demo: .venv/installed
	$(BIN)/ripplecast demo $(ARGS)

# Two at a time: the tests on real servers spend much of theirs waiting.
test: servers
	$(BIN)/python -m pytest -ra --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: servers
	$(BIN)/python -m benchmarks $(ARGS)

chaos: servers
	$(BIN)/python -m tests.chaos $(ARGS)

picture: servers
	$(BIN)/python -m tests.desk.picture $(ARGS)

servers: .venv/installed-dev
	@$(BIN)/python -m tests.servers.fetch

# pip is the last thing that venv makes, so a half-made environment is made again.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[dev]'
	@touch .venv/installed $@
