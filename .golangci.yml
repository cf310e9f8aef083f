version: "2"
run:
  build-tags: [e2e, browser]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, lll, misspell, nilnil, noctx, revive, unconvert, unparam, usestdlibvars]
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
        cli-has-only-flags-and-printing:
          files: ["**/internal/cli/**", "!$test"]
          deny:
            - pkg: github.com/relapse-project/relapse/internal/backend
            - pkg: github.com/relapse-project/relapse/internal/judge
            - pkg: github.com/relapse-project/relapse/internal/kube
            - pkg: github.com/relapse-project/relapse/internal/pool
            - pkg: github.com/relapse-project/relapse/internal/timeline
            - pkg: github.com/relapse-project/relapse/internal/trial
            - pkg: os/exec
        no-command-can-select-the-fake:
          files: ["!$test", "!**/internal/run/runtest/**"]
          deny:
            - pkg: github.com/relapse-project/relapse/internal/backend/fake
            - pkg: github.com/relapse-project/relapse/internal/run/runtest
        only-drivers-know-the-runner:
          files:
            - "**/internal/**"
            - "!**/internal/{cli,compare,compat,draft,local,rejudge,run}/**"
            - "!**/internal/search/*/driver*.go"
            - "!**/internal/export/driver*.go"
          deny:
            - pkg: github.com/relapse-project/relapse/internal/run
        the-runner-and-results-know-no-search:
          files: ["**/internal/{run,result,report}/**", "!$test"]
          deny:
            - pkg: github.com/relapse-project/relapse/internal/compare
            - pkg: github.com/relapse-project/relapse/internal/draft
            - pkg: github.com/relapse-project/relapse/internal/search
        backends-know-nothing-of-trials:
          files: ["**/internal/{backend,kube}/**"]
          deny:
            - pkg: github.com/relapse-project/relapse/internal/trial
            - pkg: github.com/relapse-project/relapse/internal/pool
        the-pure-packages-start-nothing:
          files:
            - "**/internal/{scenario,render,timeline,readiness,inert,judge,result,report,redact}/**"
            - "**/internal/{app,probe,behaviour,bugreport,catalogue,export,identify,imageref,search}/**"
            - "!$test"
          deny:
            - pkg: github.com/relapse-project/relapse/internal/backend
            - pkg: github.com/relapse-project/relapse/internal/helm
            - pkg: github.com/relapse-project/relapse/internal/kube
            - pkg: github.com/relapse-project/relapse/internal/pool
            - pkg: github.com/relapse-project/relapse/internal/suite
            - pkg: github.com/relapse-project/relapse/internal/trial
            - pkg: os/exec
        the-types-and-checks-read-nothing:
          files: ["**/internal/scenario/*.go", "**/internal/scenario/check/**", "!$test"]
          deny:
            - pkg: github.com/relapse-project/relapse/internal/render
            - pkg: github.com/relapse-project/relapse/internal/scenario/load
            - pkg: helm.sh
            - pkg: io/fs
            - pkg: os
            - pkg: sigs.k8s.io/kustomize
        the-judge-knows-only-the-types:
          files: ["**/internal/{inert,judge,readiness,timeline}/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/relapse-project/relapse/internal/inert$
            - github.com/relapse-project/relapse/internal/readiness$
            - github.com/relapse-project/relapse/internal/scenario$
            - github.com/relapse-project/relapse/internal/timeline$
          deny:
            - pkg: github.com/relapse-project/relapse/internal/
        text-is-decoded-in-one-place:
          files: ["!$test", "!**/internal/plaintext/**"]
          deny:
            - pkg: golang.org/x/text/encoding
        the-agent-stays-small:
          files: ["**/internal/agent/**", "**/fixtures/**", "**/cmd/relapse-agent/**"]
          deny:
            - pkg: k8s.io/client-go
              desc: it would triple a binary that is copied into every container
  exclusions:
    presets: [std-error-handling]
    rules:
      # A struct tag cannot be wrapped, and a test's sample is as long as it came.
      - {linters: [lll], source: '`yaml:".*doc:'}
      - {linters: [lll], path: _test\.go}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
