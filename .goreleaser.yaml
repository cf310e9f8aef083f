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
# dist/krew/relapse.yaml, which goes out with the release.
krews:
  - skip_upload: true
    homepage: https://github.com/{{ envOrDefault "GITHUB_REPOSITORY" "relapse-project/relapse" }}
    url_template: >-
      https://github.com/{{ envOrDefault "GITHUB_REPOSITORY" "relapse-project/relapse" }}/releases/download/{{ .Tag }}/{{ .ArtifactName }}
    short_description: Reproduce Kubernetes bugs on real kind clusters
    description: |
      relapse starts a kind cluster, applies a report's manifests, injects its
      faults, and says whether a release has the bug or is fixed. It also
      bisects releases and checks an application across an upgrade.
    caveats: |
      It needs Docker or Podman, and Go for scenarios that use Services.
      Check this host with: kubectl relapse doctor
# krew takes a version with a suffix for a pre-release.
snapshot:
  version_template: "{{ .Version }}"
checksum:
  name_template: SHA256SUMS
changelog:
  disable: true
