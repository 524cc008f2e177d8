# `make train` and `make test` need only the Python that .python-version names. Pass flags as ARGS="--env CartPole-v1".
PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
BIN := .venv/bin
# TensorFlow's CUDA libraries, where they can be used.
EXTRAS ?= $(shell [ "$$(uname)" = Linux ] && nvidia-smi -L >/dev/null 2>&1 && echo '[gpu]')
TEST_EXTRAS := [mujoco,onnx,pettingzoo,ray,redis,tflite]
CHECK_VERSION := -c 'import sys; sys.exit(not sys.version.startswith("$(PYTHON_VERSION)."))' 2>/dev/null

# The maths, the settings, one update, the games and the storage: what needs no long run and few processes.
QUICK := tests/game tests/trainer tests/test_manual.py $(addprefix tests/a3c/, settings test_returns.py networks plots \
	launch/test_resolving.py acting/test_rollouts.py learning/test_updates.py \
	$(addprefix algorithms/, test_a3c.py test_samplers.py value/test_value_maths.py))

.PHONY: train display test test-quick outdated-venv

train display: .venv/.installed
	$(BIN)/python run.py $@ $(ARGS)

test: .venv/.installed-dev
	$(BIN)/python -m pytest -n 2 --dist worksteal $(ARGS)

test-quick:
	$(MAKE) test ARGS="$(QUICK) $(ARGS)"

# A .venv that is missing, broken or of another Python version is created again.
.venv/pyvenv.cfg: $(shell $(BIN)/python $(CHECK_VERSION) || echo outdated-venv)
	@$(PYTHON) $(CHECK_VERSION) || { \
		echo "a3c needs Python $(PYTHON_VERSION), the newest that TensorFlow supports, and '$(PYTHON)' is missing or another version."; \
		echo "Install it, for example with 'uv python install $(PYTHON_VERSION)', or pass PYTHON=/path/to/python."; \
		exit 1; } >&2
	$(PYTHON) -m venv --clear .venv

.venv/.installed: .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.$(EXTRAS)'
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.$(TEST_EXTRAS)' --group dev
	$(BIN)/python -m venv --without-pip .venv/jax
	$(BIN)/python -m pip --python .venv/jax install --quiet -c constraints.txt --group jax
	touch $@
