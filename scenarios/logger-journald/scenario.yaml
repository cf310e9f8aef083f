apiVersion: relapse/v1
kind: Scenario
name: logger-journald
summary: The machine config daemon degrades a RHEL 7 node, whose logger has no --journald
references:
  - https://github.com/openshift/machine-config-operator/pull/733
  - https://github.com/openshift/machine-config-operator/pull/734
reported: OpenShift 4.1 with RHEL 7.6 workers
fidelity: reenacted
tags: [node, journald, founding, quick]
sidecars:
  - {name: host, host: ((host)), apiAccess: true}
vars: {host: el7, daemon: original, desired: rendered-worker-2}
steps:
  - patch:
      object: node/((node))
      merge:
        metadata:
          annotations:
            machineconfiguration.openshift.io/currentConfig: rendered-worker-1
            machineconfiguration.openshift.io/desiredConfig: ((desired))
            machineconfiguration.openshift.io/state: Working
  - exec: {in: sidecar/host, command: [/relapse/agent, config-daemon, ((node)), ((daemon))]}
bug:
  - object:
      ref: node
      cel: >-
        self.metadata.annotations["machineconfiguration.openshift.io/state"] == "Degraded" &&
        self.metadata.annotations["machineconfiguration.openshift.io/currentConfig"] !=
        self.metadata.annotations["machineconfiguration.openshift.io/desiredConfig"] &&
        self.metadata.annotations["machineconfiguration.openshift.io/reason"].matches(
        "(?s)^failed to log pending config: (logger: unrecognized option '--journald'.*)?exit status 1")
fixed:
  - &done
    object:
      ref: node
      cel: >-
        self.metadata.annotations["machineconfiguration.openshift.io/state"] == "Done" &&
        self.metadata.annotations["machineconfiguration.openshift.io/currentConfig"] ==
        self.metadata.annotations["machineconfiguration.openshift.io/desiredConfig"]
  - journal: {sidecar: host, message: pending config}
phrases:
  - message: failed to log pending config
  - message: "logger: unrecognized option '--journald'"
    generic: true
    hint: it is OpenShift's machine config daemon that calls logger
  - message: 'logger.{0,60}--journald|--journald.{0,60}logger'
    about:
      - 'machine.?config|rhel.?7'
    hint: it is OpenShift's machine config daemon that calls logger
identify:
  needs:
    - {fact: the machine config daemon is at work, match: 'machine.?config|pending config'}
  check: logger --help | grep -e --journald
cases:
  - {name: el7-verbose, kubernetes: 1.34.3, vars: {daemon: verbose}, expect: bug}
  - {name: el7-original, kubernetes: 1.34.3, expect: bug}
  - {name: el7-fallback, kubernetes: 1.34.3, vars: {daemon: fallback}, expect: fixed}
  - {name: modern-original, kubernetes: 1.34.3, vars: {host: modern}, expect: fixed}
  - {name: modern-verbose, kubernetes: 1.34.3, vars: {host: modern, daemon: verbose}, expect: fixed}
  - {name: modern-fallback, kubernetes: 1.34.3, vars: {host: modern, daemon: fallback}, expect: fixed}
  - {name: no-rollout, kubernetes: 1.34.3, vars: {desired: rendered-worker-1}, control: [*done]}
