#!/bin/sh
# Runs the official WebAssembly 3.0 suite and those of legacy exceptions, threads and wide arithmetic, which are no part of
# this repository. Nothing may be skipped.
#
#     official-3.0.sh WJIT [FLAG...]
set -eu

here=$(cd "$(dirname "$0")" && pwd)
wjit=$(realpath "$1")
shift

specs=${WJIT_SPEC_DIR:-$here/../../../shared/spec}
for suite in 3.0 legacy-exceptions threads wide-arithmetic; do
    [ -d "$specs/$suite" ] && continue
    echo "skip: $specs lacks the folder $suite; docs/testing.md tells how to set WJIT_SPEC_DIR"
    exit 0
done

totals=$(cd "$specs" && "$wjit" wast "$@" 3.0 legacy-exceptions threads wide-arithmetic | tail -n 1)
echo "$totals"
case $totals in
*" passed, 0 failed, 0 skipped") ;;
*) exit 1 ;;
esac
