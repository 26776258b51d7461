#!/bin/sh
# Runs Robot on a selection, or else on SIEVE_FALLBACK. Each SIEVE_ list holds one argument a line.
# shellcheck disable=SC2086 # The lists are split at line breaks only.
set -fu
IFS='
'
REJECTED_ARGUMENTS=252
mkdir -p -- "$SIEVE_FOLDER" || exit
arguments=$SIEVE_FOLDER/selection.args

# The last option wins, so the caller's can neither move the output nor hide a failure.
run_robot() {
    # Tests log their environment now and then, and Jenkins masks no archived file.
    unset TESTSIEVE_TOKEN
    robot ${SIEVE_ROBOT-} --statusrc --outputdir "$SIEVE_FOLDER" --output output.xml \
        --notimestampoutputs "$@"
}

if [ -n "${SIEVE_SELECT-}" ] &&
    testsieve select $SIEVE_SELECT --format=robot >"$arguments" &&
    grep -q '^--metadata ' "$arguments"; then
    run_robot --argumentfile "$arguments"
    status=$?
    [ "$status" -eq "$REJECTED_ARGUMENTS" ] || exit "$status"
fi

echo 'testsieve gave no selection that Robot can use, so all tests run' >&2
: >"$SIEVE_FOLDER/ran-everything"
run_robot $SIEVE_FALLBACK
