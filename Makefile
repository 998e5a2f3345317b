PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench bench-h100 colab oldest

demo: .venv/.installed
	$(BIN)/jaxphase demo --out out/demo --overwrite

test: .venv/.installed-dev
	$(BIN)/pytest -n 2 --dist worksteal -ra

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.installed-bench
	$(BIN)/python -m bench --json out/bench.json --chart out/bench.png

bench-h100: .venv/.installed
	$(BIN)/python -m pip install --quiet --upgrade --no-deps --target .venv/h100 nvidia-cuda-nvcc-cu12 \
		$$($(BIN)/python -c 'import jaxlib as j; print(*(f"jax-cuda12-{p}=={j.__version__}" for p in ("plugin", "pjrt")))')
	PYTHONPATH=.venv/h100 JAX_PLATFORMS=cpu $(BIN)/python -m bench 'h100-*' --json out/h100.json

colab: .venv/.installed-dev
	bash .ci/check-colab

oldest: .venv/.installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/oldest
	$(BIN)/uv pip install --quiet --python .venv/oldest --resolution lowest-direct --editable .
	$(BIN)/uv pip install --quiet --python .venv/oldest hypothesis ipykernel nbclient playwright pytest pytest-xdist
	.venv/oldest/bin/pytest -n 2 --dist worksteal -ra

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@ .venv/.installed
