#!/bin/sh
# Runs the component model's official suite, which is no part of this repository. Only what component-skips.txt counts
# may be skipped.
#
#     components.sh WJIT [FLAG...]
set -eu

here=$(cd "$(dirname "$0")" && pwd)
wjit=$(realpath "$1")
shift

suite=${WJIT_SPEC_DIR:-$here/../../../shared/spec}/components
if [ ! -d "$suite" ]; then
    echo "skip: there is no $suite; docs/testing.md tells how to set WJIT_SPEC_DIR"
    exit 0
fi

report=$(mktemp)
trap 'rm -f "$report"' EXIT
totals=$(cd "$suite" && "$wjit" wast "$@" binary linking resources validation values 2>"$report" | tail -n 1)
echo "$totals"
if grep -v ': skipped: .*came after WASI 0.2' "$report"; then
    exit 1
fi
cut -d : -f 1 "$report" | LC_ALL=C sort | uniq -c | awk '{ print $2, $1 }' | diff -I '^#' "$here/component-skips.txt" -
[ "${totals#*" passed, 0 failed, "}" != "$totals" ]
