name: pull request
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true
jobs:
  ci:
    strategy:
      fail-fast: false
      matrix:
        part: [checks, race, clusters, harness, rehearsals]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      # relapse itself runs with pulls off, and can bootstrap its base image only on Debian.
      - run: docker pull debian:bookworm-slim
      - run: .ci/run "$PART"
        env:
          PART: ${{ matrix.part }}
      - if: failure()
        uses: actions/upload-artifact@v7
        with:
          name: results-${{ matrix.part }}
          path: relapse-results
          if-no-files-found: ignore
