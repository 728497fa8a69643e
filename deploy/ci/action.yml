name: Specular
description: Fuzzes the change to an interpreter, and fails only for a crash that its base lacks

inputs:
  target:
    description: A shipped target such as mruby, or with `build` and `binary` any name
    required: true
  build:
    description: The shell command that builds the interpreter, if the target is not a shipped one
    required: false
  binary:
    description: The path within the source of what that command makes
    required: false
  source:
    description: The checkout, which needs its history (fetch-depth 0)
    default: .
  base:
    description: The branch or commit to compare with
    # A pull request is checked out merged into its base's tip. Its base.sha may be older, and the
    # change would then be blamed for all that has landed since.
    default: ${{ github.base_ref || github.event.merge_group.base_sha || 'HEAD~1' }}
  time:
    description: How long to fuzz at most
    default: 10m

outputs:
  sarif:
    description: The path of the SARIF file, if there is a verdict
    value: ${{ steps.results.outputs.sarif }}

runs:
  using: composite
  steps:
    - uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/specular-corpus
        key: specular-${{ inputs.target }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: specular-${{ inputs.target }}-

    - name: Fuzz the change
      shell: bash
      run: '"$GITHUB_ACTION_PATH/run"'
      env:
        TARGET: ${{ inputs.target }}
        BUILD: ${{ inputs.build }}
        BINARY: ${{ inputs.binary }}
        SOURCE: ${{ inputs.source }}
        BASE: ${{ inputs.base }}
        TIME: ${{ inputs.time }}
        CORPUS: ${{ runner.temp }}/specular-corpus
        RESULTS: ${{ runner.temp }}/specular-results

    - id: results
      if: ${{ !cancelled() }}
      shell: bash
      run: |
        sarif=$RUNNER_TEMP/specular-results/specular.sarif
        [[ ! -f $sarif ]] || echo "sarif=$sarif" >>"$GITHUB_OUTPUT"

    - uses: actions/upload-artifact@v4
      if: ${{ failure() }}
      with:
        name: specular-${{ inputs.target }}
        path: ${{ runner.temp }}/specular-results/bugs
        if-no-files-found: ignore

    - uses: actions/cache/save@v4
      if: ${{ !cancelled() && steps.results.outputs.sarif }}
      with:
        path: ${{ runner.temp }}/specular-corpus
        key: specular-${{ inputs.target }}-${{ github.run_id }}-${{ github.run_attempt }}
