name: nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      releases:
        description: Releases, with commas between them; a minor stands for its newest patch, and 1.30+ for each minor from there on
        required: false
permissions:
  contents: read
jobs:
  plan:
    runs-on: ubuntu-24.04
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
      - id: plan
        env:
          RELEASES: ${{ inputs.releases }}
        # Hosted runners have cgroup v2, on which nothing before 1.19 starts.
        run: |
          make build
          bin/relapse matrix --tag exact --runtime containerd,cri-o -k "${RELEASES:-1.19+}" >matrix.json
          echo "matrix=$(jq -c . matrix.json)" >>"$GITHUB_OUTPUT"
  run:
    needs: plan
    name: ${{ matrix.kubernetes }} (${{ matrix.shard }})
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/relapse
        with:
          args: ${{ toJSON(matrix.args) }}
          cache: "false" # the images of all releases would not fit in a repository's cache
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: shard-${{ strategy.job-index }}
          path: relapse-results
          retention-days: 14
  report:
    needs: run
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: shards
      - run: |
          make build
          bin/relapse report shards --results merged -o markdown >>"$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: report
          path: merged
