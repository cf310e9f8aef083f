name: bisect
on:
  workflow_dispatch:
    inputs:
      scenario:
        description: A scenario's name, or its folder in this repository
        required: true
      good:
        description: A release without the bug
        required: true
      bad:
        description: A release with the bug
        required: true
permissions:
  contents: read
jobs:
  bisect:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/relapse
        with:
          command: bisect
          scenario: ${{ inputs.scenario }}
          good: ${{ inputs.good }}
          bad: ${{ inputs.bad }}
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: bisect
          path: relapse-results
