#!/bin/sh
# Runs the official WebAssembly 3.0 suite and that of legacy exceptions, which are no part of this repository. Nothing may
# be skipped.
#
#     official-3.0.sh WJIT [FLAG...]
set -eu

here=$(cd "$(dirname "$0")" && pwd)
wjit=$(realpath "$1")
shift

specs=${WJIT_SPEC_DIR:-$here/../../../shared/spec}
if [ ! -d "$specs/3.0" ] || [ ! -d "$specs/legacy-exceptions" ]; then
    echo "skip: $specs lacks the folders 3.0 and legacy-exceptions; docs/testing.md tells how to set WJIT_SPEC_DIR"
    exit 0
fi

totals=$(cd "$specs" && "$wjit" wast "$@" 3.0 legacy-exceptions | tail -n 1)
echo "$totals"
case $totals in
*" passed, 0 failed, 0 skipped") ;;
*) exit 1 ;;
esac
