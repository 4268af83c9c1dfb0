# Values that turn on every optional part of the chart.
config:
  workloads: deny
  hardened: {controls: [secretsInEnv], registries: ["registry.example.com/*"]}
  contact: https://example.com/pod-security
  exemptionLimits: {node: {maxLifetime: 90d, requireLink: true}}
  workloadKinds: [{group: example.com, kind: Runner, templates: ["spec.pools[].roles.*"]}]
  patches: {runAsUser: 1000640000}
  namespaces: {guard: true}
  tokens:
    mode: enforce
    agents: ["system:serviceaccount:agents:csi"]
    restrictAudiences: true
failOpenNamespaces: [cni]
tls:
  source: certManager
hostNetwork: true
ports: {webhook: 9443, admin: 9480}
imagePullSecrets: [{name: registry}]
commonLabels: {team: platform}
priorityClassQuota: true
autoscaling: {enabled: true}
networkPolicy:
  enabled: true
  webhookFrom: [{ipBlock: {cidr: 192.0.2.0/28}}]
serviceMonitor: {enabled: true}
prometheusRule: {enabled: true}
grafanaDashboard: {enabled: true}
audit:
  enabled: true
  extraArgs: [--selector=plimsoll.dev/enforce]
  resources: {limits: {memory: 1Gi}}
