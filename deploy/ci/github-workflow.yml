# An example for .github/workflows/. Set the variable SPECULAR_REPOSITORY to the OWNER/NAME of your
# copy of Specular.
name: Fuzz
on:
  pull_request:
  # Pull requests start from the corpus that the default branch has cached.
  push:
    branches: [main, master]

permissions:
  contents: read
  security-events: write

jobs:
  fuzz:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          path: source
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.SPECULAR_REPOSITORY }}
          path: specular
          persist-credentials: false
      - id: fuzz
        uses: ./specular/deploy/ci
        with:
          # A shipped recipe fits source near its pinned release. For any other, give a name of your
          # own, with `build` and `binary`.
          target: mruby
          source: source
      - if: ${{ !cancelled() && steps.fuzz.outputs.sarif }}
        uses: github/codeql-action/upload-sarif@v3
        with:
          sarif_file: ${{ steps.fuzz.outputs.sarif }}
          checkout_path: ${{ github.workspace }}/source
