#!/bin/sh
# Makes or refreshes this checkout's virtual environment, then runs the `geo` command in it.
set -eu

project=$(cd "$(dirname "$(readlink -f "$0")")" && pwd)
venv=$project/.venv
installer=$venv/installer
locks=requirements.txt
[ "${1-}" != test ] || locks="$locks requirements-test.txt"
# The install skips compiling, so each module is compiled when it is first used, and kept.
unset PYTHONDONTWRITEBYTECODE

find_python() {
    for name in python3 python3.13 python3.12 python3.11 python; do
        if "$name" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$name"
            return
        fi
    done
    echo "geo needs Python 3.11 or newer, and found none on PATH." >&2
    exit 1
}

is_fresh() {
    [ -x "$venv/bin/python" ] || return
    for lock in $locks; do
        cmp -s "$project/$lock" "$venv/$lock" || return
    done
}

pip() {
    "$venv/bin/python" -m pip --disable-pip-version-check "$@"
}

# uv is several times faster than pip, but does not read its settings, so it would pass by a private index.
install_with_uv() {
    pip config list | grep -Eq '\.(index-url|no-index)=' && return 1
    pip install --quiet --no-deps --no-compile --upgrade --only-binary :all: --target "$installer" uv==0.14.0 &&
        "$installer/bin/uv" pip install --no-config --cache-dir "$installer/cache" --python "$venv/bin/python" "$@"
}

install() {
    is_fresh && return  # Another command installed it while this one waited for the lock.
    echo "Installing geo's dependencies into $venv. This takes up to a minute, once."
    [ -x "$venv/bin/pip" ] && [ -x "$venv/bin/python" ] || "$1" -m venv --clear "$venv"
    set -- --quiet --no-deps
    # An install that was cut short leaves this folder, and perhaps half a package that passes for whole.
    [ ! -d "$installer" ] || set -- "$@" --force-reinstall
    mkdir -p "$installer"
    for lock in $locks; do
        set -- "$@" --requirement "$project/$lock"
    done
    install_with_uv "$@" 2>/dev/null || pip install --no-compile "$@"
    # Nothing loads ONNX Runtime's library for C programs, or these packages' own tests: 55 MB.
    set -- "$venv"/lib/python*/site-packages
    rm -rf "$installer" "$1"/onnxruntime/capi/libonnxruntime.so.* "$1"/scipy/*/tests "$1"/sklearn/*/tests
    for lock in $locks; do
        cp "$project/$lock" "$venv/$lock"
    done
}

run_tests() {
    cd "$project"
    PATH=$venv/bin:$PATH
    extra=false
    [ "${1-}" != --all ] || { extra=true && shift; }
    if [ $# -gt 0 ]; then
        exec python -m pytest "$@"
    fi
    # Many tests wait on a socket or a child, so there is one more worker than processors, up to eight.
    workers=$(python -c 'import os; print(min(8, (os.cpu_count() or 1) + 1))')
    ruff check
    ruff format --check
    lint-imports --no-cache
    python -m mypy &
    types=$! status=0
    python -m pytest -q -n "$workers" || status=$?
    wait "$types"
    [ "$status" = 0 ] || exit "$status"
    if $extra; then
        GEO_TEST_POSTGRESQL=1 python -m pytest -q -n "$workers" -m "(database and not service and not slow) or on_both"
        python -m pytest -q -n 3 -m "service or slow"
    fi
}

if [ "${1-}" = --install-with ]; then
    locks=$3
    install "$2" >&2
    exit
fi

if ! is_fresh; then
    python=$(find_python)
    "$python" -c '
import fcntl, subprocess, sys
with open(sys.argv[1]) as lock:
    fcntl.flock(lock, fcntl.LOCK_EX)
    sys.exit(subprocess.call(sys.argv[2:], stdin=subprocess.DEVNULL))
' "$project/requirements.txt" sh "$project/geo" --install-with "$python" "$locks"
fi

if [ "${1-}" = test ]; then
    shift
    run_tests "$@"
else
    PYTHONPATH=$project${PYTHONPATH:+:$PYTHONPATH} exec "$venv/bin/python" -P -m geo_site "$@"
fi
