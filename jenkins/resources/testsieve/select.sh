#!/bin/sh
# Prints the selection as JSON, or nothing. SIEVE_SELECT holds one argument a line.
set -fu
IFS='
'
mkdir -p -- "$SIEVE_FOLDER" || exit 0
selection=$SIEVE_FOLDER/selection.json
report=$SIEVE_FOLDER/junit.xml

# shellcheck disable=SC2086 # Split at line breaks only.
testsieve select $SIEVE_SELECT --format=json >"$selection" || exit 0
testsieve junit --selection="$selection" --skips-only >"$report" || rm -f -- "$report"
cat -- "$selection"
