#!/bin/sh
# Gives the rig's device a radio address of its own, so that the rigs of a pool do not collide.
set -eu

first_address=42
address=$((first_address + ${TESTSIEVE_WORKER:-0}))

mkdir -p "out/$PRODUCT"
echo "address = $address" >"out/$PRODUCT/provisioning.txt"
