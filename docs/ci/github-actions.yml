# Set the variable TESTSIEVE_SERVER and the secret TESTSIEVE_TOKEN in the repository's settings.
name: Test
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
  pull-requests: write
jobs:
  test:
    runs-on: self-hosted
    env:
      TESTSIEVE_SERVER: ${{ vars.TESTSIEVE_SERVER }}
      TESTSIEVE_TOKEN: ${{ secrets.TESTSIEVE_TOKEN }}
      TESTSIEVE_BRANCH: ${{ github.head_ref || github.ref_name }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 50
          persist-credentials: false
      - run: testsieve build --product gateway
      - run: testsieve run --product gateway --job-url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
      - if: always() && hashFiles('results/summary.md') != ''
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          cat results/summary.md >> "$GITHUB_STEP_SUMMARY"
          if [ -n "$NUMBER" ]; then gh pr comment "$NUMBER" --body-file results/summary.md; fi
