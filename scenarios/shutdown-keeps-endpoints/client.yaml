# It asks the pod before and after the Service, so that a dead pod cannot be what refuses the request.
apiVersion: v1
kind: Pod
metadata:
  name: client
spec:
  nodeName: control-plane
  terminationGracePeriodSeconds: 1
  containers:
    - name: main
      image: busybox
      command:
        - sh
        - -c
        - |
          ask() { wget -q -T 2 -O - "http://$1/" 2>&1; }
          while true; do
            echo "pod: $(ask ((podIP))), service: $(ask ((serviceIP))), pod: $(ask ((podIP)))"
            sleep 0.5
          done
