#!/bin/sh
# Installs what is missing, makes a release build, and runs the benchmark.
# See --help.
set -eu
project=$(cd "$(dirname "$0")/../.." && pwd)

(
    cd "$project"
    . tests/builds.sh
    tests/install-packages.sh build bench
    build release fs/daemon/rrdfs \
        tests/bench/null_fuse tests/bench/stopwatch tests/bench/stress
) >&2

RRDFS_BUILD=$project/build/release PYTHONPATH=$project/tests \
    exec /usr/bin/python3 -B -m bench "$@"
