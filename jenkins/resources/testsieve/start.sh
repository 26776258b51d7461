#!/bin/sh
# Runs a program. Its words come one a line, and its output goes to the file if one is named.
set -fu
IFS='
'
# Tests log their environment now and then, and Jenkins masks no archived file.
[ "$TESTSIEVE_JENKINS_PROGRAM" = testsieve ] || unset TESTSIEVE_TOKEN
[ -z "${TESTSIEVE_JENKINS_FILE-}" ] || exec >"$TESTSIEVE_JENKINS_FILE"
# shellcheck disable=SC2086 # Split at line breaks only.
"$TESTSIEVE_JENKINS_PROGRAM" $TESTSIEVE_JENKINS_WORDS
