name: relapse
description: Run relapse on real kind clusters, and put its verdicts in the job's summary
inputs:
  command:
    description: "run, exec, bisect, compare, hunt, shrink or export. Default: exec if there is a `run`, and otherwise run"
  scenario:
    description: Names or folders of scenarios, one on a line. For compare, the application's paths
  kubernetes:
    description: Releases, such as "1.33, 1.34" or 1.31+
  run:
    description: Your own tests, as a bash script. For bisect and hunt, it is the judge
  load:
    description: Images of the runner's engine that your tests need, one on a line
  setup:
    description: A scenario whose cluster and steps come before your tests
  timeout:
    description: How long your tests may take on each cluster, such as 20m
  vars:
    description: Variables as NAME=VALUE, one on a line
  root:
    description: The folder under which a scenario may name files
  good:
    description: For bisect, a release without the bug
  bad:
    description: For bisect, a release with the bug
  from:
    description: For compare, the old release
  to:
    description: For compare, the new release
  args:
    description: Any other arguments as a JSON list, such as ["--repeat", "3"]
  results:
    description: The folder for timelines, logs and reports
    default: relapse-results
  cache:
    description: Whether to keep node images and snapshots between runs
    default: "true"
runs:
  using: composite
  steps:
    - id: go
      uses: actions/setup-go@v6
      with:
        go-version: "1.26"
        check-latest: true
        cache: false
    - id: keys
      shell: bash
      env:
        RELAPSE_INPUTS: ${{ toJSON(inputs) }}
      run: bash "$GITHUB_ACTION_PATH/steps.sh" keys
    # A saved cache never changes, so each week and each Go gets a new one, which starts from the last.
    - uses: actions/cache@v5
      with:
        key: relapse-${{ runner.arch }}-${{ steps.go.outputs.go-version }}-${{ steps.keys.outputs.modules }}-${{ steps.keys.outputs.week }}
        restore-keys: relapse-${{ runner.arch }}-${{ steps.go.outputs.go-version }}-${{ steps.keys.outputs.modules }}-
        path: |
          ~/.cache/go-build
          ~/go/pkg/mod
    - id: restore
      if: inputs.cache == 'true'
      uses: actions/cache/restore@v5
      with:
        key: ${{ steps.keys.outputs.job }}
        restore-keys: |
          ${{ steps.keys.outputs.job }}
          ${{ steps.keys.outputs.images }}
        path: ${{ runner.temp }}/relapse/kept
    - shell: bash
      run: |
        bash "$GITHUB_ACTION_PATH/steps.sh" unpack
        make -C "$GITHUB_ACTION_PATH/../../.." install PREFIX="$RUNNER_TEMP/relapse"
    - shell: bash
      env:
        RELAPSE_INPUTS: ${{ toJSON(inputs) }}
      run: exec bash "$GITHUB_ACTION_PATH/steps.sh" run
    - if: always()
      shell: bash
      env:
        RELAPSE_INPUTS: ${{ toJSON(inputs) }}
      run: bash "$GITHUB_ACTION_PATH/steps.sh" summary
    - id: pack
      if: ${{ !cancelled() && inputs.cache == 'true' }}
      continue-on-error: true
      shell: bash
      env:
        JOB_KEY: ${{ steps.keys.outputs.job }}
        RESTORED_KEY: ${{ steps.restore.outputs.cache-matched-key }}
      run: bash "$GITHUB_ACTION_PATH/steps.sh" pack
    - if: ${{ !cancelled() && steps.pack.outputs.key != '' }}
      uses: actions/cache/save@v5
      with:
        key: ${{ steps.pack.outputs.key }}
        path: ${{ runner.temp }}/relapse/kept
