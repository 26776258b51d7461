#!/bin/sh
# An "Execute shell" step: builds, selects, tests and records, with no shared library.
set -u

product=gateway
results=testsieve-results
rm -rf "$results" && mkdir "$results" || exit

# If the wrapper is at fault the second command builds; if the build is, it fails again.
if ! testsieve build --product "$product" --output "$results/dep.xml" -- make PRODUCT="$product" ||
    [ ! -s "$results/dep.xml" ]; then
    make PRODUCT="$product" || exit
fi

if testsieve select --product "$product" --build "$results/dep.xml" --format robot >"$results/selection.args" &&
    grep -q '^--metadata ' "$results/selection.args"; then
    set -- --argumentfile "$results/selection.args"
else
    echo 'testsieve gave no selection, so all tests run' >&2
    set -- --variable "PRODUCT:$product" --variable "FIRMWARE:out/$product/fw.elf" tests
fi

# Tests may log their environment.
TESTSIEVE_TOKEN='' robot --outputdir "$results" "$@"
status=$?

testsieve record --product "$product" --rig "${NODE_NAME-}" "$results/output.xml" ||
    echo 'testsieve did not record these results' >&2
exit "$status"
