# Both find their own inputs, and always run: a filter on file names would miss an edited label
# file or a deleted model version.
- id: driftlint
  name: driftlint
  description: Stop a commit that lets the contract drift from the model or the logged traffic.
  entry: driftlint check
  language: python
  always_run: true
  pass_filenames: false
- id: driftlint-diff
  name: driftlint diff
  description: Stop a commit that breaks the contract for existing clients.
  entry: driftlint diff
  language: python
  always_run: true
  pass_filenames: false
