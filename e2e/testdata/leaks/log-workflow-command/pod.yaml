apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  restartPolicy: Never
  containers:
    - name: main
      image: busybox
      command:
        - sh
        - -c
        - |
          echo starting; echo "::error::one"; echo "a ##[error]two ##vso[task.logissue]three"; printf "\033[2J\n"
