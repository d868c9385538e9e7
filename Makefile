PYTHON ?= python3
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool) 2>/dev/null)))
VENV_BIN = .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
IN_ENV = $(CONDA) run --prefix $(CURDIR)/.env

.PHONY: demo test lint plugin benchmark

demo: .venv/installed
	$(VENV_BIN)/uavphen demo --overwrite

test: .env/installed
	$(IN_ENV) python -m pytest

lint: .env/installed
	$(IN_ENV) ruff check .
	$(IN_ENV) ruff format --check .
	$(IN_ENV) mypy
	$(IN_ENV) lint-imports
	$(IN_ENV) bandit --quiet --recursive qgis_plugin/uavphen_qgis

plugin:
	$(PYTHON) qgis_plugin/build.py

benchmark: .env/installed
	$(IN_ENV) python benchmarks/run.py $(ONLY)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(VENV_BIN)/python -m pip install --quiet --editable .
	touch $@

.env/created: environment.yml
	$(if $(CONDA),,$(error QGIS comes from conda-forge. Install micromamba, mamba or conda first))
	rm -rf .env
	$(CONDA) env create --yes --quiet --prefix $(CURDIR)/.env --file environment.yml
	touch $@

.env/installed: .env/created pyproject.toml
	$(IN_ENV) python -m pip install --quiet --editable ".[torch,agml,dask,quality,dev]"
	touch $@
