#!/bin/sh
# Runs the command and ends as it ends, whatever becomes of testsieve. The words come one a line.
set -fu
IFS='
'
# Only the build writes this file, so it tells a failed build from a failed wrapper.
if TESTSIEVE_STATUS=$(mktemp); then
    export TESTSIEVE_STATUS
    trap 'rm -f -- "$TESTSIEVE_STATUS"' EXIT
    # shellcheck disable=SC2016,SC2086 # The inner shell expands its script. Words split at line breaks.
    testsieve $TESTSIEVE_JENKINS_WORDS -- sh -c \
        'sh -ec "$1"; status=$?; echo "$status" >"$TESTSIEVE_STATUS"; exit "$status"' sh "$TESTSIEVE_JENKINS_COMMAND"
    if read -r status <"$TESTSIEVE_STATUS"; then
        exit "$status"
    fi
fi

echo 'testsieve did not run the build, so it runs unrecorded and all its tests will run' >&2
sh -ec "$TESTSIEVE_JENKINS_COMMAND"
