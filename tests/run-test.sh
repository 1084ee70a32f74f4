#!/usr/bin/env bash
# Runs one test for ctest, so that a test which left something out cannot look like a pass.
#
#     run-test.sh NAME COMMAND...
#
# A test gives a reason on a line that starts with "skip: ", or through unittest's skips. Under CI=true a skip is a
# failure, unless its reason starts with "not applicable: ", which says that no installation would cure it.
set -euo pipefail

skipped=77 # ctest's SKIP_RETURN_CODE
name=$1
shift
export WJIT_CACHE=off # a test that wants a cache names its own
log=$(mktemp)
trap 'rm -f "$log"' EXIT

"$@" 2>&1 | tee "$log" || exit 1

# cmocka's own skip() takes no reason.
reasons=$(awk '
    /^\[ RUN / { unexplained = $NF }
    sub(/^skip: /, "") { print; unexplained = "" }
    /^\[  SKIPPED \]/ && $NF == unexplained { print unexplained " gives no reason" }
    sub(/^(.* \.\.\. )?skipped [\047"]/, "") { print substr($0, 1, length($0) - 1) }
' "$log" | sort -u)
[[ $reasons ]] || exit 0

status=$skipped
while IFS= read -r reason; do
    if [[ ${CI:-} == true && $reason != "not applicable: "* ]]; then
        echo "Failed, since CI=true allows no skip: $name: $reason"
        status=1
    else
        echo "Skipped: $name: $reason"
    fi
done <<<"$reasons"
exit "$status"
