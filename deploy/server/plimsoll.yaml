# Rendered from the chart. Do not edit: run `make deploy`.
---
# Source: plimsoll/templates/poddisruptionbudget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: plimsoll
  namespace: "plimsoll"
  labels:
    app.kubernetes.io/instance: plimsoll
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: plimsoll
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: plimsoll-0.1.0
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: plimsoll
      app.kubernetes.io/instance: "plimsoll"
---
# Source: plimsoll/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: plimsoll
  namespace: "plimsoll"
  labels:
    app.kubernetes.io/instance: plimsoll
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: plimsoll
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: plimsoll-0.1.0
---
# Source: plimsoll/templates/configmap.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: plimsoll
  namespace: "plimsoll"
  labels:
    app.kubernetes.io/instance: plimsoll
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: plimsoll
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: plimsoll-0.1.0
data:
  config.yaml: |
    apiVersion: plimsoll.dev/v1
    kind: Configuration
---
# Source: plimsoll/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll
  labels:
    app.kubernetes.io/instance: plimsoll
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: plimsoll
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: plimsoll-0.1.0
rules:
  # Levels, and which operating system a pod is placed on.
  - apiGroups: [""]
    resources: [namespaces, nodes]
    verbs: [get, list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get, list, watch]
  # Exemptions, and the record of their use.
  - apiGroups: [plimsoll.dev]
    resources: [podsecurityexemptions]
    verbs: [get, list, watch]
  - apiGroups: [plimsoll.dev]
    resources: [podsecurityexemptions/status]
    verbs: [get, update]
  # The exemptions as data for the standby policy, which plimsoll itself cannot touch.
  - apiGroups: [plimsoll.dev]
    resources: [standbytables]
    resourceNames: [plimsoll]
    verbs: [get, list, watch, update]
  - apiGroups: [plimsoll.dev]
    resources: [standbytables]
    verbs: [create]
  # The pod that a token is bound to or that somebody enters, and the pods of a namespace whose level is tightened.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list]
  # Whether a user may enter a pod, or lower a namespace.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # caBundle.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [plimsoll]
    verbs: [get, list, watch, patch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [zzz-plimsoll]
    verbs: [get, list, watch, patch]
---
# Source: plimsoll/templates/rbac.yaml
# Bind this to whoever may exec or attach into every guarded pod, even while plimsoll is down.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll-enter
  labels:
    app.kubernetes.io/instance: plimsoll
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: plimsoll
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: plimsoll-0.1.0
rules:
  - apiGroups: [plimsoll.dev]
    resources: [podsecurityexemptions]
    verbs: [enter]
---
# Source: plimsoll/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll
  labels:
    app.kubernetes.io/instance: plimsoll
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: plimsoll
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: plimsoll-0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: plimsoll
subjects:
  - kind: ServiceAccount
    name: plimsoll
    namespace: "plimsoll"
---
# Source: plimsoll/templates/rbac.yaml
# Events about cluster-scoped objects, such as exemptions, belong in the default namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: plimsoll-events
  namespace: default
  labels:
    app.kubernetes.io/instance: plimsoll
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: plimsoll
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: plimsoll-0.1.0
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
# Source: plimsoll/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: plimsoll
  namespace: "plimsoll"
  labels:
    app.kubernetes.io/instance: plimsoll
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: plimsoll
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: plimsoll-0.1.0
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [plimsoll-tls]
    verbs: [get, list, watch, update]
  # RBAC cannot limit a create by name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
---
# Source: plimsoll/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: plimsoll-events
  namespace: default
  labels:
    app.kubernetes.io/instance: plimsoll
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: plimsoll
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: plimsoll-0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: plimsoll-events
subjects:
  - kind: ServiceAccount
    name: plimsoll
    namespace: "plimsoll"
---
# Source: plimsoll/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: plimsoll
  namespace: "plimsoll"
  labels:
    app.kubernetes.io/instance: plimsoll
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: plimsoll
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: plimsoll-0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: plimsoll
subjects:
  - kind: ServiceAccount
    name: plimsoll
    namespace: "plimsoll"
---
# Source: plimsoll/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: plimsoll
  namespace: "plimsoll"
  labels:
    app.kubernetes.io/instance: plimsoll
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: plimsoll
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: plimsoll-0.1.0
spec:
  selector:
    app.kubernetes.io/name: plimsoll
    app.kubernetes.io/instance: "plimsoll"
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
      protocol: TCP
    - name: admin
      port: 8080
      targetPort: admin
      protocol: TCP
---
# Source: plimsoll/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: plimsoll
  namespace: "plimsoll"
  labels:
    app.kubernetes.io/instance: plimsoll
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: plimsoll
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: plimsoll-0.1.0
spec:
  replicas: 2
  minReadySeconds: 5
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: plimsoll
      app.kubernetes.io/instance: "plimsoll"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: plimsoll
        app.kubernetes.io/managed-by: Helm
        app.kubernetes.io/name: plimsoll
        app.kubernetes.io/version: 0.1.0
        helm.sh/chart: plimsoll-0.1.0
      annotations:
        checksum/config: 8fb66acbca2ca528929b68284bff56e7afb0018b6e742a2a3a9bd752669d1a76
    spec:
      serviceAccountName: plimsoll
      priorityClassName: system-cluster-critical
      terminationGracePeriodSeconds: 30
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      enableServiceLinks: false
      tolerations:
        - key: CriticalAddonsOnly
          operator: Exists
        - effect: NoSchedule
          key: node-role.kubernetes.io/control-plane
          operator: Exists
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: plimsoll
              app.kubernetes.io/instance: "plimsoll"
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: plimsoll
              app.kubernetes.io/instance: "plimsoll"
      containers:
        - name: plimsoll
          image: "plimsoll:0.1.0"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 48Mi
          args:
            - serve
            - --config=/etc/plimsoll/config/config.yaml
            - --listen=:10250
            - --admin-listen=:8080
            - --shutdown-delay=5
            - --log-level=info
            - --log-format=json
            - --excluded-namespace=kube-system
            - --excluded-namespace=plimsoll
            - --tls-secret=plimsoll-tls
            - --tls-service=plimsoll
            - --tls-lifetime=8760h
            - --validating-configuration=plimsoll
            - --mutating-configuration=zzz-plimsoll
          ports:
            - name: webhook
              containerPort: 10250
              protocol: TCP
            - name: admin
              containerPort: 8080
              protocol: TCP
          readinessProbe:
            httpGet:
              path: /readyz
              port: admin
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet:
              path: /livez
              port: admin
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - name: config
              mountPath: /etc/plimsoll/config
              readOnly: true
      volumes:
        - name: config
          configMap:
            name: plimsoll
---
# Source: plimsoll/templates/mutating-webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: zzz-plimsoll
  labels:
    app.kubernetes.io/instance: plimsoll
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: plimsoll
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: plimsoll-0.1.0
webhooks:
- name: pods.plimsoll.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: plimsoll
      namespace: "plimsoll"
      path: /mutate/mark
      port: 443
  failurePolicy: Ignore
  matchPolicy: Equivalent
  reinvocationPolicy: IfNeeded
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods]
      operations: [CREATE]
      scope: Namespaced
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods/ephemeralcontainers]
      operations: [UPDATE]
      scope: Namespaced
  namespaceSelector:
    matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: ["kube-system","plimsoll"]
      - key: plimsoll.dev/enforce
        operator: Exists
- name: namespaces.plimsoll.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: plimsoll
      namespace: "plimsoll"
      path: /mutate
      port: 443
  failurePolicy: Fail
  matchPolicy: Equivalent
  reinvocationPolicy: IfNeeded
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [namespaces, namespaces/finalize, namespaces/status]
      operations: [CREATE, UPDATE]
      scope: Cluster
  namespaceSelector:
    matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: ["kube-system","plimsoll"]
  matchConditions:
    - name: labels-or-record
      expression: |-
        request.operation == 'CREATE' || object.metadata.?labels != oldObject.metadata.?labels ||
        ['plimsoll.dev/lowered-by', 'plimsoll.dev/lowered-at', 'plimsoll.dev/lowered-from', 'plimsoll.dev/reason'].exists(key,
          object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])
    - name: opted-in
      expression: |-
        [object, oldObject].exists(ns, ns != null && 'plimsoll.dev/enforce' in ns.metadata.?labels.orValue({}))
- name: namespaces.unmanaged.plimsoll.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: plimsoll
      namespace: "plimsoll"
      path: /mutate
      port: 443
  failurePolicy: Ignore
  matchPolicy: Equivalent
  reinvocationPolicy: IfNeeded
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [namespaces, namespaces/finalize, namespaces/status]
      operations: [CREATE, UPDATE]
      scope: Cluster
  namespaceSelector:
    matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: ["kube-system","plimsoll"]
  matchConditions:
    - name: labels-or-record
      expression: |-
        request.operation == 'CREATE' || object.metadata.?labels != oldObject.metadata.?labels ||
        ['plimsoll.dev/lowered-by', 'plimsoll.dev/lowered-at', 'plimsoll.dev/lowered-from', 'plimsoll.dev/reason'].exists(key,
          object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])
    - name: not-opted-in
      expression: |-
        ![object, oldObject].exists(ns, ns != null && 'plimsoll.dev/enforce' in ns.metadata.?labels.orValue({}))
- name: namespaces.unnamed.plimsoll.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: plimsoll
      namespace: "plimsoll"
      path: /mutate
      port: 443
  failurePolicy: Fail
  matchPolicy: Equivalent
  reinvocationPolicy: IfNeeded
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [namespaces, namespaces/finalize, namespaces/status]
      operations: [CREATE, UPDATE]
      scope: Cluster
  matchConditions:
    - name: false-name
      expression: |-
        !has(object.metadata.name) && 'kubernetes.io/metadata.name' in object.metadata.?labels.orValue({})
- name: exemptions.plimsoll.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: plimsoll
      namespace: "plimsoll"
      path: /mutate
      port: 443
  failurePolicy: Ignore
  matchPolicy: Equivalent
  reinvocationPolicy: IfNeeded
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  rules:
    - apiGroups: ["plimsoll.dev"]
      apiVersions: [v1]
      resources: [podsecurityexemptions]
      operations: [CREATE, UPDATE]
      scope: Cluster
---
# Source: plimsoll/templates/validating-webhooks.yaml
# No request matches two of these webhooks. They differ in what happens while plimsoll is down.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: plimsoll
  labels:
    app.kubernetes.io/instance: plimsoll
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: plimsoll
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: plimsoll-0.1.0
webhooks:
- name: pods.plimsoll.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: plimsoll
      namespace: "plimsoll"
      path: /validate
      port: 443
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods]
      operations: [CREATE, UPDATE]
      scope: Namespaced
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods/ephemeralcontainers]
      operations: [UPDATE]
      scope: Namespaced
  namespaceSelector:
    matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: ["kube-system","plimsoll"]
      - key: plimsoll.dev/enforce
        operator: Exists
  matchConditions:
    - name: significant-or-marked
      expression: |-
        request.operation == 'CREATE' ? dyn(object.metadata).?selfLink.orValue('') == 'plimsoll.dev/marked' : (
        request.resource.resource != 'pods' || request.operation == 'CREATE' || has(request.subResource) ||
        object.spec.containers.map(c, c.image) != oldObject.spec.containers.map(c, c.image) ||
        object.spec.?initContainers.orValue([]).map(c, c.image) != oldObject.spec.?initContainers.orValue([]).map(c, c.image) ||
        object.spec.?tolerations.orValue([]).filter(t, t.?key.orValue('') in ['', 'node-role.kubernetes.io/control-plane']) !=
        oldObject.spec.?tolerations.orValue([]).filter(t, t.?key.orValue('') in ['', 'node-role.kubernetes.io/control-plane']))
- name: workloads.plimsoll.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: plimsoll
      namespace: "plimsoll"
      path: /validate
      port: 443
  failurePolicy: Ignore
  matchPolicy: Equivalent
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [podtemplates, replicationcontrollers]
      operations: [CREATE, UPDATE]
      scope: Namespaced
    - apiGroups: ["apps"]
      apiVersions: [v1]
      resources: [daemonsets, deployments, replicasets, statefulsets]
      operations: [CREATE, UPDATE]
      scope: Namespaced
    - apiGroups: ["batch"]
      apiVersions: [v1]
      resources: [cronjobs, jobs]
      operations: [CREATE, UPDATE]
      scope: Namespaced
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods]
      operations: [CREATE]
      scope: Namespaced
  namespaceSelector:
    matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: ["kube-system","plimsoll"]
      - key: plimsoll.dev/enforce
        operator: Exists
  matchConditions:
    - name: unmarked-if-a-pod
      expression: |-
        request.resource.resource != 'pods' || !(dyn(object.metadata).?selfLink.orValue('') == 'plimsoll.dev/marked')
- name: unmanaged.plimsoll.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: plimsoll
      namespace: "plimsoll"
      path: /validate
      port: 443
  failurePolicy: Ignore
  matchPolicy: Equivalent
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods]
      operations: [CREATE, UPDATE]
      scope: Namespaced
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods/ephemeralcontainers]
      operations: [UPDATE]
      scope: Namespaced
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [podtemplates, replicationcontrollers]
      operations: [CREATE, UPDATE]
      scope: Namespaced
    - apiGroups: ["apps"]
      apiVersions: [v1]
      resources: [daemonsets, deployments, replicasets, statefulsets]
      operations: [CREATE, UPDATE]
      scope: Namespaced
    - apiGroups: ["batch"]
      apiVersions: [v1]
      resources: [cronjobs, jobs]
      operations: [CREATE, UPDATE]
      scope: Namespaced
  namespaceSelector:
    matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: ["kube-system","plimsoll"]
      - key: plimsoll.dev/enforce
        operator: DoesNotExist
  matchConditions:
    - name: significant
      expression: |-
        request.resource.resource != 'pods' || request.operation == 'CREATE' || has(request.subResource) ||
        object.spec.containers.map(c, c.image) != oldObject.spec.containers.map(c, c.image) ||
        object.spec.?initContainers.orValue([]).map(c, c.image) != oldObject.spec.?initContainers.orValue([]).map(c, c.image) ||
        object.spec.?tolerations.orValue([]).filter(t, t.?key.orValue('') in ['', 'node-role.kubernetes.io/control-plane']) !=
        oldObject.spec.?tolerations.orValue([]).filter(t, t.?key.orValue('') in ['', 'node-role.kubernetes.io/control-plane'])
- name: workloads.custom.plimsoll.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: plimsoll
      namespace: "plimsoll"
      path: /validate
      port: 443
  failurePolicy: Ignore
  matchPolicy: Equivalent
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  rules:
    - apiGroups: ["actions.github.com"]
      apiVersions: ["*"]
      resources: ["autoscalingrunnersets"]
      operations: [CREATE, UPDATE]
      scope: Namespaced
    - apiGroups: ["agones.dev"]
      apiVersions: ["*"]
      resources: ["fleets","gameservers"]
      operations: [CREATE, UPDATE]
      scope: Namespaced
    - apiGroups: ["apps.kruise.io"]
      apiVersions: ["*"]
      resources: ["advancedcronjobs","broadcastjobs","clonesets","daemonsets","statefulsets"]
      operations: [CREATE, UPDATE]
      scope: Namespaced
    - apiGroups: ["apps.openshift.io"]
      apiVersions: ["*"]
      resources: ["deploymentconfigs"]
      operations: [CREATE, UPDATE]
      scope: Namespaced
    - apiGroups: ["argoproj.io"]
      apiVersions: ["*"]
      resources: ["analysisruns","analysistemplates","experiments","rollouts"]
      operations: [CREATE, UPDATE]
      scope: Namespaced
    - apiGroups: ["batch.volcano.sh"]
      apiVersions: ["*"]
      resources: ["jobs"]
      operations: [CREATE, UPDATE]
      scope: Namespaced
    - apiGroups: ["jobset.x-k8s.io"]
      apiVersions: ["*"]
      resources: ["jobsets"]
      operations: [CREATE, UPDATE]
      scope: Namespaced
    - apiGroups: ["keda.sh"]
      apiVersions: ["*"]
      resources: ["scaledjobs"]
      operations: [CREATE, UPDATE]
      scope: Namespaced
    - apiGroups: ["kubeflow.org"]
      apiVersions: ["*"]
      resources: ["mpijobs","notebooks","pytorchjobs","tfjobs"]
      operations: [CREATE, UPDATE]
      scope: Namespaced
    - apiGroups: ["leaderworkerset.x-k8s.io"]
      apiVersions: ["*"]
      resources: ["leaderworkersets"]
      operations: [CREATE, UPDATE]
      scope: Namespaced
    - apiGroups: ["operators.coreos.com"]
      apiVersions: ["*"]
      resources: ["clusterserviceversions"]
      operations: [CREATE, UPDATE]
      scope: Namespaced
    - apiGroups: ["ray.io"]
      apiVersions: ["*"]
      resources: ["rayclusters","rayjobs","rayservices"]
      operations: [CREATE, UPDATE]
      scope: Namespaced
    - apiGroups: ["serving.knative.dev"]
      apiVersions: ["*"]
      resources: ["configurations","revisions","services"]
      operations: [CREATE, UPDATE]
      scope: Namespaced
  namespaceSelector:
    matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: ["kube-system","plimsoll"]
  matchConditions:
    - name: new-spec
      expression: |-
        (request.operation == 'CREATE' || object.metadata.?generation != oldObject.metadata.?generation)
- name: namespaces.plimsoll.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: plimsoll
      namespace: "plimsoll"
      path: /validate
      port: 443
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [namespaces, namespaces/finalize, namespaces/status]
      operations: [CREATE, UPDATE]
      scope: Cluster
  namespaceSelector:
    matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: ["kube-system","plimsoll"]
  matchConditions:
    - name: labels-or-record
      expression: |-
        request.operation == 'CREATE' || object.metadata.?labels != oldObject.metadata.?labels ||
        ['plimsoll.dev/lowered-by', 'plimsoll.dev/lowered-at', 'plimsoll.dev/lowered-from', 'plimsoll.dev/reason'].exists(key,
          object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])
    - name: opted-in
      expression: |-
        [object, oldObject].exists(ns, ns != null && 'plimsoll.dev/enforce' in ns.metadata.?labels.orValue({}))
- name: namespaces.unmanaged.plimsoll.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: plimsoll
      namespace: "plimsoll"
      path: /validate
      port: 443
  failurePolicy: Ignore
  matchPolicy: Equivalent
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [namespaces, namespaces/finalize, namespaces/status]
      operations: [CREATE, UPDATE]
      scope: Cluster
  namespaceSelector:
    matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: ["kube-system","plimsoll"]
  matchConditions:
    - name: labels-or-record
      expression: |-
        request.operation == 'CREATE' || object.metadata.?labels != oldObject.metadata.?labels ||
        ['plimsoll.dev/lowered-by', 'plimsoll.dev/lowered-at', 'plimsoll.dev/lowered-from', 'plimsoll.dev/reason'].exists(key,
          object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])
    - name: not-opted-in
      expression: |-
        ![object, oldObject].exists(ns, ns != null && 'plimsoll.dev/enforce' in ns.metadata.?labels.orValue({}))
- name: exemptions.plimsoll.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: plimsoll
      namespace: "plimsoll"
      path: /validate
      port: 443
  failurePolicy: Ignore
  matchPolicy: Equivalent
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  rules:
    - apiGroups: ["plimsoll.dev"]
      apiVersions: [v1]
      resources: [podsecurityexemptions]
      operations: [CREATE, UPDATE]
      scope: Cluster
  matchConditions:
    - name: same-record
      expression: |-
        !['plimsoll.dev/granted-by', 'plimsoll.dev/granted-at', 'plimsoll.dev/reviewed-generation'].exists(key,
          object.metadata.?annotations[?key] != (oldObject == null ? optional.none() : oldObject.metadata.?annotations[?key]))
- name: exemptions.record.plimsoll.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: plimsoll
      namespace: "plimsoll"
      path: /validate
      port: 443
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  rules:
    - apiGroups: ["plimsoll.dev"]
      apiVersions: [v1]
      resources: [podsecurityexemptions]
      operations: [CREATE, UPDATE]
      scope: Cluster
  matchConditions:
    - name: new-record
      expression: |-
        ['plimsoll.dev/granted-by', 'plimsoll.dev/granted-at', 'plimsoll.dev/reviewed-generation'].exists(key,
          object.metadata.?annotations[?key] != (oldObject == null ? optional.none() : oldObject.metadata.?annotations[?key]))
- name: exemptions.deleted.plimsoll.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: plimsoll
      namespace: "plimsoll"
      path: /validate
      port: 443
  failurePolicy: Ignore
  matchPolicy: Equivalent
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  rules:
    - apiGroups: ["plimsoll.dev"]
      apiVersions: [v1]
      resources: [podsecurityexemptions]
      operations: [DELETE]
      scope: Cluster
- name: enter.plimsoll.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: plimsoll
      namespace: "plimsoll"
      path: /validate
      port: 443
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods/attach, pods/exec]
      operations: [CONNECT]
      scope: Namespaced
  namespaceSelector:
    matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: ["kube-system","plimsoll"]
      - key: plimsoll.dev/enforce
        operator: Exists
      - key: pod-security.kubernetes.io/enforce
        operator: NotIn
        values: [baseline, restricted]
  matchConditions:
    - name: may-not-enter-all
      expression: |-
        !authorizer.group('plimsoll.dev').resource('podsecurityexemptions').check('enter').allowed()
- name: enter.trusted.plimsoll.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: plimsoll
      namespace: "plimsoll"
      path: /validate
      port: 443
  failurePolicy: Ignore
  matchPolicy: Equivalent
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods/attach, pods/exec]
      operations: [CONNECT]
      scope: Namespaced
  namespaceSelector:
    matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: ["kube-system","plimsoll"]
      - key: plimsoll.dev/enforce
        operator: Exists
      - key: pod-security.kubernetes.io/enforce
        operator: NotIn
        values: [baseline, restricted]
  matchConditions:
    - name: may-enter-all
      expression: |-
        authorizer.group('plimsoll.dev').resource('podsecurityexemptions').check('enter').allowed()
- name: enter.floor.plimsoll.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: plimsoll
      namespace: "plimsoll"
      path: /validate
      port: 443
  failurePolicy: Ignore
  matchPolicy: Equivalent
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods/attach, pods/exec]
      operations: [CONNECT]
      scope: Namespaced
  namespaceSelector:
    matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: ["kube-system","plimsoll"]
      - key: plimsoll.dev/enforce
        operator: Exists
      - key: pod-security.kubernetes.io/enforce
        operator: In
        values: [baseline, restricted]
- name: tokens.plimsoll.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: plimsoll
      namespace: "plimsoll"
      path: /validate
      port: 443
  failurePolicy: Ignore
  matchPolicy: Equivalent
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [serviceaccounts/token]
      operations: [CREATE]
      scope: Namespaced
  namespaceSelector:
    matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: ["kube-system","plimsoll"]
  matchConditions:
    - name: kubelet
      expression: |-
        request.userInfo.?username.orValue('').startsWith('system:node:') && 'system:nodes' in request.userInfo.?groups.orValue([])
---
# Source: plimsoll/templates/standby.yaml
# Judges the new pods that plimsoll did not mark, which is all of them while it is down.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: plimsoll-standby
  labels:
    app.kubernetes.io/instance: plimsoll
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: plimsoll
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: plimsoll-0.1.0
spec:
  failurePolicy: Fail
  paramKind:
    apiVersion: plimsoll.dev/v1
    kind: StandbyTable
  matchConstraints:
    matchPolicy: Equivalent
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","plimsoll"]
        - key: plimsoll.dev/enforce
          operator: Exists
    objectSelector: {}
  matchConditions:
    - name: unmarked
      expression: |-
        !(dyn(object.metadata).?selfLink.orValue('') == 'plimsoll.dev/marked')
  variables:
    - name: settings
      expression: |-
        {
          "enforce": dyn("privileged"),
          "version": dyn("latest"),
          "namespaces": dyn([]),
          "usernames": dyn([]),
          "runtimeClasses": dyn([]),
          "registries": dyn(""),
          "manageAll": dyn(false)
        }
    - expression: dyn(namespaceObject.metadata).?labels.orValue({})
      name: namespaceLabels
    - expression: |-
        'plimsoll.dev/enforce' in dyn(variables).namespaceLabels ? dyn(variables).namespaceLabels['plimsoll.dev/enforce'] :
        !('pod-security.kubernetes.io/enforce' in dyn(variables).namespaceLabels) ? dyn(variables).settings.enforce :
        !dyn(variables).settings.manageAll ? 'privileged' :
        dyn(variables).namespaceLabels['pod-security.kubernetes.io/enforce'] == 'hardened' ? 'restricted' : dyn(variables).namespaceLabels['pod-security.kubernetes.io/enforce']
      name: level
    - expression: dyn(variables).level != 'baseline'
      name: isRestricted
    - expression: string(dyn(variables).settings.registries)
      name: registries
    - expression: |-
        dyn(variables).level != 'hardened' ? [] :
        dyn(variables).settings.?hardenedControls.orValue(["readOnlyRootFilesystem", "rootGroup", "defaultAccountToken", "controlPlaneNodes"]) + (dyn(variables).registries == '' ? [] : ['imageRegistries'])
      name: hardenedControls
    - expression: int(params.spec.release)
      name: release
    - expression: |-
        [dyn(variables).namespaceLabels[?'plimsoll.dev/enforce-version'].or(dyn(variables).namespaceLabels[?'pod-security.kubernetes.io/enforce-version']).orValue(dyn(variables).settings.version)]
        .map(v, v.matches('^v1[.](0|[1-9][0-9]{0,8})$') ? string(v) : 'latest')[0]
      name: versionLabel
    - expression: 'dyn(variables).versionLabel != ''latest'' && int(dyn(variables).versionLabel.substring(3))
        < dyn(variables).release ? int(dyn(variables).versionLabel.substring(3)) : dyn(variables).release'
      name: version
    - expression: dyn(object.spec)
      name: spec
    - expression: dyn(variables).spec.?ephemeralContainers.orValue([])
      name: debugContainers
    - expression: dyn(variables).spec.?initContainers.orValue([]) + dyn(variables).spec.containers
      name: ownContainers
    - expression: dyn(variables).ownContainers + dyn(variables).debugContainers
      name: containers
    - expression: '[dyn(variables).spec] + dyn(variables).containers'
      name: contexts
    - expression: dyn(variables).spec.?volumes.orValue([])
      name: volumes
    - expression: dyn(object.metadata).?annotations.orValue({})
      name: annotations
    - expression: dyn(object.metadata).?labels.orValue({})
      name: podLabels
    - expression: dyn(variables).spec.?os.?name.orValue('') == 'windows'
      name: isWindows
    - expression: |-
        size(dyn(variables).containers) > 3000 ||
        size(dyn(variables).volumes) + size(dyn(variables).annotations) + size(dyn(variables).podLabels) +
        size(dyn(variables).spec.?securityContext.?sysctls.orValue([])) + size(dyn(variables).spec.?tolerations.orValue([])) +
        dyn(variables).containers.map(c, 1 + size(c.?ports.orValue([])) + size(c.?volumeMounts.orValue([])) +
          size(c.?env.orValue([])) + size(c.?envFrom.orValue([])) +
          size(c.?volumeDevices.orValue([])) + size(c.?securityContext.?capabilities.?add.orValue([]))).sum() > 3000
      name: isTooLarge
    - expression: |-
        dyn(variables).contexts.map(it, !(it.?securityContext.?appArmorProfile.?type.orValue('RuntimeDefault') in ['RuntimeDefault', 'Localhost']),
          {'control': dyn('appArmorProfile'), 'of': dyn(it), 'values': dyn([it.?securityContext.?appArmorProfile.?type.orValue('RuntimeDefault')]), 'reach': dyn(has(it.containers) ? dyn(variables).containers.filter(c, !c.?securityContext.?appArmorProfile.hasValue()) : [it])}) +
        dyn(variables).annotations.map(it, it.startsWith('container.apparmor.security.beta.kubernetes.io/') && !(object.metadata.annotations[it] in ['', 'runtime/default']) && !object.metadata.annotations[it].startsWith('localhost/'),
          {'control': dyn('appArmorProfile'), 'of': dyn(it), 'values': dyn([object.metadata.annotations[it] == 'unconfined' ? 'Unconfined' : object.metadata.annotations[it]]), 'reach': dyn(dyn(variables).containers.filter(c, !it.startsWith('container.apparmor.security.beta.kubernetes.io/') || it == 'container.apparmor.security.beta.kubernetes.io/' + c.name))}) +
        (!(dyn(variables).isRestricted && dyn(variables).version >= 22) ?
          dyn(variables).containers.map(it, it.?securityContext.?capabilities.?add.orValue([]).exists(v, !(v in ['AUDIT_WRITE', 'CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'FSETID', 'KILL', 'MKNOD', 'NET_BIND_SERVICE', 'SETFCAP', 'SETGID', 'SETPCAP', 'SETUID', 'SYS_CHROOT'])),
          {'control': dyn('capabilities'), 'of': dyn(it), 'values': dyn(it.?securityContext.?capabilities.?add.orValue([]).map(v, !(v in ['AUDIT_WRITE', 'CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'FSETID', 'KILL', 'MKNOD', 'NET_BIND_SERVICE', 'SETFCAP', 'SETGID', 'SETPCAP', 'SETUID', 'SYS_CHROOT']), v)), 'reach': dyn([it])}) : []) +
        [dyn(variables).spec].map(it, ['hostNetwork', 'hostPID', 'hostIPC'].exists(v, v in it && it[v]),
          {'control': dyn('hostNamespaces'), 'of': dyn(it), 'values': dyn(['hostNetwork', 'hostPID', 'hostIPC'].map(v, v in it && it[v], v)), 'reach': dyn(dyn(variables).containers)}) +
        (!(dyn(variables).isRestricted) ?
          dyn(variables).volumes.map(it, has(it.hostPath),
          {'control': dyn('hostPathVolumes'), 'of': dyn(it), 'values': dyn([it.hostPath.path]), 'reach': dyn(dyn(variables).containers.filter(c, (c.?volumeMounts.orValue([]) + c.?volumeDevices.orValue([])).exists(m, m.name == it.name)))}) : []) +
        dyn(variables).containers.map(it, it.?ports.orValue([]).exists(v, v.?hostPort.orValue(0) != 0),
          {'control': dyn('hostPorts'), 'of': dyn(it), 'values': dyn(it.?ports.orValue([]).map(v, v.?hostPort.orValue(0) != 0, v.hostPort)), 'reach': dyn([it])}) +
        (dyn(variables).version >= 34 ?
          dyn(variables).containers.map(it, [it.?livenessProbe.?httpGet.?host.orValue(''), it.?livenessProbe.?tcpSocket.?host.orValue(''), it.?readinessProbe.?httpGet.?host.orValue(''), it.?readinessProbe.?tcpSocket.?host.orValue(''), it.?startupProbe.?httpGet.?host.orValue(''), it.?startupProbe.?tcpSocket.?host.orValue(''), it.?lifecycle.?postStart.?httpGet.?host.orValue(''), it.?lifecycle.?postStart.?tcpSocket.?host.orValue(''), it.?lifecycle.?preStop.?httpGet.?host.orValue(''), it.?lifecycle.?preStop.?tcpSocket.?host.orValue('')].exists(v, v != ''),
          {'control': dyn('hostProbesAndHostLifecycle'), 'of': dyn(it), 'values': dyn([it.?livenessProbe.?httpGet.?host.orValue(''), it.?livenessProbe.?tcpSocket.?host.orValue(''), it.?readinessProbe.?httpGet.?host.orValue(''), it.?readinessProbe.?tcpSocket.?host.orValue(''), it.?startupProbe.?httpGet.?host.orValue(''), it.?startupProbe.?tcpSocket.?host.orValue(''), it.?lifecycle.?postStart.?httpGet.?host.orValue(''), it.?lifecycle.?postStart.?tcpSocket.?host.orValue(''), it.?lifecycle.?preStop.?httpGet.?host.orValue(''), it.?lifecycle.?preStop.?tcpSocket.?host.orValue('')].map(v, v != '', v)), 'reach': dyn([it])}) : []) +
        dyn(variables).containers.map(it, it.?securityContext.?privileged.orValue(false),
          {'control': dyn('privileged'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn([it])}) +
        (!(dyn(variables).isRestricted && dyn(variables).version >= 35) && !(dyn(variables).version >= 35 && !dyn(variables).spec.?hostUsers.orValue(true)) ?
          dyn(variables).containers.map(it, it.?securityContext.?procMount.orValue('Default') != 'Default',
          {'control': dyn('procMount'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn([it])}) : []) +
        dyn(variables).contexts.map(it, it.?securityContext.?seLinuxOptions.orValue({}).exists(v, v in ['user', 'role'] || (v == 'type' && !(it.securityContext.seLinuxOptions.type in ['', 'container_t', 'container_init_t', 'container_kvm_t']) && !(it.securityContext.seLinuxOptions.type == 'container_engine_t' && dyn(variables).version >= 31))),
          {'control': dyn('seLinuxOptions'), 'of': dyn(it), 'values': dyn(it.?securityContext.?seLinuxOptions.orValue({}).map(v, v in ['user', 'role'] || (v == 'type' && !(it.securityContext.seLinuxOptions.type in ['', 'container_t', 'container_init_t', 'container_kvm_t']) && !(it.securityContext.seLinuxOptions.type == 'container_engine_t' && dyn(variables).version >= 31)), v == 'type' ? it.securityContext.seLinuxOptions.type : v)), 'reach': dyn(has(it.containers) ? dyn(variables).containers : [it])}) +
        (!(dyn(variables).isRestricted && dyn(variables).version >= 19) && !(dyn(variables).version >= 19) ?
          dyn(variables).annotations.map(it, (it == 'seccomp.security.alpha.kubernetes.io/pod' || (it.startsWith('container.seccomp.security.alpha.kubernetes.io/') && dyn(variables).containers.exists(c, it == 'container.seccomp.security.alpha.kubernetes.io/' + c.name))) && !(object.metadata.annotations[it] in ['runtime/default', 'docker/default']) && !object.metadata.annotations[it].startsWith('localhost/'),
          {'control': dyn('seccompProfile'), 'of': dyn(it), 'values': dyn([object.metadata.annotations[it] == 'unconfined' ? 'Unconfined' : object.metadata.annotations[it]]), 'reach': dyn(dyn(variables).containers.filter(c, !it.startsWith('container.seccomp.security.alpha.kubernetes.io/') || it == 'container.seccomp.security.alpha.kubernetes.io/' + c.name))}) : []) +
        (!(dyn(variables).isRestricted && dyn(variables).version >= 19) && !(dyn(variables).version < 19) ?
          dyn(variables).contexts.map(it, !(it.?securityContext.?seccompProfile.?type.orValue('RuntimeDefault') in ['RuntimeDefault', 'Localhost']),
          {'control': dyn('seccompProfile'), 'of': dyn(it), 'values': dyn([it.?securityContext.?seccompProfile.?type.orValue('RuntimeDefault')]), 'reach': dyn(has(it.containers) ? dyn(variables).containers.filter(c, !c.?securityContext.?seccompProfile.hasValue()) : [it])}) : []) +
        [dyn(variables).spec].map(it, it.?securityContext.?sysctls.orValue([]).exists(v, {'kernel.shm_rmid_forced': 0, 'net.ipv4.ip_local_port_range': 0, 'net.ipv4.tcp_syncookies': 0, 'net.ipv4.ping_group_range': 0, 'net.ipv4.ip_unprivileged_port_start': 0, 'net.ipv4.ip_local_reserved_ports': 27, 'net.ipv4.tcp_keepalive_time': 29, 'net.ipv4.tcp_fin_timeout': 29, 'net.ipv4.tcp_keepalive_intvl': 29, 'net.ipv4.tcp_keepalive_probes': 29, 'net.ipv4.tcp_rmem': 32, 'net.ipv4.tcp_wmem': 32, 'net.ipv4.tcp_slow_start_after_idle': 37, 'net.ipv4.tcp_notsent_lowat': 37}[?v.name].orValue(1000) > dyn(variables).version),
          {'control': dyn('sysctls'), 'of': dyn(it), 'values': dyn(it.?securityContext.?sysctls.orValue([]).map(v, {'kernel.shm_rmid_forced': 0, 'net.ipv4.ip_local_port_range': 0, 'net.ipv4.tcp_syncookies': 0, 'net.ipv4.ping_group_range': 0, 'net.ipv4.ip_unprivileged_port_start': 0, 'net.ipv4.ip_local_reserved_ports': 27, 'net.ipv4.tcp_keepalive_time': 29, 'net.ipv4.tcp_fin_timeout': 29, 'net.ipv4.tcp_keepalive_intvl': 29, 'net.ipv4.tcp_keepalive_probes': 29, 'net.ipv4.tcp_rmem': 32, 'net.ipv4.tcp_wmem': 32, 'net.ipv4.tcp_slow_start_after_idle': 37, 'net.ipv4.tcp_notsent_lowat': 37}[?v.name].orValue(1000) > dyn(variables).version, v.name)), 'reach': dyn(dyn(variables).containers)}) +
        dyn(variables).contexts.map(it, it.?securityContext.?windowsOptions.?hostProcess.orValue(false),
          {'control': dyn('windowsHostProcess'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn(has(it.containers) ? dyn(variables).containers : [it])}) +
        (dyn(variables).isRestricted && dyn(variables).version >= 8 && !(dyn(variables).version >= 25 && dyn(variables).isWindows) ?
          dyn(variables).containers.map(it, it.?securityContext.?allowPrivilegeEscalation.orValue(true),
          {'control': dyn('allowPrivilegeEscalation'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn([it])}) : []) +
        (dyn(variables).isRestricted && dyn(variables).version >= 22 && !(dyn(variables).version >= 25 && dyn(variables).isWindows) ?
          dyn(variables).containers.map(it, !('ALL' in it.?securityContext.?capabilities.?drop.orValue([])),
          {'control': dyn('dropCapabilities'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn([it])}) : []) +
        (dyn(variables).isRestricted && dyn(variables).version >= 22 && !(dyn(variables).version >= 25 && dyn(variables).isWindows) ?
          dyn(variables).containers.map(it, it.?securityContext.?capabilities.?add.orValue([]).exists(v, !(v in ['NET_BIND_SERVICE'])),
          {'control': dyn('capabilities'), 'of': dyn(it), 'values': dyn(it.?securityContext.?capabilities.?add.orValue([]).map(v, !(v in ['NET_BIND_SERVICE']), v)), 'reach': dyn([it])}) : []) +
        (dyn(variables).isRestricted && dyn(variables).version >= 35 ?
          dyn(variables).containers.map(it, it.?securityContext.?procMount.orValue('Default') != 'Default',
          {'control': dyn('procMount'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn([it])}) : []) +
        (dyn(variables).isRestricted ?
          dyn(variables).volumes.map(it, has(it.hostPath),
          {'control': dyn('hostPathVolumes'), 'of': dyn(it), 'values': dyn([it.hostPath.path]), 'reach': dyn(dyn(variables).containers.filter(c, (c.?volumeMounts.orValue([]) + c.?volumeDevices.orValue([])).exists(m, m.name == it.name)))}) : []) +
        (dyn(variables).isRestricted ?
          dyn(variables).volumes.map(it, it.exists(v, !(v in ['name', 'hostPath', 'configMap', 'csi', 'downwardAPI', 'emptyDir', 'ephemeral', 'persistentVolumeClaim', 'projected', 'secret']) && !(v == 'image' && dyn(variables).release >= 33)),
          {'control': dyn('restrictedVolumes'), 'of': dyn(it), 'values': dyn(it.map(v, !(v in ['name', 'hostPath', 'configMap', 'csi', 'downwardAPI', 'emptyDir', 'ephemeral', 'persistentVolumeClaim', 'projected', 'secret']) && !(v == 'image' && dyn(variables).release >= 33), v in ['gcePersistentDisk', 'awsElasticBlockStore', 'gitRepo', 'nfs', 'iscsi', 'glusterfs', 'rbd', 'flexVolume', 'cinder', 'cephfs', 'flocker', 'fc', 'azureFile', 'vsphereVolume', 'quobyte', 'azureDisk', 'photonPersistentDisk', 'portworxVolume', 'scaleIO', 'storageos', 'unknown'] ? v : 'unknown')), 'reach': dyn(dyn(variables).containers.filter(c, (c.?volumeMounts.orValue([]) + c.?volumeDevices.orValue([])).exists(m, m.name == it.name)))}) : []) +
        (dyn(variables).isRestricted && !(dyn(variables).version >= 35 && !dyn(variables).spec.?hostUsers.orValue(true)) ?
          dyn(variables).contexts.map(it, !it.?securityContext.?runAsNonRoot.orValue(has(it.containers) || dyn(variables).spec.?securityContext.?runAsNonRoot.hasValue()),
          {'control': dyn('runAsNonRoot'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn(has(it.containers) ? dyn(variables).containers.filter(c, !c.?securityContext.?runAsNonRoot.hasValue()) : [it])}) : []) +
        (dyn(variables).isRestricted && dyn(variables).version >= 23 && !(dyn(variables).version >= 35 && !dyn(variables).spec.?hostUsers.orValue(true)) ?
          dyn(variables).contexts.map(it, it.?securityContext.?runAsUser.orValue(1) == 0,
          {'control': dyn('runAsUser'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn(has(it.containers) ? dyn(variables).containers.filter(c, !c.?securityContext.?runAsUser.hasValue()) : [it])}) : []) +
        (dyn(variables).isRestricted && dyn(variables).version >= 19 && !(dyn(variables).version >= 25 && dyn(variables).isWindows) ?
          dyn(variables).contexts.map(it, !(it.?securityContext.?seccompProfile.?type.orValue('RuntimeDefault') in ['RuntimeDefault', 'Localhost']),
          {'control': dyn('seccompProfile'), 'of': dyn(it), 'values': dyn([it.?securityContext.?seccompProfile.?type.orValue('RuntimeDefault')]), 'reach': dyn(has(it.containers) ? dyn(variables).containers.filter(c, !c.?securityContext.?seccompProfile.hasValue()) : [it])}) : []) +
        (dyn(variables).isRestricted && dyn(variables).version >= 19 && !(dyn(variables).version >= 25 && dyn(variables).isWindows) ?
          dyn(variables).containers.map(it, !it.?securityContext.?seccompProfile.hasValue() && !dyn(variables).spec.?securityContext.?seccompProfile.hasValue(),
          {'control': dyn('seccompProfile'), 'of': dyn(it), 'values': dyn(['unset']), 'reach': dyn([it])}) : []) +
        ('readOnlyRootFilesystem' in dyn(variables).hardenedControls && !(dyn(variables).isWindows) ?
          dyn(variables).ownContainers.map(it, !it.?securityContext.?readOnlyRootFilesystem.orValue(false),
          {'control': dyn('readOnlyRootFilesystem'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn([it])}) : []) +
        ('rootGroup' in dyn(variables).hardenedControls && !(dyn(variables).isWindows || !dyn(variables).spec.?hostUsers.orValue(true)) ?
          dyn(variables).ownContainers.map(it, it.?securityContext.?runAsGroup.orValue(dyn(variables).spec.?securityContext.?runAsGroup.hasValue() ? 1 : 0) == 0,
          {'control': dyn('rootGroup'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn([it])}) : []) +
        ('rootGroup' in dyn(variables).hardenedControls && !(dyn(variables).isWindows || !dyn(variables).spec.?hostUsers.orValue(true)) ?
          [dyn(variables).spec].map(it, it.?securityContext.?runAsGroup.orValue(1) == 0 && size(dyn(variables).ownContainers.filter(c, !c.?securityContext.?runAsGroup.hasValue())) > 0,
          {'control': dyn('rootGroup'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn(dyn(variables).ownContainers.filter(c, !c.?securityContext.?runAsGroup.hasValue()))}) : []) +
        ('rootGroup' in dyn(variables).hardenedControls && !(dyn(variables).isWindows || !dyn(variables).spec.?hostUsers.orValue(true)) ?
          [dyn(variables).spec].map(it, it.?securityContext.?fsGroup.orValue(1) == 0 || 0 in it.?securityContext.?supplementalGroups.orValue([]),
          {'control': dyn('rootGroup'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn(dyn(variables).ownContainers)}) : []) +
        ('defaultAccountToken' in dyn(variables).hardenedControls ?
          [dyn(variables).spec].map(it, it.?serviceAccountName.orValue('') in ['', 'default'] && it.?automountServiceAccountToken.orValue(true),
          {'control': dyn('defaultAccountToken'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn(dyn(variables).ownContainers)}) : []) +
        ('controlPlaneNodes' in dyn(variables).hardenedControls ?
          [dyn(variables).spec].map(it, (request.operation == 'CREATE' && it.?nodeName.orValue('') != '') || size(it.?tolerations.orValue([]).filter(t, t.?key.orValue('') in ['', 'node-role.kubernetes.io/control-plane'] && t.?effect.orValue('') in ['', 'NoSchedule'] && (t.?operator.orValue('') == 'Exists' || t.?value.orValue('') == ''))) > 0,
          {'control': dyn('controlPlaneNodes'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn(dyn(variables).ownContainers)}) : []) +
        ('secretsInEnv' in dyn(variables).hardenedControls ?
          dyn(variables).containers.map(it, it.?env.orValue([]).exists(v, v.?valueFrom.?secretKeyRef.hasValue()) || it.?envFrom.orValue([]).exists(v, has(v.secretRef)),
          {'control': dyn('secretsInEnv'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn([it])}) : []) +
        ('imageRegistries' in dyn(variables).hardenedControls ?
          dyn(variables).containers.map(it, !it.?image.orValue('').matches(dyn(variables).registries),
          {'control': dyn('imageRegistries'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn([it])}) : [])
      name: allFindings
    - expression: |-
        request.operation == 'CREATE' ||
        ['containers', 'initContainers', 'ephemeralContainers'].exists(list,
          dyn(object.spec)[?list].orValue([]).map(c, c.image) != dyn(oldObject.spec)[?list].orValue([]).map(c, c.image)) ?
        dyn(variables).allFindings : dyn(variables).allFindings.filter(f, f.control == 'controlPlaneNodes')
      name: findings
    - expression: |-
        (params.spec.?byNamespace[?request.namespace].orValue([]) + params.spec.?bySelector.orValue([]) +
        params.spec.?byNamespace[?'v2/' + request.namespace].orValue([]) + params.spec.?byNamespace[?'v2/'].orValue([])).map(i, params.spec.exemptions[i])
      name: candidates
    - expression: |-
        dyn(variables).candidates.filter(x,
          (!has(x.serviceAccounts) || dyn(variables).spec.?serviceAccountName.orValue('default') in x.serviceAccounts) &&
          x.?podSelector.orValue([]).all(t, t.wanted == (t.key in dyn(variables).podLabels && (!has(t.values) || dyn(variables).podLabels[t.key] in t.values))) &&
          x.?namespaceSelector.orValue([]).all(t, t.wanted == (t.key in dyn(variables).namespaceLabels && (!has(t.values) || dyn(variables).namespaceLabels[t.key] in t.values))) &&
          (!has(x.runtimeClasses) || dyn(variables).spec.?runtimeClassName.orValue('') in x.runtimeClasses) &&
          (!has(x.userNamespace) || !dyn(variables).spec.?hostUsers.orValue(true)) &&
          (!has(x.users) || request.userInfo.?username.orValue('') in x.users ||
            x.groups.exists(group, group in request.userInfo.?groups.orValue([]))) &&
          (!has(x.expires) || (request.operation == 'CREATE' && string(dyn(object.metadata).creationTimestamp) < x.expires)))
      name: exemptions
    - expression: dyn(variables).containers.map(c, c.name)
      name: containerNames
    - expression: dyn(variables).volumes.map(v, v.name)
      name: volumeNames
    - expression: dyn(variables).volumes.map(v, !v.exists(key, key in ["configMap", "secret",
        "projected", "downwardAPI", "image"]), v.name)
      name: writableVolumes
    - expression: |-
        dyn(variables).volumes.map(v,
          has(v.hostPath) ? 'hostPath*' + v.hostPath.path + (v.hostPath.path.endsWith('/') ? '' : '/') :
          has(v.configMap) ? 'configMap*' + v.configMap.?name.orValue('') :
          has(v.secret) ? 'secret*' + v.secret.?secretName.orValue('') :
          size(v.?projected.?sources.orValue([])) in [1, 2, 3, 4] && v.projected.sources.all(s, size(s) == 1 && (
            has(s.serviceAccountToken) ? s.serviceAccountToken.path == 'token' && !has(s.serviceAccountToken.audience) :
            size(s.?configMap.?items.orValue([])) == 1 ? s.configMap.items.all(i, i.key == i.path &&
              s.configMap.?name.orValue('') + '/' + i.key in ['kube-root-ca.crt/ca.crt', 'openshift-service-ca.crt/service-ca.crt']) :
            size(s.?downwardAPI.?items.orValue([])) == 1 && s.downwardAPI.items.all(i,
              i.path == 'namespace' && i.?fieldRef.?fieldPath.orValue('') == 'metadata.namespace'))) ? 'projected*token' :
          v.map(key, key != 'name', string(key)).join() + '*')
      name: sources
    - expression: |-
        dyn(variables).containers.map(c, {
          'name': dyn(c.name),
          'image': dyn(c.?image.orValue('')),
          'sizes': dyn([size(c.?command.orValue([])), size(c.?args.orValue([]))]),
          'words': dyn(c.?command.orValue([]) + c.?args.orValue([])),
          'env': dyn(c.?env.orValue([])),
          'attached': dyn(c.?envFrom.orValue([]).map(s, 'envFrom*' + s.?configMapRef.or(s.?secretRef).?name.orValue('')) +
            (c.?volumeMounts.orValue([]) + c.?volumeDevices.orValue([])).map(m, [
              string(m.?mountPath.or(m.?devicePath).orValue('')), string(m.?subPathExpr.or(m.?subPath).orValue('')),
              string(dyn(variables).sources[dyn(variables).volumeNames.indexOf(string(m.name))])
            ]).map(m, m != ['/var/run/secrets/kubernetes.io/serviceaccount', '', 'projected*token'],
              (m[0] + m[1]).contains('*') ? '' : m[0] + (m[0].endsWith('/') ? '*' : '/*') + m[1] + '*' + m[2])),
          'exec': dyn([c.?livenessProbe, c.?readinessProbe, c.?startupProbe, c.?lifecycle.?postStart, c.?lifecycle.?preStop]
            .map(h, h.?exec.hasValue(), h.?exec.?command.orValue([]))),
          'workingDir': dyn(c.?workingDir.orValue('')),
          'volumes': dyn((c.?volumeMounts.orValue([]) + c.?volumeDevices.orValue([])).map(m, m.name in dyn(variables).writableVolumes, m.name)),
          'writes': dyn((c.?volumeMounts.orValue([]) + c.?volumeDevices.orValue([])).map(m, !m.?readOnly.orValue(false), m.name))
        })
      name: programs
    - expression: |-
        dyn(variables).exemptions.map(x, {'allow': dyn(x.allow), 'pinned': dyn(
          !has(x.pins) ? dyn(variables).containerNames : dyn(variables).programs.map(c, x.pins.exists(p,
            (!has(p.container) || p.container == c.name) && p.sizes == c.sizes && p.workingDir == c.workingDir && c.image.matches(p.image) &&
            p.exact.all(i, c.words[i] == p.words[i]) && p.globs.all(i, c.words[i].matches(p.words[i])) &&
            c.env.all(v, v.name in p.env || (!has(v.valueFrom) && v.name + '=' + v.?value.orValue('') in p.env)) &&
            c.attached.all(text, text in p.attached || p.starts.exists(start, text.startsWith(start))) &&
            c.exec.all(command, command in p.exec)), c.name))})
      name: pinned
    - expression: |-
        dyn(variables).pinned.map(x, {'allow': dyn(x.allow), 'pinned': dyn(x.pinned), 'cleared': dyn(
          size(x.pinned) == size(dyn(variables).containers) ? x.pinned :
          dyn(variables).spec.?shareProcessNamespace.orValue(false) ? dyn([]) :
          dyn([dyn(variables).programs.map(c, c.name in x.pinned && dyn(variables).programs.all(other,
            other.name in x.pinned || !other.writes.exists(volume, volume in c.volumes)), c.name)].map(safe,
            safe.filter(name, dyn(variables).debugContainers.all(d, d.?targetContainerName.orValue('') != name || d.name in safe)))[0]))})
      name: cleared
    - expression: |-
        dyn(variables).cleared.map(x, x.allow.map(e, {'entry': dyn(e), 'cleared': dyn(x.cleared), 'named': dyn(
          dyn(variables).containers.map(c, c.name in x.pinned && (!has(e.containers) || c.name in e.containers) &&
            (!has(e.images) || c.?image.orValue('').matches(e.images)), c.name))}))
      name: grants
    - expression: |-
        dyn(variables).findings.filter(f, !f.values.map(v, f.control != 'hostPathVolumes' ? v : dyn(
          size(v) > 512 || v.matches(r'(^|[/\\])[. ]*[.][.][. ]*([/\\]|$)') ? '' :
          dyn(variables).isWindows || v.matches(r'^(\\|[a-zA-Z]:)') ? [v.replace('\\', '/').lowerAscii()].map(p,
            (dyn(variables).isWindows ? 'windows' : 'drive') + (p.startsWith('//') ? '2/' : p.startsWith('/') ? '1/' : '0/') + p.split('/').map(step, step != '' && step != '.', string(step) + '/').join())[0] :
          [v].map(p, (p.startsWith('/') ? 'posix1/' : 'posix0/') + p.split('/').map(step, step != '' && step != '.', string(step) + '/').join())[0]
        )).all(v, dyn(variables).grants.exists(grants, grants.exists(g, g.entry.control == f.control &&
          (!has(g.entry.values) || v in g.entry.values || (has(g.entry.readOnly) && g.entry.values.exists(above,
            v.startsWith(above) && !(above in ["posix1/proc/", "windows1/proc/"] && v.matches('(?i)^[^/]*/proc/([0-9]+|self|thread-self)/'))))) &&
          (!has(g.entry.ports) || g.entry.ports.exists(range, range[0] <= v && v <= range[1])) &&
          (!has(g.entry.readOnly) || f.reach.all(c, c.?volumeMounts.orValue([]).all(m, m.name != f.of.name || m.?readOnly.orValue(false)))) &&
          (f.of in dyn(variables).debugContainers ? has(g.entry.ephemeral) : !has(g.entry.ephemeralOnly)) &&
          f.reach.all(c, c.name in g.named && c.name in g.cleared) &&
          (f.of in dyn(variables).debugContainers || dyn(variables).ownContainers.exists(c, c.name in g.named))))))
      name: open
    - expression: |-
        dyn(variables).level == 'privileged' ||
        request.namespace in dyn(variables).settings.namespaces ||
        request.userInfo.?username.orValue('') in dyn(variables).settings.usernames ||
        dyn(variables).spec.?runtimeClassName.orValue('') in dyn(variables).settings.runtimeClasses ||
        (dyn(variables).isTooLarge ? false : size(dyn(variables).open) == 0)
      name: isAllowed
  validations:
    - expression: dyn(variables).isAllowed == true
      message: violates PodSecurity; plimsoll did not answer for this pod, so no patch
        was applied and only its standby policy was asked
      messageExpression: |-
        dyn(variables).isAllowed ? '' :
        (dyn(variables).isTooLarge ? 'has over 3000 containers, volumes, mounts, ports, labels and the like, too many to check against' : 'violates') +
        ' PodSecurity "' + (dyn(variables).level in ['baseline', 'hardened'] ? string(dyn(variables).level) : 'restricted') + ':' + dyn(variables).versionLabel + '"' +
        (dyn(variables).isTooLarge ? '' : ': ' + ["appArmorProfile","capabilities","hostNamespaces","hostPathVolumes","hostPorts","hostProbesAndHostLifecycle","privileged","procMount","seLinuxOptions","seccompProfile","sysctls","windowsHostProcess","allowPrivilegeEscalation","dropCapabilities","restrictedVolumes","runAsNonRoot","runAsUser","readOnlyRootFilesystem","rootGroup","defaultAccountToken","controlPlaneNodes","secretsInEnv","imageRegistries"].filter(name, dyn(variables).open.exists(f, f.control == name)).join(', ')) +
        '; plimsoll did not answer for this pod, so no patch was applied and only its standby policy was asked'
      reason: Forbidden
---
# Source: plimsoll/templates/standby.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: plimsoll-standby
  labels:
    app.kubernetes.io/instance: plimsoll
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: plimsoll
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: plimsoll-0.1.0
spec:
  policyName: plimsoll-standby
  validationActions: [Deny]
  paramRef:
    name: plimsoll
    parameterNotFoundAction: Deny
