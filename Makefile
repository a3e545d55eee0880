# Every target sets up what it needs. Only Python 3.11 or later and a C++20 compiler are assumed.
PYTHON ?= python3
# Builds for test-cpp, from tests/cpp/CMakePresets.json: native, address, thread, neon or windows.
PRESETS ?= native
# The tests that test and test-versions run, as pytest's -m reads it. Empty means all.
MARKS ?= not slow

# For fuzz: the parsers, from tests/fuzz/targets.py, and the seconds that each gets.
PARSERS ?= table records cells sparse_matrix libsvm_text arrays model libsvm_model ranges grid_log \
  checkpoint
FUZZ_SECONDS ?= 600
# For test-versions: the path of an interpreter. micromamba fetches this one.
NEWEST_PYTHON ?= build/python-3.15/bin/python
# For dist: the oldest C library that the wheel runs on.
GLIBC ?= 2.17

# CI changes these three, to test a wheel in an environment of its own.
VENV := .venv
PRODUCT := --editable .
PIP := -m pip install --quiet --disable-pip-version-check

BIN := $(abspath $(VENV))/bin
BENCH := .venv-bench/bin
TOOLCHAIN := build/toolchain-$(GLIBC)
PYTEST = -m pytest --numprocesses=auto --dist=worksteal -m "$(MARKS)" $(PYTEST_FLAGS)
WITH_TESTS := $(PRODUCT) --requirements pyproject.toml --extra test
NATIVE := pyproject.toml CMakeLists.txt $(wildcard cpp/*/*.?pp cpp/*/*/*.?pp)
READ_EXTRA := import sys, tomllib; project = tomllib.load(sys.stdin.buffer)["project"]; \
  print(*project["optional-dependencies"][sys.argv[1]], sep="\n")

.PHONY: demo test test-slow test-sklearn test-versions test-cpp lint docs fuzz dist clean
.PHONY: bench bench-quick bench-routines bench-tables

demo: $(VENV)/product
	$(BIN)/widemargin demo

# The tests run side by side, and an idle BLAS thread spins.
test test-slow test-versions: export OPENBLAS_NUM_THREADS := 1

test-slow: MARKS := slow
test test-slow: $(VENV)/product $(VENV)/extra-test
	PATH="$(BIN):$$PATH" $(BIN)/python $(PYTEST)

test-sklearn: $(VENV)/product $(VENV)/extra-test
	$(BIN)/python tests/sklearn_suite.py

test-versions: test-on-oldest test-on-newest

test-on-%: .venv-%/product
	PATH="$$PWD/$(<D)/bin:$$PATH" $(<D)/bin/python $(PYTEST)

lint: $(VENV)/product $(VENV)/extra-test $(VENV)/extra-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	find cpp tests/cpp benchmarks -name '*.?pp' | xargs $(BIN)/clang-format --dry-run --Werror

docs: $(VENV)/extra-docs
	$(BIN)/mkdocs build --strict --site-dir build/manual

# The C++ library of an old system lacks C++20, so the wheel brings its own, and keeps it hidden.
dist: $(TOOLCHAIN) $(VENV)/tool-uv $(VENV)/tool-auditwheel $(VENV)/tool-patchelf
	rm -rf build/dist
	CXX="$$(echo $(abspath $<)/bin/*-conda-linux-gnu-g++)" \
	  LDFLAGS="-static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL" \
	  $(BIN)/uv build --python $(PYTHON) --out-dir build/dist
	PATH="$(BIN):$$PATH" auditwheel repair --wheel-dir dist build/dist/*.whl \
	  --plat manylinux_$(subst .,_,$(GLIBC))_x86_64
	cp build/dist/*.tar.gz dist

$(TOOLCHAIN):
	micromamba create --yes --quiet --prefix $(abspath $@) --channel conda-forge \
	  gxx_impl_linux-64=14 sysroot_linux-64=$(GLIBC)

fuzz: $(addprefix fuzz-,$(PARSERS))

fuzz-%: .venv-fuzz/product
	LD_PRELOAD="$$(echo .venv-fuzz/lib/*/site-packages/asan_with_fuzzer.so) libstdc++.so.6" \
	  ASAN_OPTIONS=detect_leaks=0 PYTHONPATH=tests \
	  .venv-fuzz/bin/python tests/fuzz/run.py $* build/fuzz -max_total_time=$(FUZZ_SECONDS)

test-cpp: $(addprefix test-cpp-,$(PRESETS))

test-cpp-%: $(VENV)/tool-cmake $(VENV)/tool-ninja
	PATH="$(BIN):$$PATH" cmake -S tests/cpp --preset $* --log-level=WARNING
	$(BIN)/cmake --build build/cpp-$*
	$(BIN)/ctest --test-dir build/cpp-$* --output-on-failure --no-tests=error

bench: .venv-bench/product .venv-bench/peers bench-routines
	$(BENCH)/python benchmarks/run.py
	$(BENCH)/python benchmarks/scaling.py

bench-routines: $(VENV)/tool-cmake $(VENV)/tool-ninja
	PATH="$(BIN):$$PATH" cmake -S . -B build/routines -G Ninja --log-level=WARNING \
	  -DCMAKE_BUILD_TYPE=Release -DWIDEMARGIN_PYTHON=OFF
	$(BIN)/cmake --build build/routines --target routines
	build/routines/routines

bench-quick: .venv-bench/product .venv-bench/peers
	$(BENCH)/python benchmarks/run.py --quick

bench-tables: .venv-bench/product .venv-bench/peers
	status=0; for part in tables text_and_dates linear many_texts decisions extrapolation explain; do \
	  $(BENCH)/python benchmarks/bench_$$part.py || status=1; done; exit $$status

clean:
	rm -rf .venv .venv-* build dist

$(VENV)/pyvenv.cfg .venv-bench/pyvenv.cfg .venv-fuzz/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
	  { echo "widemargin needs Python 3.11 or later. Name one: make PYTHON=python3.11"; exit 1; }
	$(PYTHON) -m venv $(@D) || { rm -rf $(@D); exit 1; }

# The install is editable, so only a change to the native code repeats it.
$(VENV)/product .venv-bench/product: %/product: $(NATIVE) | %/pyvenv.cfg
	@echo "Installing the dependencies and compiling the engine. This takes a minute or two."
	$*/bin/python $(PIP) $(PRODUCT)
	@touch $@

# Each declared minimum as it stands, those of the build included.
.venv-oldest/product: $(NATIVE) | $(VENV)/tool-uv
	$(BIN)/uv venv --clear --python $(PYTHON) $(@D)
	grep -o '"[a-z][^" ]*>=[0-9.]*"' $< | sed 's/"//g; s/\[.*\]//; s/>=/==/' > $@.txt
	$(BIN)/uv pip install --python $(@D) -c $@.txt --build-constraints $@.txt $(WITH_TESTS)
	@touch $@

build/python-%/bin/python:
	micromamba create --yes --quiet --prefix $(abspath build/python-$*) --channel conda-forge python=$*

.venv-newest/product: $(NATIVE) | $(VENV)/tool-uv $(NEWEST_PYTHON)
	$(BIN)/uv venv --clear --python $(NEWEST_PYTHON) $(@D)
	$(BIN)/uv pip install --python $(@D) $(WITH_TESTS)
	@touch $@

# Atheris cannot watch the modules of an editable install.
.venv-fuzz/product: $(NATIVE) $(shell find src -name '*.py') | .venv-fuzz/pyvenv.cfg
	CXX=clang++ CXXFLAGS="-g1 -fsanitize=address,fuzzer-no-link" \
	  $(@D)/bin/python $(PIP) atheris . --config-settings build-dir=build/fuzz-engine
	@touch $@

# Asking pip for the extra itself would compile the engine again.
$(VENV)/extra-%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -c '$(READ_EXTRA)' $* < $< > $@.txt
	$(BIN)/python $(PIP) -r $@.txt
	@touch $@

.PRECIOUS: $(VENV)/tool-%
$(VENV)/tool-%: | $(VENV)/pyvenv.cfg
	$(BIN)/python $(PIP) $*
	@touch $@

.venv-bench/peers: benchmarks/requirements.txt | .venv-bench/pyvenv.cfg
	$(BENCH)/python $(PIP) -r $<
	@touch $@
