apiVersion: relapse/v1
kind: Scenario
name: attach-detach-annotation
summary: A Node lacks the controller-managed-attach-detach annotation, so the kubelet and the controller each wait for the other to attach
references:
  - https://github.com/kubernetes/kubernetes/pull/31730
reported: OpenShift 3.3 (Red Hat bug 1370312)
fidelity: induced
tags: [storage, csi, kubelet, founding]
cluster:
  clock: skip
  kubelet: {enableControllerAttachDetach: ((registeredWith))}
  addons: [csi]
vars: {registeredWith: "false", annotation: kept}
steps:
  - fault: {kubelet: {config: {enableControllerAttachDetach: true}}}
    when: {registeredWith: "false"}
  - wait: {journal: {unit: kubelet, message: Controller attach-detach setting changed to true; updating existing Node}}
    when: {registeredWith: "false"}
  - wait: &annotated
      object:
        ref: node
        cel: self.metadata.annotations["volumes.kubernetes.io/controller-managed-attach-detach"] == "true"
  # The state that the defect left: a kubelet that relies on the controller, and a Node that does not say so.
  - patch:
      object: node/((node))
      merge: {metadata: {annotations: {volumes.kubernetes.io/controller-managed-attach-detach: null}}}
    when: {annotation: lost}
  # A running controller remembers a node that it has managed.
  - fault: {restart: controller-manager}
    when: {annotation: lost}
  - wait: {object: {ref: csinode, cel: size(self.spec.drivers) > 0}}
  - apply: volume.yaml
  - wait: {object: {ref: pv/disk, cel: 'self.status.phase == "Available"'}}
  - apply: claim.yaml
  - wait: {object: {ref: pvc/disk, cel: 'self.status.phase == "Bound"'}}
  - apply: pod.yaml
timeout: 3m
given:
  - event: {object: pod/web, reason: Scheduled}
bug:
  - pod: {name: web, waiting: ContainerCreating}
    for: 40s
  # A healthy attach can log the journal's line too, so the lasting absence is what counts.
  - object: {ref: volumeattachment}
    ever: true
    absent: true
    for: 40s
  # Newer kubelets no longer log the first two, and give the report's timeout in the journal.
  - journal:
      unit: kubelet
      message: 'has not (yet )?been added to the list of VolumesInUse|not (yet )?attached according to node status|unattached volumes=\[disk'
fixed:
  - *annotated
  - object: {ref: volumeattachment, cel: self.status.attached}
  - pod: {name: web, phase: Running}
  - log: {pod: web, message: written to the disk}
phrases:
  - message: 'unattached volumes=\[[^]]+\], failed to process volumes'
    from: kubelet
    generic: true
    hint: &hint no VolumeAttachment exists for the volume, and the Node lacks volumes.kubernetes.io/controller-managed-attach-detach
  # A healthy attach logs these two as well, for a moment.
  - {message: 'has not (yet )?been added to the list of VolumesInUse', from: kubelet, generic: true, hint: *hint}
  - {message: 'not (yet )?attached according to node status', from: kubelet, generic: true, hint: *hint}
  - message: 'timeout expired waiting for volumes to attach(/| or )mount for pod|Unable to attach or mount volumes'
    from: kubelet
    generic: true
    hint: *hint
  - message: 'controller-managed-attach-detach'
    about:
      - >-
        (missing|without|lacks?|not|never|sn't|don't|won't).{0,40}annotat|
        annotation.{0,40}(missing|not|never|sn't|don't|won't)
    hint: the kubelet leaves attaching to the controller, and its Node lacks the annotation
identify:
  component: kubelet
  releases: "<1.5"
  needs:
    - fact: attaching was handed to the controller, or the Node lacks the annotation
      match: >-
        enable-?controller-?attach-?detach|(without|lacks?|missing|not have).{0,60}controller-managed-attach-detach|
        controller-managed-attach-detach.{0,30}(missing|not set|absent)
  against:
    - fact: the controller does try to attach the volume
      match: AttachVolume\.Attach (failed|succeeded)|Multi-Attach error|SuccessfulAttachVolume|FailedAttachVolume
    - fact: it is the mount that fails, and not the attach
      match: MountVolume\.(SetUp|MountDevice) failed|mount failed:|unattached volumes=\[\]
  check: kubectl get volumeattachments; kubectl describe nodes | grep -e ^Name -e controller-managed-attach-detach
cases:
  - {name: annotation-lost, kubernetes: 1.34.3, vars: {annotation: lost}, expect: bug}
  - {name: switched-on, kubernetes: 1.34.3, expect: fixed}
  - name: always-on
    kubernetes: 1.34.3
    vars: {registeredWith: "true"}
    control:
      - object: {ref: volumeattachment, cel: self.status.attached}
      - log: {pod: web, message: written to the disk}
