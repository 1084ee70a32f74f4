#!/bin/sh
# Runs the official WebAssembly 2.0 suite, which is no part of this repository.
#
#     official.sh WJIT [FLAG...]
set -eu

root=$(cd "$(dirname "$0")/../.." && pwd)
wjit=$1
shift

specs=${WJIT_SPEC_DIR:-$root/../shared/spec}
for suite in "$specs/2.0" "$specs"; do
    if [ -f "$suite/i32.wast" ]; then
        exec "$wjit" wast --features 2.0 "$@" "$suite"
    fi
done
if [ -n "${WJIT_SPEC_DIR:-}" ]; then
    echo "WJIT_SPEC_DIR is $WJIT_SPEC_DIR, but neither it nor its folder 2.0 holds the suite." >&2
    exit 1
fi
echo "skip: the official 2.0 suite is not in $specs; docs/testing.md tells how to set WJIT_SPEC_DIR"
