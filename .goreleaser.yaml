# `make dist` runs this. PLATFORMS is a list such as linux/amd64,darwin/arm64.
version: 2
project_name: relapse
builds:
  - id: linux-amd64
    skip: '{{ not (contains .Env.PLATFORMS "linux/amd64") }}'
    targets: [linux_amd64]
    <<: &build
      main: ./cmd/relapse
      binary: relapse
      env: [CGO_ENABLED=0]
      ldflags: [-s -w]
      # Each binary carries the node agent for its own architecture, so they are built one at a time.
      hooks:
        pre: go run ./hack/prebuild {{ .Arch }}
        post:
          - sh -c 'rm internal/backend/kind/image/prebuilt/agent-*'
  - id: linux-arm64
    skip: '{{ not (contains .Env.PLATFORMS "linux/arm64") }}'
    targets: [linux_arm64]
    <<: *build
  - id: darwin-amd64
    skip: '{{ not (contains .Env.PLATFORMS "darwin/amd64") }}'
    targets: [darwin_amd64]
    <<: *build
  - id: darwin-arm64
    skip: '{{ not (contains .Env.PLATFORMS "darwin/arm64") }}'
    targets: [darwin_arm64]
    <<: *build
archives:
  - name_template: relapse-{{ .Os }}-{{ .Arch }}
    files:
      - LICENSE
      - {src: hack/prebuild/kubectl-relapse, strip_parent: true}
checksum:
  name_template: SHA256SUMS
changelog:
  disable: true
