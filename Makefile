# Each target sets up what it needs under .venv. Arguments for pytest go in ARGS:
#   make test ARGS='-k budget'

PYTHON ?= python3
BIN := .venv/bin

# Environments are filled by uv, which does not read pip's settings, so hand it pip's mirror.
PIP_INDEX = $${PIP_INDEX_URL:-$$($(BIN)/pip config get global.index-url 2>/dev/null)}
WITH_INDEX = index="$${UV_DEFAULT_INDEX:-$(PIP_INDEX)}"; env $${index:+"UV_DEFAULT_INDEX=$$index"}
TOX = $(WITH_INDEX) $(BIN)/tox run

.PHONY: demo test lint test-packaging test-live test-oldest test-newest sample-config constraints

demo: .venv/.product
	@$(BIN)/tierctl demo

test test-packaging test-live test-oldest test-newest: .venv/.tools
	@$(TOX) -e $(patsubst test-%,%,$@) -- $(ARGS)

lint sample-config: .venv/.tools
	@$(TOX) -e $@

# Versions that are listed stay. To move them: make constraints ARGS=--upgrade
constraints: .venv/.tools
	@$(WITH_INDEX) $(BIN)/uv pip compile --quiet pyproject.toml --all-extras --group lint \
		--group packaging --universal --python-version 3.11 --no-annotate \
		--custom-compile-command 'make constraints' --output-file constraints.txt $(ARGS)

.venv/.tools:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed. Name one, as in: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'tox>=4.22' tox-uv uv
	@touch $@

.venv/.product: .venv/.tools pyproject.toml
	@$(WITH_INDEX) $(BIN)/uv pip install --quiet --python $(BIN)/python --constraints constraints.txt --editable '.[analytics]'
	@touch $@
