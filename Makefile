# Each target sets up what it needs under .venv. Arguments for pytest go in ARGS:
#   make test ARGS='-k budget'

PYTHON ?= python3
BIN := .venv/bin

# Environments are filled by uv, which does not read pip's settings, so hand it pip's mirror.
PIP_INDEX = $${PIP_INDEX_URL:-$$($(BIN)/pip config get global.index-url 2>/dev/null)}
WITH_INDEX = index="$${UV_DEFAULT_INDEX:-$(PIP_INDEX)}"; env $${index:+"UV_DEFAULT_INDEX=$$index"}
TOX = $(WITH_INDEX) $(BIN)/tox run

.PHONY: demo test lint test-packaging test-live test-oldest sample-config

demo: .venv/.product
	@$(BIN)/tierctl demo

test test-packaging test-live test-oldest: .venv/.tools
	@$(TOX) -e $(patsubst test-%,%,$@) -- $(ARGS)

lint sample-config: .venv/.tools
	@$(TOX) -e $@

.venv/.tools:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed. Name one, as in: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'tox>=4.21' tox-uv uv
	@touch $@

.venv/.product: .venv/.tools pyproject.toml
	@$(WITH_INDEX) $(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[analytics]'
	@touch $@
