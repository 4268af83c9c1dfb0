# Admitted under baseline by the exemption beside it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: node-exporter
  namespace: monitoring
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: node-exporter
  namespace: monitoring
spec:
  selector:
    matchLabels: {app: node-exporter}
  template:
    metadata:
      labels: {app: node-exporter}
    spec:
      serviceAccountName: node-exporter
      nodeSelector:
        kubernetes.io/os: linux
      hostNetwork: true
      containers:
        - name: exporter
          image: prom/node-exporter:v1.8.2
          args: [--path.sysfs=/host/sys]
          ports:
            - containerPort: 9100
          volumeMounts:
            - {name: sys, mountPath: /host/sys, readOnly: true}
      volumes:
        - name: sys
          hostPath: {path: /sys}
