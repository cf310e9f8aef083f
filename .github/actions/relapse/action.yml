name: relapse
description: Run relapse on real kind clusters, and put its verdicts in the job's summary
inputs:
  command:
    description: run or bisect
    default: run
  args:
    description: The command's arguments as a JSON list, such as ["./my-bug", "-k", "1.34"]
    default: "[]"
  results:
    description: The folder for timelines, logs and reports
    default: relapse-results
runs:
  using: composite
  steps:
    - id: go
      uses: actions/setup-go@v6
      with:
        go-version: "1.26"
        check-latest: true
        cache: false
    - id: source
      shell: bash
      run: |
        echo "key=$(cat "$GITHUB_ACTION_PATH"/../../../{go.sum,images/*/module/go.sum.txt} | sha256sum | cut -c1-16)" >>"$GITHUB_OUTPUT"
        echo "week=$(date -u +%G-%V)" >>"$GITHUB_OUTPUT"
    # Images live in the runner's engine and snapshots hold keys, so only what was compiled is cached.
    # A saved cache never changes, so each week and each Go gets a new one, which starts from the last.
    - uses: actions/cache@v5
      with:
        key: relapse-${{ runner.arch }}-${{ steps.go.outputs.go-version }}-${{ steps.source.outputs.key }}-${{ steps.source.outputs.week }}
        restore-keys: relapse-${{ runner.arch }}-${{ steps.go.outputs.go-version }}-${{ steps.source.outputs.key }}-
        path: |
          ~/.cache/go-build
          ~/go/pkg/mod
    - shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        ARGS: ${{ inputs.args }}
        RESULTS: ${{ inputs.results }}
        RELAPSE_CACHE_LIMIT: 8Gi
      run: |
        make -C "$GITHUB_ACTION_PATH/../../.." install PREFIX="$RUNNER_TEMP/relapse"
        jq -j '.[] + "\u0000"' <<<"$ARGS" >"$RUNNER_TEMP/relapse/args"
        mapfile -d '' args <"$RUNNER_TEMP/relapse/args"
        exec "$RUNNER_TEMP/relapse/bin/relapse" "$COMMAND" --results "$RESULTS" "${args[@]}"
    - if: always()
      shell: bash
      env:
        RESULTS: ${{ inputs.results }}
      run: |
        if [ -f "$RESULTS/summary.md" ]; then cat "$RESULTS/summary.md" >>"$GITHUB_STEP_SUMMARY"; fi
