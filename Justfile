set positional-arguments

# List the recipes
default:
    @{{ quote(just_executable()) }} --list

# Run every test
test *ARGS:
    cargo test --workspace "$@"

# Run the goldens on the VM and natively; ARGS filter them by name
golden *ARGS:
    cargo test --workspace --test golden -- "$@"

# Run the goldens as aarch64 executables, under qemu; needs `just setup-aarch64`
golden-aarch64 *ARGS:
    GOLDEN_MODES=aarch64 cargo test --workspace --test golden -- "$@"

# Run the goldens natively on the runtime that a release ships, which is optimised with LTO
golden-shipped *ARGS:
    CATNIPC_SHIPPED_RUNTIME=1 GOLDEN_MODES="${GOLDEN_MODES:-native}" cargo test --workspace --test golden -- "$@"

# Run the tests that meet Python on each of VERSIONS, which it installs into .tools; needs micromamba
test-pythons *VERSIONS="3.10 3.14.0 3.14 3.15":
    #!/usr/bin/env bash
    set -euo pipefail
    if ! command -v micromamba >/dev/null; then
        echo "Install micromamba first, which fetches each Python from conda-forge." >&2
        exit 1
    fi
    for version in {{ VERSIONS }}; do
        prefix="$PWD/.tools/pythons/$version"
        conda() { micromamba "$1" --yes --quiet --prefix "$prefix" --channel conda-forge "$2"; }
        has_library() { compgen -G "$prefix/lib/libpython3.*.so.1.0" >/dev/null; }
        test -x "$prefix/bin/python3" || conda create "python=$version"
        exact=$("$prefix/bin/python3" -c 'import platform; print(platform.python_version())')
        has_library || conda install "libpython=$exact" >/dev/null 2>&1 || true
        # Nothing else of the environment is put on PATH.
        mkdir -p "$prefix/only" && ln -sf ../bin/python3 "$prefix/only/python3"
        check() { env -u CATNIP_PYTHON PATH="$prefix/only:$PATH" cargo test --workspace --test "$1" -- "${@:2}"; }
        if has_library; then
            echo "Python $exact"
            GOLDEN_MODES="${GOLDEN_MODES:-native}" check golden python/
            GOLDEN_MODES="${GOLDEN_MODES:-native}" check outside python:: python_start:: --skip a_million_calls
        else
            echo "Python $exact, for which conda-forge has no shared library: only modules for Python"
            check outside python_imports_modules the_example_of_a_module fifty_modules
        fi
    done

# Run the goldens natively under valgrind, with each object an allocation of its own
memcheck *ARGS:
    GOLDEN_MODES="${GOLDEN_MODES:-native}" GOLDEN_CHECKER="valgrind --quiet --error-exitcode=99 --suppressions=$PWD/tests/valgrind.supp" \
        cargo test --workspace --features visible-objects --test golden -- "$@"

# Run the goldens of thread mode on the VM under ThreadSanitizer; needs the source of Rust's standard library
racecheck:
    #!/usr/bin/env bash
    set -euo pipefail
    source="$PWD/.tools/rust-src/lib/rustlib/src/rust/library"
    if [ -d "$source" ]; then export __CARGO_TESTS_ONLY_SRC_ROOT="$source"; fi
    host=$(rustc --print host-tuple)
    RUSTC_BOOTSTRAP=1 RUSTFLAGS=-Zsanitizer=thread cargo build -Zbuild-std --target "$host" --target-dir target/racecheck \
        --config 'profile.dev.package."*".opt-level=0' --package catnipc-vm --example interpret
    for case in $(grep -l 'ND\.thread' tests/golden/nd/*.cat); do
        echo "$case"
        CATNIP_LEAK_CHECK=1 "target/racecheck/$host/debug/examples/interpret" "$case" | diff - "${case%.cat}.out"
    done

# Rewrite the goldens from the VM, and hold the other modes to them
bless *ARGS:
    env -u GOLDEN_MODES UPDATE_GOLDENFILES=1 cargo test --workspace --test golden -- "$@"

# Compare COUNT random programs on the VM and natively, with a release build; what differs is shrunk into target/fuzz
fuzz COUNT="5000" SEED=`date +%s`:
    test -n "${FUZZ_CATNIPC:-}" || cargo build --release
    FUZZ_CATNIPC="${FUZZ_CATNIPC:-$(realpath "${CARGO_TARGET_DIR:-target}/release/catnipc")}" FUZZ_COUNT="$1" FUZZ_SEED="$2" \
        cargo test --workspace --test generated -- --nocapture all_modes_agree

# Fuzz what catnipc parses itself: TARGET is source, format or thaw; needs `cargo install cargo-fuzz`
fuzz-input TARGET SECONDS="300":
    #!/usr/bin/env bash
    set -euo pipefail
    case "$1" in
        source) seeds=tests/golden ;;
        thaw) seeds=stdlib/builtins/fixtures ;;
        *) seeds="fuzz/seeds/$1" ;;
    esac
    mkdir -p "fuzz/corpus/$1"
    RUSTC_BOOTSTRAP=1 cargo fuzz run --sanitizer none --debug-assertions "$1" "fuzz/corpus/$1" "$seeds" -- \
        -max_total_time="$2" -max_len=2048 -timeout=20 -print_final_stats=1

# Measure catnipc against its peers and redraw docs/performance.svg; needs `just setup-bench`
bench *ARGS:
    cargo build --release
    python3 benches/run.py --chart docs/performance.svg "$@"

# Measure run time and compile time at each level, relative to -O2
bench-levels *ARGS:
    cargo build --release
    python3 benches/run.py levels "$@"

# Time pairs of programs that do the same work in other words; ARGS name the pairs
bench-cliffs *ARGS:
    cargo build --release
    python3 benches/cliffs.py --catnipc "${CARGO_TARGET_DIR:-target}/release/catnipc" "$@"

# Time the tools of examples/ against CPython; needs `just setup-bench`
bench-data *ARGS:
    cargo build --release
    "${BENCH_CPYTHON:-.tools/peers/bin/python}" benches/data_tools/run.py --catnipc "${CARGO_TARGET_DIR:-target}/release/catnipc" "$@"

# Measure the size and start of executables, hits in the cache, and builds
bench-build *ARGS:
    cargo build --release
    python3 benches/building.py --catnipc "${CARGO_TARGET_DIR:-target}/release/catnipc" "$@"

# Make a wheel and a tarball in target/dist; `--dev` packs the debug build
dist *ARGS:
    @test -x .tools/python/bin/maturin || { python3 -m venv .tools/python && .tools/python/bin/pip install --quiet 'maturin>=1.9,<2'; }
    PATH="$PWD/.tools/python/bin:$PATH" python3 release/dist.py "$@"

# Time a rule called from Python, against the reference interpreter if BENCH_REFERENCE_PYTHON has it
bench-python *ARGS:
    cargo build --release
    "${BENCH_REFERENCE_PYTHON:-python3}" benches/python/measure.py --catnipc "${CARGO_TARGET_DIR:-target}/release/catnipc" "$@"

# Time the start of programs that import from Python, against that Python's own
bench-python-start *ARGS:
    cargo build --release
    "${CATNIP_PYTHON:-python3}" benches/python/start.py --catnipc "${CARGO_TARGET_DIR:-target}/release/catnipc" "$@"

# Check the formatting and the documentation, run clippy, and compile the targets of `just fuzz-input`
lint:
    cargo fmt --all --check
    cargo fmt --manifest-path fuzz/Cargo.toml --check
    @# These link nothing, so they need not wait for a runtime.
    CATNIPC_PREBUILT_RUNTIME=/dev/null cargo clippy --workspace --all-targets -- -D warnings
    CATNIPC_PREBUILT_RUNTIME=/dev/null RUSTDOCFLAGS="-D warnings" cargo doc --workspace --no-deps
    @# The fuzzer's workspace starts from the versions that catnipc uses.
    cp Cargo.lock fuzz/Cargo.lock
    cargo check --manifest-path fuzz/Cargo.toml

# Install Rust's standard library for aarch64, so that the next build of catnipc can link for it
setup-aarch64:
    #!/usr/bin/env bash
    set -euo pipefail
    if ! command -v aarch64-linux-gnu-gcc >/dev/null; then
        echo "Install a C compiler for aarch64 first (Debian, Ubuntu: apt install gcc-aarch64-linux-gnu qemu-user)." >&2
        exit 1
    fi
    if timeout 120 rustup target add aarch64-unknown-linux-gnu; then
        exit 0
    fi
    if ! command -v micromamba >/dev/null; then
        echo "rustup could not add the target. Install micromamba, which can fetch the library's source instead." >&2
        exit 1
    fi
    echo "rustup could not add the target; installing the library's source in .tools instead."
    version=$(rustc --version | cut -d ' ' -f 2)
    micromamba create --yes --quiet --prefix "$PWD/.tools/rust-src" --channel conda-forge --no-deps "rust-src=$version"
    # Cargo cannot watch a folder that did not exist at the last build.
    touch build.rs

# Install numpy and pandas into .tools, for the goldens that import them
setup-python:
    python3 -m venv .tools/python-packages
    .tools/python-packages/bin/pip install --quiet 'numpy>=2' pandas

# Install Node, LuaJIT, CPython and NumPy into .tools, for `just bench`
setup-bench:
    #!/usr/bin/env bash
    set -euo pipefail
    if ! type -P gcc pypy3 time >/dev/null; then
        echo "Install gcc, PyPy and GNU time first (Debian, Ubuntu: apt install gcc pypy3 time)." >&2
        exit 1
    fi
    micromamba create --yes --quiet --prefix "$PWD/.tools/peers" --channel conda-forge nodejs luajit-openresty python=3.13 numpy
