PYTHON ?= python3
BIN = .venv/bin
TORCH = torch==2.13.0

.PHONY: run test
run: .venv/lab
	$(BIN)/xlab serve $(ARGS)

test: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2 --dist loadgroup $(ARGS)

# PyPI's torch for Linux brings gigabytes of CUDA, so ask for the CPU build first.
.venv/torch:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q $(TORCH) --index-url https://download.pytorch.org/whl/cpu --retries 0 --timeout 10 \
		|| $(BIN)/pip install -q $(TORCH)
	touch $@

# The last step compiles the numba kernels, which are cached from then on.
.venv/lab: .venv/torch pyproject.toml
	$(BIN)/pip install -q -e .
	$(BIN)/python -c "import xlab; xlab.sweep(['nomp', xlab.compress('xlcnet', 0.9)], count=1)"
	touch $@

.venv/dev: .venv/lab
	$(BIN)/pip install -q -e ".[dev]"
	command -v chromium || command -v chromium-browser || command -v google-chrome \
		|| $(BIN)/playwright install chromium
	touch $@
