# Each target makes the virtual environment that it needs.
PYTHON ?= python3
DEMO := .venv-demo/bin
DEV := .venv/bin

.PHONY: demo test test-all lint bench quality docs clean

demo: $(DEMO)/.installed  ## the whole job on the sample data, written to demo/
	mkdir -p demo
	$(DEMO)/balance inspect sample_data/fraud.csv -t fraud --columns
	$(DEMO)/balance split sample_data/fraud.csv -t fraud --train demo/train.csv --test demo/test.csv
	$(DEMO)/balance undersample demo/train.csv -o demo/under.csv --ratio 80:20
	$(DEMO)/balance oversample demo/train.csv -o demo/over.csv --ratio 80:20
	$(DEMO)/balance smote demo/train.csv -o demo/smote.csv --ratio 80:20
	$(DEMO)/balance evaluate demo/train.csv demo/under.csv demo/smote.csv --test demo/test.csv
	$(DEMO)/balance evaluate demo/train.csv --test demo/test.csv --compare --report demo/report.html

test: $(DEV)/.installed
	$(DEV)/python -m compileall -q balance_cli
	$(DEV)/pytest -q -n auto -m "not slow"

test-all: $(DEV)/.installed  ## also long simulations, Dask, S3, Spark, public data and the docs' examples
	$(DEV)/pytest -q -n auto

lint: $(DEV)/.installed
	$(DEV)/ruff check .
	$(DEV)/ruff format --check .
	$(DEV)/mypy

bench: $(DEV)/.installed  ## speed and memory against scripts; ARGS="--help" lists the choices
	$(DEV)/python -m tests.benchmarks.speed $(ARGS)

quality: $(DEV)/.installed  ## how well --compare chooses, and what resampling costs; DATA is a folder of CSV files
	$(DEV)/python -m tests.benchmarks.quality $(DATA)
	$(DEV)/python -m tests.benchmarks.resampled $(DATA)

docs: $(DEV)/.installed  ## rewrite docs/commands.md from --help
	$(DEV)/python -m tests.docs.reference > docs/commands.md

clean:
	rm -rf .venv .venv-demo .bench demo

$(DEMO)/.installed: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	$(DEMO)/pip install -q -e ".[plot]"
	touch $@

$(DEV)/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(DEV)/pip install -q -e ".[dev]"
	touch $@
