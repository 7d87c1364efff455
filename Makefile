PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
TRITON_VERSION := 3.9.0
TRITON := .venv/triton-$(TRITON_VERSION)

# pytest recompiles every plugin's package on each run unless it may cache the result, which costs over a second.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: suites test installs install-lowest install-newest kernel lint cuda

suites: $(READY)
	$(BIN)/pytest suites/ $(ARGS)

test: $(READY)
	$(BIN)/pytest tests/ $(ARGS)

# Needs micromamba. Each end downloads its own CUDA build of torch.
installs: install-lowest install-newest

install-lowest install-newest: install-%:
	bash tests/installs/run.sh $* $(ARGS)

# The GPU's attention kernel and cache, on a CPU under Triton's interpreter. That Triton is kept apart from torch's own.
kernel: $(READY)
	test -d $(TRITON) || $(BIN)/pip install --quiet --no-deps --target $(TRITON) triton==$(TRITON_VERSION)
	PYTHONPATH=$(TRITON) TRITON_INTERPRET=1 CUDA_VISIBLE_DEVICES= $(BIN)/pytest tests/judges/local/test_kernel.py $(ARGS)

# Needs a GPU, and downloads no model.
cuda: $(READY)
	$(BIN)/python -c "import torch; assert torch.cuda.is_available(), 'there is no GPU'"
	$(BIN)/pytest tests/judges/local/test_devices.py tests/judges/local/test_kernel.py -m cuda $(ARGS)
	$(BIN)/python -m benchmarks.gpu

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(READY): pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[local,driving,dev]"
	touch $@
