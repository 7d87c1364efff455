PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

# pytest recompiles every plugin's package on each run unless it may cache the result, which costs over a second.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: suites test installs install-lowest install-newest lint cuda

suites: $(READY)
	$(BIN)/pytest suites/ $(ARGS)

test: $(READY)
	$(BIN)/pytest tests/ $(ARGS)

# Needs micromamba. Each end downloads its own CUDA build of torch.
installs: install-lowest install-newest

install-lowest install-newest: install-%:
	bash tests/installs/run.sh $* $(ARGS)

# Needs a GPU, and downloads nothing.
cuda: $(READY)
	$(BIN)/python -c "import torch; assert torch.cuda.is_available(), 'there is no GPU'"
	$(BIN)/pytest tests/ -m cuda
	$(BIN)/python -m benchmarks.speed --random-qwen
	$(BIN)/python -m benchmarks.local_judges --random

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(READY): pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[local,driving,dev]"
	touch $@
