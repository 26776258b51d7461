#!/bin/sh
# Records SIEVE_OUTPUT and writes its JUnit report. Neither can fail the build.
set -u

set -- --product="$SIEVE_PRODUCT" --rig="${SIEVE_RIG:-${TESTSIEVE_RIG:-${NODE_NAME-}}}"
[ -z "${SIEVE_SELECTION-}" ] || set -- "$@" --selection="$SIEVE_SELECTION"
if [ ! -f "$SIEVE_OUTPUT" ]; then
    echo 'Robot left no output, so there is nothing to record' >&2
    # This still delivers the failures that were written down while Robot ran.
    testsieve record "$@" -- "$SIEVE_OUTPUT" 2>/dev/null
    exit 0
fi
testsieve record "$@" -- "$SIEVE_OUTPUT" || echo 'testsieve did not record these results' >&2

if [ -n "${SIEVE_REPORT-}" ]; then
    # Robot's own converter stands in when testsieve cannot.
    if ! testsieve junit -- "$SIEVE_OUTPUT" >"$SIEVE_REPORT" || ! grep -q '<testsuites' "$SIEVE_REPORT"; then
        rm -f -- "$SIEVE_REPORT"
        rebot --nostatusrc --log NONE --report NONE --xunit "$SIEVE_REPORT" "$SIEVE_OUTPUT" || true
    fi
fi
