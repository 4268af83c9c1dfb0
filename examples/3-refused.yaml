# Refused: no exemption covers a privileged container.
apiVersion: v1
kind: Pod
metadata:
  name: toolbox
  namespace: monitoring
spec:
  containers:
    - name: shell
      image: busybox:1.37
      command: [sleep, infinity]
      securityContext:
        privileged: true
