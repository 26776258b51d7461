#!/bin/sh
# Runs SIEVE_COMMAND and ends as it ends, whatever becomes of testsieve.
set -u

set -- --product="$SIEVE_PRODUCT"
[ -z "${SIEVE_COMPONENT-}" ] || set -- "$@" --component="$SIEVE_COMPONENT"
if [ -n "${SIEVE_OUTPUT-}" ]; then
    set -- "$@" --output="$SIEVE_OUTPUT"
    rm -f -- "$SIEVE_OUTPUT"
fi

# Only the build writes this file, so it tells a failed build from a failed wrapper.
if TESTSIEVE_STATUS=$(mktemp); then
    export TESTSIEVE_STATUS
    trap 'rm -f -- "$TESTSIEVE_STATUS"' EXIT
    # shellcheck disable=SC2016 # The inner shell expands these.
    testsieve build "$@" -- sh -c \
        'sh -ec "$1"; status=$?; echo "$status" >"$TESTSIEVE_STATUS"; exit "$status"' sh "$SIEVE_COMMAND"
    if read -r status <"$TESTSIEVE_STATUS"; then
        exit "$status"
    fi
fi

echo 'testsieve did not run the build, so it runs unrecorded and all its tests will run' >&2
[ -z "${SIEVE_OUTPUT-}" ] || rm -f -- "$SIEVE_OUTPUT"
sh -ec "$SIEVE_COMMAND"
