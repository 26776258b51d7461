# `language: system`: the framework cannot build a cargo workspace, so install testsieve first.
# Its file lists omit deletions and it hides the output of hooks that pass, hence the last three keys.
- id: testsieve
  name: testsieve (affected products)
  entry: testsieve hook run pre-commit
  language: system
  stages: [pre-commit]
  always_run: true
  pass_filenames: false
  verbose: true
- id: testsieve-push
  name: testsieve (affected products)
  entry: testsieve hook run pre-push
  language: system
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  verbose: true
