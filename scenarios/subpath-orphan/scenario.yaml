apiVersion: relapse/v1
kind: Scenario
name: subpath-orphan
summary: The kubelet never cleans up an orphaned pod that had a file mounted by subPath
references: [https://github.com/kubernetes/kubernetes/pull/123052]
fidelity: exact
tags: [storage, subpath, kubelet, quick]
steps:
  # What a node that lost power is left with: the mount point of a file, for a pod that has since been deleted.
  - exec:
      in: node
      command:
        - sh
        - -ec
        - |
          cd /var/lib/kubelet
          mkdir -p orphan/volume-subpaths/cm/c
          touch orphan/volume-subpaths/cm/c/0
          mv orphan pods/0a0a0a0a-0000-4000-8000-000000000001
          for i in $(seq 30); do sleep 0.5; test -e pods/0a0a0a0a-* || exec echo cleaned up; done
          echo still there after 15s
    name: plant
bug:
  - journal: {unit: kubelet, message: 'failed to rmdir\(\) subpath.*not a directory|volume subpaths are still present on disk'}
  - step: {name: plant, output: still there}
fixed:
  - step: {name: plant, output: cleaned up}
phrases:
  - {message: 'failed to rmdir\(\) subpath.*not a directory', from: kubelet}
  - {message: volume subpaths are still present on disk, from: kubelet}
  - message: 'orphan\w{0,2}.?pod'
    about:
      - 'subpath'
      - '(not|never|sn''t|don''t|won''t|fail\w{0,3} to|cannot).{0,12}(clean|remov|delet)'
      - 'not a directory|(is|be|mounted) a file|file.{0,20}subpath|subpath.{0,20}file'
    hint: what is left under volume-subpaths is a file
identify:
  component: kubelet
  releases: "<1.30"
  check: find /var/lib/kubelet/pods/UID/volume-subpaths -type f
cases:
  - {kubernetes: 1.25.3, expect: bug}
  - {kubernetes: 1.29.4, expect: fixed}
