# Every target sets up what it needs. Only Python 3.11 or later and a C++20 compiler are assumed.
PYTHON ?= python3
# Builds for test-cpp, from tests/cpp/CMakePresets.json: native, clang, address, thread or neon.
PRESETS ?= native

# For fuzz: the parsers, from tests/fuzz/targets.py, and the seconds that each gets.
PARSERS ?= table libsvm_text arrays model libsvm_model ranges grid_log
FUZZ_SECONDS ?= 600

BIN := .venv/bin
BENCH := .venv-bench/bin
NATIVE := pyproject.toml CMakeLists.txt $(wildcard cpp/*/*.?pp cpp/*/*/*.?pp)
PIP := -m pip install --quiet --disable-pip-version-check
READ_EXTRA := import sys, tomllib; project = tomllib.load(sys.stdin.buffer)["project"]; \
  print(*project["optional-dependencies"][sys.argv[1]], sep="\n")

.PHONY: demo test lint docs test-cpp fuzz bench bench-routines bench-quick clean

demo: .venv/product
	$(BIN)/widemargin demo

test: .venv/product .venv/extra-test
	PATH="$$PWD/$(BIN):$$PATH" $(BIN)/python -m pytest $(PYTEST_FLAGS)

lint: .venv/product .venv/extra-test .venv/extra-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	find cpp tests/cpp benchmarks -name '*.?pp' | xargs $(BIN)/clang-format --dry-run --Werror

docs: .venv/extra-docs
	$(BIN)/mkdocs build --strict --site-dir build/manual

fuzz: $(addprefix fuzz-,$(PARSERS))

fuzz-%: .venv-fuzz/product
	LD_PRELOAD="$$(echo .venv-fuzz/lib/*/site-packages/asan_with_fuzzer.so) libstdc++.so.6" \
	  ASAN_OPTIONS=detect_leaks=0 PYTHONPATH=tests \
	  .venv-fuzz/bin/python tests/fuzz/run.py $* build/fuzz -max_total_time=$(FUZZ_SECONDS)

test-cpp: $(addprefix test-cpp-,$(PRESETS))

test-cpp-%: .venv/cmake
	PATH="$$PWD/$(BIN):$$PATH" cmake -S tests/cpp --preset $* --log-level=WARNING
	$(BIN)/cmake --build build/cpp-$*
	$(BIN)/ctest --test-dir build/cpp-$* --output-on-failure --no-tests=error

bench: .venv-bench/product .venv-bench/peers bench-routines
	$(BENCH)/python benchmarks/run.py
	$(BENCH)/python benchmarks/scaling.py

bench-routines: .venv/cmake
	PATH="$$PWD/$(BIN):$$PATH" cmake -S . -B build/routines -G Ninja --log-level=WARNING \
	  -DCMAKE_BUILD_TYPE=Release -DWIDEMARGIN_PYTHON=OFF
	$(BIN)/cmake --build build/routines --target routines
	build/routines/routines

bench-quick: .venv-bench/product .venv-bench/peers
	$(BENCH)/python benchmarks/run.py --quick

clean:
	rm -rf .venv .venv-bench .venv-fuzz build dist

.venv/pyvenv.cfg .venv-bench/pyvenv.cfg .venv-fuzz/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
	  { echo "widemargin needs Python 3.11 or later. Name one: make PYTHON=python3.11"; exit 1; }
	$(PYTHON) -m venv $(@D) || { rm -rf $(@D); exit 1; }

# The install is editable, so only a change to the native code repeats it.
.venv/product .venv-bench/product: %/product: $(NATIVE) | %/pyvenv.cfg
	@echo "Installing the dependencies and compiling the engine. This takes a minute or two."
	$*/bin/python $(PIP) --editable .
	@touch $@

# Atheris cannot watch the modules of an editable install.
.venv-fuzz/product: $(NATIVE) $(shell find src -name '*.py') | .venv-fuzz/pyvenv.cfg
	CXX=clang++ CXXFLAGS="-g1 -fsanitize=address,fuzzer-no-link" \
	  $(@D)/bin/python $(PIP) atheris . --config-settings build-dir=build/fuzz-engine
	@touch $@

# Asking pip for the extra itself would compile the engine again.
.venv/extra-%: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -c '$(READ_EXTRA)' $* < $< > $@.txt
	$(BIN)/python $(PIP) --requirement $@.txt
	@touch $@

.venv/cmake: | .venv/pyvenv.cfg
	$(BIN)/python $(PIP) cmake ninja
	@touch $@

.venv-bench/peers: benchmarks/requirements.txt | .venv-bench/pyvenv.cfg
	$(BENCH)/python $(PIP) --requirement $<
	@touch $@
