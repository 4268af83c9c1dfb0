# The chart's default render. Do not edit: run `make deploy`.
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
# Source: plimsoll/templates/crd.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/instance: plimsoll
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: plimsoll
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: plimsoll-0.1.0
  name: podsecurityexemptions.plimsoll.dev
spec:
  group: plimsoll.dev
  names:
    kind: PodSecurityExemption
    listKind: PodSecurityExemptionList
    plural: podsecurityexemptions
    shortNames:
    - psx
    singular: podsecurityexemption
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.namespaces
      name: Namespaces
      type: string
    - jsonPath: .status.controls
      name: Controls
      type: string
    - jsonPath: .spec.owner
      name: Owner
      type: string
    - jsonPath: .spec.expires
      name: Expires
      type: string
    - jsonPath: .status.uses
      name: Uses
      type: integer
    - jsonPath: .status.lastUsed
      name: Last Used
      type: date
    - jsonPath: .status.conditions[?(@.type=="Active")].status
      name: Active
      type: string
    - jsonPath: .status.conditions[?(@.type=="Shadowed")].status
      name: Shadowed
      priority: 1
      type: string
    - jsonPath: .spec.reason
      name: Reason
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: Excuses single Pod Security findings of some pods, for a reason
          and a time.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              allow:
                description: What is excused. Anything else is denied as before.
                items:
                  properties:
                    containers:
                      description: Container names. A pod-level finding must reach
                        no other container.
                      items:
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      minItems: 1
                      type: array
                    control:
                      description: The control; `plimsoll explain` describes each.
                      enum:
                      - appArmorProfile
                      - capabilities
                      - hostNamespaces
                      - hostPathVolumes
                      - hostPorts
                      - hostProbesAndHostLifecycle
                      - privileged
                      - procMount
                      - seLinuxOptions
                      - seccompProfile
                      - sysctls
                      - windowsHostProcess
                      - allowPrivilegeEscalation
                      - dropCapabilities
                      - restrictedVolumes
                      - runAsNonRoot
                      - runAsUser
                      - windowsAdministrator
                      - linuxFieldsOnWindows
                      - windowsFieldsOnLinux
                      - osUnpinned
                      - windowsUnsupported
                      - windowsSecretExposure
                      - volumeUnreadable
                      type: string
                    ephemeral:
                      description: Also excuses the fields of ephemeral (debug) containers.
                      type: boolean
                    images:
                      description: Repositories, exact references or `*` globs; never
                        prefixes.
                      items:
                        pattern: ^[^\s?/:@][^\s?/]*(/[^\s?/]+)*$
                        type: string
                      minItems: 1
                      type: array
                    readOnly:
                      description: For hostPathVolumes, demands read-only mounts,
                        and allows all below each path.
                      type: boolean
                    values:
                      description: The ports, paths, capabilities or other values.
                        Left out, all.
                      items:
                        maxLength: 256
                        minLength: 1
                        pattern: ^[^*]*$
                        type: string
                      maxItems: 64
                      minItems: 1
                      type: array
                  required:
                  - control
                  type: object
                  x-kubernetes-validations:
                  - message: readOnly is only for hostPathVolumes
                    rule: '!has(self.readOnly) || !self.readOnly || self.control ==
                      ''hostPathVolumes'''
                  - message: this control takes no values
                    rule: '!has(self.values) || self.control in [''appArmorProfile'',
                      ''capabilities'', ''hostNamespaces'', ''hostPathVolumes'', ''hostPorts'',
                      ''hostProbesAndHostLifecycle'', ''seLinuxOptions'', ''seccompProfile'',
                      ''sysctls'', ''restrictedVolumes'']'
                  - message: a hostNamespaces value is one of hostNetwork, hostPID,
                      hostIPC
                    rule: self.control != 'hostNamespaces' || !has(self.values) ||
                      self.values.all(v, v in ['hostNetwork', 'hostPID', 'hostIPC'])
                  - message: an appArmorProfile value is one of Unconfined, RuntimeDefault,
                      Localhost
                    rule: self.control != 'appArmorProfile' || !has(self.values) ||
                      self.values.all(v, v in ['Unconfined', 'RuntimeDefault', 'Localhost'])
                  - message: a seccompProfile value is one of Unconfined, unset, RuntimeDefault,
                      Localhost
                    rule: self.control != 'seccompProfile' || !has(self.values) ||
                      self.values.all(v, v in ['Unconfined', 'unset', 'RuntimeDefault',
                      'Localhost'])
                  - message: a restrictedVolumes value is a volume type such as nfs;
                      for hostPath use hostPathVolumes
                    rule: self.control != 'restrictedVolumes' || !has(self.values)
                      || self.values.all(v, v in ['gcePersistentDisk', 'awsElasticBlockStore',
                      'gitRepo', 'nfs', 'iscsi', 'glusterfs', 'rbd', 'flexVolume',
                      'cinder', 'cephfs', 'flocker', 'fc', 'azureFile', 'vsphereVolume',
                      'quobyte', 'azureDisk', 'photonPersistentDisk', 'portworxVolume',
                      'scaleIO', 'storageos', 'unknown'])
                  - message: a hostPorts value is a port from 1 to 65535, or a range
                      such as 8000-8100
                    rule: self.control != 'hostPorts' || !has(self.values) || self.values.all(v,
                      v.matches('^[1-9][0-9]{0,4}(-[1-9][0-9]{0,4})?$') && int(v.find('^[0-9]+'))
                      <= int(v.find('[0-9]+$')) && int(v.find('[0-9]+$')) <= 65535)
                  - message: a hostPathVolumes value is an absolute path without `..`
                    rule: self.control != 'hostPathVolumes' || !has(self.values) ||
                      self.values.all(v, v.matches(r'^([/\\]|[a-zA-Z]:)') && !v.matches(r'[/\\][.
                      ]*\.\.[. ]*([/\\]|$)'))
                  - message: only a path may hold white space
                    rule: self.control == 'hostPathVolumes' || !has(self.values) ||
                      self.values.all(v, !v.matches(r'\s'))
                maxItems: 64
                minItems: 1
                type: array
              expires:
                description: From this time on it excuses nothing. Running pods are
                  not evicted.
                format: date-time
                type: string
              link:
                description: Where it was agreed.
                maxLength: 2048
                type: string
              match:
                description: The pods that it is for. All given parts must hold.
                properties:
                  namespaceSelector:
                    description: Namespaces by label. Whoever can label a namespace
                      can make it match.
                    properties:
                      matchExpressions:
                        items:
                          properties:
                            key:
                              pattern: ^([-a-z0-9.]+/)?[A-Za-z0-9]([-\w.]*[A-Za-z0-9])?$
                              type: string
                            operator:
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              items:
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - message: In and NotIn need values; Exists and DoesNotExist
                              take none
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                              && size(self.values) > 0)
                        maxItems: 64
                        type: array
                      matchLabels:
                        additionalProperties:
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$
                          type: string
                        type: object
                    type: object
                  namespaces:
                    description: Namespaces by name, without wildcards.
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    minItems: 1
                    type: array
                  podSelector:
                    description: Pods by label, which their authors choose.
                    properties:
                      matchExpressions:
                        items:
                          properties:
                            key:
                              pattern: ^([-a-z0-9.]+/)?[A-Za-z0-9]([-\w.]*[A-Za-z0-9])?$
                              type: string
                            operator:
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              items:
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - message: In and NotIn need values; Exists and DoesNotExist
                              take none
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                              && size(self.values) > 0)
                        maxItems: 64
                        type: array
                      matchLabels:
                        additionalProperties:
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$
                          type: string
                        type: object
                    type: object
                  serviceAccounts:
                    description: The pod's service account, by its bare name.
                    items:
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    minItems: 1
                    type: array
                type: object
                x-kubernetes-validations:
                - message: needs namespaces or a non-empty namespaceSelector
                  rule: has(self.namespaces) || (has(self.namespaceSelector) && (
                    (has(self.namespaceSelector.matchLabels) && size(self.namespaceSelector.matchLabels)
                    > 0) || (has(self.namespaceSelector.matchExpressions) && size(self.namespaceSelector.matchExpressions)
                    > 0)))
              owner:
                description: Who answers for it.
                maxLength: 256
                type: string
                x-kubernetes-validations:
                - message: say who answers for the exemption
                  rule: self.trim() != ''
              reason:
                description: Why the pods need this.
                maxLength: 4096
                type: string
                x-kubernetes-validations:
                - message: say why the exemption is needed
                  rule: self.trim() != ''
            required:
            - reason
            - owner
            - match
            - allow
            type: object
          status:
            properties:
              batches:
                description: The latest batches of uses that were added, so that a
                  retried write counts once.
                items:
                  type: string
                type: array
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              controls:
                description: A summary of `spec.allow`, for `kubectl get`.
                type: string
              lastUsed:
                format: date-time
                type: string
              namespaces:
                description: A summary of `spec.match`, for `kubectl get`.
                type: string
              uses:
                description: The admitted pod requests that it excused something in.
                  Dry runs do not count.
                format: int64
                type: integer
              workloads:
                description: The workloads that used it last, at most 20.
                items:
                  properties:
                    kind:
                      type: string
                    lastUsed:
                      format: date-time
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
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
  # The pod that a token is bound to, and the pods of a namespace whose level is tightened.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list]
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
              memory: 256Mi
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
    - name: significant
      expression: |-
        request.resource.resource != 'pods' || request.operation == 'CREATE' || has(request.subResource) ||
        object.spec.containers.map(c, c.image) != oldObject.spec.containers.map(c, c.image) ||
        object.spec.?initContainers.orValue([]).map(c, c.image) != oldObject.spec.?initContainers.orValue([]).map(c, c.image)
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
  namespaceSelector:
    matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: ["kube-system","plimsoll"]
      - key: plimsoll.dev/enforce
        operator: Exists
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
        object.spec.?initContainers.orValue([]).map(c, c.image) != oldObject.spec.?initContainers.orValue([]).map(c, c.image)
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
