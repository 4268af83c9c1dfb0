# What the node exporter needs beyond baseline, and no more. The namespace stays at baseline.
apiVersion: plimsoll.dev/v1
kind: PodSecurityExemption
metadata:
  name: node-exporter
spec:
  reason: Reads the node's network statistics and /sys.
  owner: observability
  expires: "2030-01-01T00:00:00Z"
  match:
    namespaces: [monitoring]
    serviceAccounts: [node-exporter]
  allow:
    - control: hostNamespaces
      values: [hostNetwork]
    - control: hostPorts
      values: ["9100"]
    - control: hostPathVolumes
      values: [/sys]
      readOnly: true
