# Set TESTSIEVE_SERVER, TESTSIEVE_TOKEN and REVIEW_TOKEN as masked variables of the project.
# REVIEW_TOKEN is an access token with the scope `api`, since a job's own token cannot comment.
test:
  tags: [rig]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    TESTSIEVE_BRANCH: $CI_COMMIT_REF_NAME
  script:
    - unset REVIEW_TOKEN
    - testsieve build --product gateway
    - testsieve run --product gateway --job-url "$CI_JOB_URL"
  after_script:
    - |
      if [ -n "$CI_MERGE_REQUEST_IID" ] && [ -f results/summary.md ]; then
        echo "PRIVATE-TOKEN: $REVIEW_TOKEN" |
          curl --fail --silent --show-error --output /dev/null --header @- \
            --data-urlencode body@results/summary.md \
            "$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      fi
  artifacts:
    when: always
    paths: [results]
    reports:
      junit: results/junit.xml
