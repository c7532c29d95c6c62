PYTHON ?= python3
BIN := .venv/bin
# The stamp holds the folder that it was made in, since a virtual environment cannot be moved.
MOVED := $(shell test ! -f .venv/installed || test "$$(cat .venv/installed)" = "$$(pwd)" || echo moved)

.PHONY: all test test-all lint bench schema lock images moved

all: .venv/installed
	$(BIN)/python -m snakemake --cores all

test: .venv/installed
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal -m "not slow"

test-all: .venv/extras
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal $(PYTEST_FLAGS)

lint: .venv/extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# BASELINE is the command of a plain script to time the workflow against; see docs/performance.md.
bench: .venv/extras
	$(BIN)/python benchmarks/kernel.py
	$(BIN)/python benchmarks/readout.py
	$(BIN)/python benchmarks/layer.py
	$(BIN)/python benchmarks/audit.py
	$(BIN)/python benchmarks/workflow.py $(BASELINE)

schema: .venv/installed
	$(BIN)/python -c 'import json, specgate.settings as s; \
	  print(json.dumps(s.Settings.model_json_schema(), indent=1))' > workflow/schemas/config.schema.json

images: all
	cp results/figures/figure5_photographs.png docs/images/photographs.png
	cp results/studies/patches/figures/matrix.png docs/images/matrix.png
	$(BIN)/python docs/images/draw_rules.py > docs/images/rules.svg

lock: .venv/extras
	{ echo "# The versions that make installs. Written by make lock."; \
	  $(BIN)/python -m pip list --format freeze --exclude-editable --exclude pip; } > constraints.txt

.venv/installed: pyproject.toml constraints.txt $(MOVED)
	$(PYTHON) -m venv $(if $(MOVED),--clear) .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	$(BIN)/python -m compileall -qq src
	pwd > $@

.venv/extras: .venv/installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt \
	  --editable ".[bench,dev,networks,nn,slow-tests,slurm]"
	touch $@
