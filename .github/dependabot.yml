version: 2
updates:
  - package-ecosystem: github-actions
    directories: ["/", "/.github/actions/relapse"]
    schedule:
      interval: monthly
