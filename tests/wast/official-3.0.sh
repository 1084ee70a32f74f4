#!/bin/sh
# Runs the official WebAssembly 3.0 suite and that of legacy exceptions, which are no part of this repository. Only what
# skips.txt counts may be skipped.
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

report=$(mktemp)
trap 'rm -f "$report"' EXIT
# A skip makes the status 1 too, so the totals decide.
totals=$(cd "$specs" && "$wjit" wast "$@" 3.0 legacy-exceptions 2>"$report" | tail -n 1)
echo "$totals"
if grep -v ': skipped: .*garbage collection' "$report"; then
    exit 1
fi
sed 's/:.*//' "$report" | LC_ALL=C sort | uniq -c | awk '{ print $2, $1 }' | diff -I '^#' "$here/skips.txt" -
case $totals in
*" passed, 0 failed, "*) ;;
*) exit 1 ;;
esac
