version: "2"
run:
  build-tags: [e2e]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, misspell, nilnil, noctx, revive, unconvert, unparam, usestdlibvars]
  settings:
    depguard:
      # The rows of the table in docs/architecture.md.
      rules:
        cli-is-on-top:
          files: ["**/internal/**", "!**/internal/{cli,compat}/**"]
          deny:
            - pkg: github.com/relapse-project/relapse/internal/cli
        run-bisect-and-report-come-next:
          files: ["**/internal/**", "!**/internal/{cli,compat,run,bisect,report}/**", "!**/hack/**"]
          deny:
            - pkg: github.com/relapse-project/relapse/internal/run
            - pkg: github.com/relapse-project/relapse/internal/search/bisect
            - pkg: github.com/relapse-project/relapse/internal/report
        clusters-know-nothing-of-runs:
          files: ["**/internal/{cluster,kube}/**"]
          deny:
            - pkg: github.com/relapse-project/relapse/internal/trial/record
            - pkg: github.com/relapse-project/relapse/internal/trial/fault
            - pkg: github.com/relapse-project/relapse/internal/backend/kind/sidecar
        builders-know-nothing-of-clusters:
          files: ["**/internal/{image,engine,debian,doctor}/**"]
          deny:
            - pkg: github.com/relapse-project/relapse/internal/trial/record
            - pkg: github.com/relapse-project/relapse/internal/trial/fault
            - pkg: github.com/relapse-project/relapse/internal/backend/kind/sidecar
            - pkg: github.com/relapse-project/relapse/internal/backend/kind
            - pkg: github.com/relapse-project/relapse/internal/kube
        the-ground-floor-stands-alone:
          files: ["**/internal/{release,cache,command,progress}/**"]
          deny:
            - pkg: github.com/relapse-project/relapse/internal/trial/record
            - pkg: github.com/relapse-project/relapse/internal/trial/fault
            - pkg: github.com/relapse-project/relapse/internal/backend/kind/sidecar
            - pkg: github.com/relapse-project/relapse/internal/backend/kind
            - pkg: github.com/relapse-project/relapse/internal/kube
            - pkg: github.com/relapse-project/relapse/internal/backend/kind/image
            - pkg: github.com/relapse-project/relapse/internal/backend/kind/engine
            - pkg: github.com/relapse-project/relapse/internal/debian
            - pkg: github.com/relapse-project/relapse/internal/doctor
            - pkg: github.com/relapse-project/relapse/internal/scenario
            - pkg: github.com/relapse-project/relapse/internal/timeline
            - pkg: github.com/relapse-project/relapse/internal/judge
            - pkg: github.com/relapse-project/relapse/internal/catalogue
            - pkg: github.com/relapse-project/relapse/internal/identify
            - pkg: github.com/relapse-project/relapse/internal/draft
            - pkg: github.com/relapse-project/relapse/internal/redact
        pure-packages-start-no-container:
          files: ["**/internal/{scenario,timeline,judge,bisect,identify,draft,redact,catalogue}/**"]
          deny:
            - pkg: github.com/relapse-project/relapse/internal/backend/kind/engine
            - pkg: github.com/relapse-project/relapse/internal/backend/kind/image
            - pkg: github.com/relapse-project/relapse/internal/backend/kind
            - pkg: github.com/relapse-project/relapse/internal/backend/kind/sidecar
            - pkg: github.com/relapse-project/relapse/internal/trial/fault
            - pkg: github.com/relapse-project/relapse/internal/trial/record
            - pkg: github.com/relapse-project/relapse/internal/run
            - pkg: github.com/relapse-project/relapse/internal/kube
            - pkg: github.com/relapse-project/relapse/internal/debian
            - pkg: github.com/relapse-project/relapse/internal/doctor
            - pkg: github.com/moby
            - pkg: github.com/testcontainers
            - pkg: sigs.k8s.io/kind
        the-agent-stays-small:
          files: ["**/internal/agent/**", "**/fixtures/**", "**/cmd/relapse-agent/**"]
          deny:
            - pkg: k8s.io/client-go
              desc: it would triple a binary that is copied into every container
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
