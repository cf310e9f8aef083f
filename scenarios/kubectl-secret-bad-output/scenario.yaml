apiVersion: relapse/v1
kind: Scenario
name: kubectl-secret-bad-output
summary: kubectl create secret panics if its output format is unknown
references: [https://github.com/kubernetes/kubernetes/pull/107221, https://github.com/kubernetes/kubectl/issues/1159]
fidelity: exact
tags: [kubectl, quick]
isolation: namespace
steps:
  - {kubectl: [create, secret, generic, empty, -o, saved.txt], name: create, allowFailure: true}
bug:
  - step: {name: create, exitCode: 2, output: 'nil pointer dereference.*CreateSecretOptions\)\.Run'}
fixed:
  - step: {name: create, exitCode: 1, output: 'unable to match a printer suitable for the output format "saved\.txt"'}
phrases:
  - message: 'create\.\(\*CreateSecret(DockerRegistry|TLS)?Options\)\.Run'
  - message: 'panic|segfault|segmentation|SIGSEGV|nil pointer|crash'
    about:
      - 'creat\w{1,3}.?secret'
      - 'output.?(format|type|flag)|-o flag|secret.{0,200}-o.{0,60}\.(ya?ml|json)'
    hint: the value of -o is no output format, such as a file's name
identify:
  component: kubectl
  releases: ">=1.21, <1.24"
  needs:
    - {fact: it panicked, match: nil pointer dereference|SIGSEGV}
  check: kubectl version --client
cases:
  - {kubernetes: 1.20.3, expect: fixed}
  - {kubernetes: 1.21.2, expect: bug}
  - {kubernetes: 1.23.5, expect: fixed}
