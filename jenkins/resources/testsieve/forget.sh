#!/bin/sh
# Removes what an earlier build left in a reused workspace.
set -eu

rm -f -- "$SIEVE_OUTPUT" ${SIEVE_REPORT:+"$SIEVE_REPORT"}
