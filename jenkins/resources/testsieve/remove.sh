#!/bin/sh
# Removes a file if it is there, but never a folder.
rm -f -- "$TESTSIEVE_JENKINS_FILE"
