#!/bin/sh
# Tests a product on an agent that has curl and Robot, but no testsieve.
#
#   curl.sh PRODUCT [ROBOT_OPTION...]
#
# REVISIONS names the other repositories' commits, as in "application=1f0c2ab modem=77e01d4".
# It takes each child of tests/ for a test set, so it does not suit sets with `paths` or tags.
set -u

product=$1
shift
results=testsieve-results
rm -rf "$results" && mkdir "$results" || exit

json() {
    printf '"%s"' "$(printf %s "$1" | sed 's/[\\"]/\\&/g')"
}

url_encoded() {
    printf %s "$1" | od -An -v -tx1 | tr -d ' \n' | sed 's/../%&/g'
}

# The token goes through a pipe, where neither `ps` nor the log shows it.
call() {
    printf 'Authorization: Bearer %s\n' "${TESTSIEVE_TOKEN-}" |
        curl --silent --show-error --fail --header @- "$@"
}

post() {
    call --max-time "${3:-10}" --data-binary "@$2" --url "${TESTSIEVE_SERVER-}$1"
}

request() (
    set -f
    here=$(json "$(git rev-parse HEAD)")
    branch=${TESTSIEVE_BRANCH:-${CHANGE_TARGET:-${BRANCH_NAME:-${GERRIT_BRANCH:-${GERRIT_REFNAME:-${GIT_BRANCH-}}}}}}
    printf '{"product":%s,"environment":%s,"branch":%s,' "$(json "$product")" \
        "$(json "${TESTSIEVE_ENVIRONMENT-}")" "$(json "$branch")"
    if [ -z "${REVISIONS-}" ]; then
        printf '"revision":%s}' "$here"
    else
        printf '"revisions":{'
        for pair in $REVISIONS; do
            printf '%s:%s,' "$(json "${pair%%=*}")" "$(json "${pair#*=}")"
        done
        printf '"tests":%s}}' "$here"
    fi
)

# A commit says nothing about a work tree that differs from it.
answer=
if git diff --quiet HEAD && [ -z "$(git ls-files --others --exclude-standard tests)" ]; then
    request >"$results/request.json"
    answer=$(post /v1/selections "$results/request.json") || answer=
fi
case $answer in
'{"id":"'*'","product":'"$(json "$product")"',"test_sets":['*'}') ;;
*)
    echo 'The sidecar gave no selection, so all tests run' >&2
    answer=
    ;;
esac

# Only a statement that the set has nothing to run skips it. Silence about a set does not.
is_skipped() {
    case $answer in
    *'{"name":'"$(json "$1")"',"run":0,"skip":'[1-9]*) return 0 ;;
    *) return 1 ;;
    esac
}

# Robot drops a prefix such as 01__ from a suite's name, and reads [ as a wildcard. A suite with a
# Name setting, in any language, cannot be found by its file's name at all.
suite_pattern() {
    own=${2#*__}
    if grep -RqiE '^[| ]*Name[[:space:]]|Language:' "$1"; then
        printf '*'
    else
        printf %s "${own:-$2}" | sed 's/\[/[[]/g; s/\.[Rr][Oo][Bb][Oo][Tt]$/*/'
    fi
}

owed=0
skipped=0
for child in tests/*; do
    find -L "$child" ! -type d ! -name '__init__.*' |
        grep -qiE '\.(robot(\.rst|\.md)?|rbt)$' || continue
    name=$(basename "$child")
    [ -d "$child" ] || name=${name%.*}
    if is_skipped "$name"; then
        printf 'Skipped: %s\n' "$name"
        skipped=$((skipped + 1))
    else
        owed=$((owed + 1))
        [ -z "$answer" ] || set -- "$@" --suite "$(suite_pattern "$child" "$name")"
    fi
done
[ "$owed" -gt 0 ] || [ "$skipped" -eq 0 ] || exit 0

# The listener records what each test uses. Without it, the next selection is blunter.
listener=$results/testsieve_listener.py
if [ -n "$answer" ] && call --max-time 10 --output "$listener" --url "$TESTSIEVE_SERVER/testsieve_listener.py"; then
    set -- "$@" --listener "$listener"
fi

# Tests may log their environment.
TESTSIEVE_TOKEN='' robot --variable "PRODUCT:$product" "$@" --outputdir "$results" tests
status=$?

query="product=$(url_encoded "$product")&rig=$(url_encoded "${NODE_NAME-}")&job_url=$(url_encoded "${BUILD_URL-}")"
selection=${answer#'{"id":"'}
[ -z "$answer" ] || query="$query&selection=$(url_encoded "${selection%%\"*}")"
post "/v1/results?$query" "$results/output.xml" 300 || echo 'The sidecar did not record these results' >&2
exit "$status"
