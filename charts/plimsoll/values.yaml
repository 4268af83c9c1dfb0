image:
  # The image's whole name, registry included. Build it from the Dockerfile and push it there.
  repository: plimsoll
  # Defaults to the chart's appVersion.
  tag: ""
  # sha256:..., which is used in place of the tag.
  digest: ""
  # A node that has the image can then restart plimsoll while the registry is away.
  pullPolicy: IfNotPresent
# Secrets to pull the image with, as [{name: ...}].
imagePullSecrets: []

# plimsoll's configuration file (docs/configuration.md). A change rolls the pods, and the chart
# fits the webhooks and RBAC to it. Every key is optional; these are the defaults.
config: {}
  # defaults: {enforce: privileged, enforce-version: latest, audit: privileged, audit-version: latest, warn: privileged, warn-version: latest}
  # exemptions: {usernames: [], namespaces: [], runtimeClasses: []}
  # hardened: {controls: [readOnlyRootFilesystem, rootGroup, defaultAccountToken, controlPlaneNodes], registries: []}
  # manage: labelled
  # workloads: warn
  # workloadKinds: []
  # patches:
  #   os: true
  #   defaultOS: null
  #   fsGroup: safe
  #   harden: [allowPrivilegeEscalation, dropCapabilities, seccompProfile, runAsNonRoot]
  #   runAsUser: null
  # namespaces: {requireReason: false, guard: false}
  # tokens: {mode: warn, agents: [], requireMounted: false, restrictAudiences: false, audiences: []}
  # exemptionLimits: {}
  # contact: ""

# Namespaces that are never sent to plimsoll. The release's own is always added, so that plimsoll
# can start without itself.
excludedNamespaces:
  - kube-system

# Namespaces that are reviewed while plimsoll is up, and let through while it is down. List those of
# whatever must start before plimsoll can: the CNI, a registry, a node autoscaler.
failOpenNamespaces: []

standby:
  # Adds an admission policy with which the API server judges new pods while plimsoll is down, so
  # that good ones need not wait (docs/standby.md). If it was off, turn it on while plimsoll is up.
  enabled: true

webhooks:
  # How long the API server waits for an answer, from 1 to 5.
  timeoutSeconds: 5
  # While plimsoll is down, exec and attach are refused in a namespace that opted in and whose label
  # pod-security.kubernetes.io/enforce is neither baseline nor restricted, except to callers who hold
  # the verb `enter` on all exemptions. This refuses them to everybody, whatever that label says.
  enterFailsClosed: false
  # Annotations for both webhook configurations.
  annotations: {}

tls:
  # Where the serving certificate comes from:
  #   self         plimsoll issues and renews it, and keeps the webhooks' caBundle current
  #   certManager  cert-manager issues it and injects the CA
  #   secret       you keep it in the kubernetes.io/tls Secret named below
  source: self
  # The Secret's name. Defaults to <full name>-tls.
  secretName: ""
  # How long a certificate lasts, for self and certManager. It is renewed after two thirds of that.
  # cert-manager needs 1h or more.
  lifetime: 8760h
  # For certManager: {name: ..., kind: ...} of your issuer. By default the chart makes one.
  issuerRef: {}
  # For secret: the CAs that the API server is to trust, as PEM.
  caBundle: ""
  # CAs, as PEM, one of which must have signed each caller's certificate. Configure the API server
  # to send one first, or every call will fail (docs/operations.md).
  clientCA: ""

ports:
  # Reviews, over HTTPS. Control planes can reach the kubelet's port through most firewalls.
  # On EKS Fargate the kubelet has this port in every pod, so choose another, such as 9443.
  webhook: 10250
  # Probes and metrics, over HTTP.
  admin: 8080
# For control planes that cannot reach the pod network. Change ports.webhook too.
hostNetwork: false

log:
  # error, warn, info, debug or trace.
  level: info
  # json or text.
  format: json

# How long a stopping pod keeps serving while the Service's endpoints catch up.
shutdownDelaySeconds: 5

# Ignored with autoscaling.
replicaCount: 2

autoscaling:
  # Adds a HorizontalPodAutoscaler, which needs the metrics API. The chart then leaves the number of
  # replicas unset, so an install or upgrade that turns this on has one replica until the autoscaler
  # first acts, about 15 seconds later. Turn it on at a quiet time.
  enabled: false
  # The range of replicas.
  minReplicas: 2
  maxReplicas: 6
  # The average use of resources.requests.cpu to aim for.
  targetCPUUtilizationPercentage: 80

podDisruptionBudget:
  # Keeps a drain from evicting all replicas at once.
  enabled: true
  # A number or a percentage.
  maxUnavailable: 1

# docs/performance.md has the figures behind these. There is no CPU limit, as throttling would delay
# every pod's creation.
resources:
  requests:
    cpu: 100m
    memory: 48Mi
  limits:
    memory: 512Mi

# plimsoll must get a place on a full cluster, since other pods wait for it.
priorityClassName: system-cluster-critical
# Adds the ResourceQuota without which GKE refuses that class outside kube-system. Helm adds it by
# itself when it can see that the cluster is GKE.
priorityClassQuota: false

# Added to kubernetes.io/os: linux.
nodeSelector: {}
# As for CoreDNS: nodes that are kept for the cluster's own components will do.
tolerations:
  - key: CriticalAddonsOnly
    operator: Exists
  - key: node-role.kubernetes.io/control-plane
    operator: Exists
    effect: NoSchedule
# The pods' affinity.
affinity: {}
# Replaces the default, which spreads replicas over the nodes that can take them, and over zones if it can.
topologySpreadConstraints: []

# The image runs as 65532. No UID is named here, so that OpenShift can assign its own.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
# The container's security context.
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# Annotations and labels for the pods.
podAnnotations: {}
podLabels: {}
# Labels for every object.
commonLabels: {}
# Environment variables for the container, as in a pod.
extraEnv: []

# Replaces the objects' name, which is the release's with "-plimsoll" added if it lacks the word.
fullnameOverride: ""

crds:
  # Installs the PodSecurityExemption CRD, and updates it on upgrade.
  enabled: true
  # Has Helm, Flux and Argo CD leave the CRD, and so every exemption, in place on uninstall.
  keep: true

audit:
  # Adds a CronJob that runs `plimsoll scan --publish`, which needs the OpenReports CRDs
  # (docs/living-with-exemptions.md).
  enabled: false
  # When it runs.
  schedule: 17 * * * *
  # More flags for the scan, such as --selector=plimsoll.dev/enforce to leave out namespaces that
  # have not opted in.
  extraArgs: []
  # The job's resources, if they are to differ from the server's.
  resources: {}

networkPolicy:
  # Limits the pods' traffic to what follows.
  enabled: false
  # Peers that may send reviews: the API servers' addresses. Empty means any.
  webhookFrom: []
  # Peers that may read metrics. Empty means any.
  metricsFrom: []
  # The ports that plimsoll may connect to: the API server's, before and after the Service.
  apiServerPorts: [443, 6443]

serviceMonitor:
  # Adds a ServiceMonitor, which needs the Prometheus operator.
  enabled: false
  # How often to scrape.
  interval: 30s
  # Labels that your Prometheus selects by.
  labels: {}

prometheusRule:
  # Adds the alerts in files/alerts.yaml, which needs the Prometheus operator.
  enabled: false
  # Labels that your Prometheus selects by.
  labels: {}

grafanaDashboard:
  # Adds files/dashboard.json as a ConfigMap.
  enabled: false
  # Labels that Grafana's sidecar selects by.
  labels:
    grafana_dashboard: "1"
