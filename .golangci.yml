version: "2"
run:
  build-tags: [e2e, browser]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, misspell, nilnil, noctx, revive, unconvert, unparam, usestdlibvars]
  settings:
    depguard:
      # The table of packages in docs/architecture.md.
      rules:
        cli-is-on-top:
          files: ["**/internal/**", "!**/internal/{cli,compat}/**"]
          deny:
            - pkg: github.com/relapse-project/relapse/internal/cli
            - pkg: github.com/relapse-project/relapse/internal/local
        only-kind-knows-the-engine:
          files: ["**/internal/**", "!**/internal/{backend/kind,cli,compat,doctor,local}/**"]
          deny:
            - pkg: github.com/relapse-project/relapse/internal/backend/kind
            - pkg: github.com/moby/moby
            - pkg: github.com/testcontainers
            - pkg: sigs.k8s.io/kind
        no-command-can-select-the-fake:
          files: ["!$test"]
          deny:
            - pkg: github.com/relapse-project/relapse/internal/backend/fake
        nothing-below-the-runner-knows-it:
          files: ["**/internal/**", "!**/internal/{cli,compat,local,run}/**"]
          deny:
            - pkg: github.com/relapse-project/relapse/internal/run
        backends-know-nothing-of-trials:
          files: ["**/internal/{backend,kube}/**"]
          deny:
            - pkg: github.com/relapse-project/relapse/internal/trial
            - pkg: github.com/relapse-project/relapse/internal/pool
        the-pure-packages-start-nothing:
          files: ["**/internal/{scenario,timeline,judge,result,search,report,catalogue,identify,draft,bugreport,redact}/**", "!$test"]
          deny:
            - pkg: github.com/relapse-project/relapse/internal/backend
            - pkg: github.com/relapse-project/relapse/internal/kube
            - pkg: github.com/relapse-project/relapse/internal/pool
            - pkg: github.com/relapse-project/relapse/internal/trial
            - pkg: os/exec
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
