#!/bin/sh
# Switches a rig's target off and on. The argument is the value file of its relay.
set -eu

relay=$1
off_seconds=2

echo 0 >"$relay"
sleep "$off_seconds"
echo 1 >"$relay"
