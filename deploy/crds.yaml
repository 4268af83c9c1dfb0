# Rendered from the chart. Do not edit: run `make deploy`.
---
# Source: plimsoll/templates/crd.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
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
    - jsonPath: .status.danger
      name: Danger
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
                      - readOnlyRootFilesystem
                      - rootGroup
                      - defaultAccountToken
                      - controlPlaneNodes
                      - secretsInEnv
                      - imageRegistries
                      - windowsAdministrator
                      - linuxFieldsOnWindows
                      - windowsFieldsOnLinux
                      - osUnpinned
                      - windowsUnsupported
                      - windowsSecretExposure
                      - volumeUnreadable
                      - lowPortUnbindable
                      - debugCapabilitiesUnusable
                      - neverStarts
                      type: string
                    ephemeral:
                      description: Also excuses the fields of ephemeral (debug) containers.
                      type: boolean
                    ephemeralOnly:
                      description: Excuses ephemeral (debug) containers, and no others.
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
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                  - message: readOnly is only for hostPathVolumes
                    rule: '!has(self.readOnly) || !self.readOnly || self.control in
                      [''hostPathVolumes'']'
                  - message: this control takes no values
                    rule: '!has(self.values) || self.control in [''appArmorProfile'',
                      ''capabilities'', ''hostNamespaces'', ''hostPathVolumes'', ''hostPorts'',
                      ''hostProbesAndHostLifecycle'', ''seLinuxOptions'', ''seccompProfile'',
                      ''sysctls'', ''restrictedVolumes'']'
                  - message: a value of appArmorProfile is one of Unconfined, RuntimeDefault,
                      Localhost
                    rule: self.control != 'appArmorProfile' || !has(self.values) ||
                      self.values.all(v, v in ['Unconfined', 'RuntimeDefault', 'Localhost'])
                  - message: a value of hostNamespaces is one of hostNetwork, hostPID,
                      hostIPC
                    rule: self.control != 'hostNamespaces' || !has(self.values) ||
                      self.values.all(v, v in ['hostNetwork', 'hostPID', 'hostIPC'])
                  - message: a value of seccompProfile is one of Unconfined, unset,
                      RuntimeDefault, Localhost
                    rule: self.control != 'seccompProfile' || !has(self.values) ||
                      self.values.all(v, v in ['Unconfined', 'unset', 'RuntimeDefault',
                      'Localhost'])
                  - message: a value of restrictedVolumes is one of gcePersistentDisk,
                      awsElasticBlockStore, gitRepo, nfs, iscsi, glusterfs, rbd, flexVolume,
                      cinder, cephfs, flocker, fc, azureFile, vsphereVolume, quobyte,
                      azureDisk, photonPersistentDisk, portworxVolume, scaleIO, storageos,
                      unknown
                    rule: self.control != 'restrictedVolumes' || !has(self.values)
                      || self.values.all(v, v in ['gcePersistentDisk', 'awsElasticBlockStore',
                      'gitRepo', 'nfs', 'iscsi', 'glusterfs', 'rbd', 'flexVolume',
                      'cinder', 'cephfs', 'flocker', 'fc', 'azureFile', 'vsphereVolume',
                      'quobyte', 'azureDisk', 'photonPersistentDisk', 'portworxVolume',
                      'scaleIO', 'storageos', 'unknown'])
                  - message: a hostPorts value is a port from 1 to 65535, or a range
                      such as 8000-8100
                    rule: '!(self.control in [''hostPorts'']) || !has(self.values)
                      || self.values.all(v, v.matches(''^[1-9][0-9]{0,4}(-[1-9][0-9]{0,4})?$'')
                      && int(v.find(''^[0-9]+'')) <= int(v.find(''[0-9]+$'')) && int(v.find(''[0-9]+$''))
                      <= 65535)'
                  - message: a hostPathVolumes value is an absolute path without `..`
                    rule: '!(self.control in [''hostPathVolumes'']) || !has(self.values)
                      || self.values.all(v, v.matches(r''^([/\\]|[a-zA-Z]:)'') &&
                      !v.matches(r''[/\\][. ]*\.\.[. ]*([/\\]|$)''))'
                  - message: only a path may hold white space
                    rule: self.control in ['hostPathVolumes'] || !has(self.values)
                      || self.values.all(v, !v.matches(r'\s'))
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
                  groups:
                    description: Who sends the request; a member of one of these groups,
                      or one of `users`.
                    items:
                      pattern: ^[^*\s]([^*]*[^*\s])?$
                      type: string
                    minItems: 1
                    type: array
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
                          x-kubernetes-preserve-unknown-fields: true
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
                    x-kubernetes-preserve-unknown-fields: true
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
                          x-kubernetes-preserve-unknown-fields: true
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
                    x-kubernetes-preserve-unknown-fields: true
                  runtimeClasses:
                    description: The pod's runtimeClassName, without wildcards.
                    items:
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    minItems: 1
                    type: array
                  serviceAccounts:
                    description: The pod's service account, by its bare name.
                    items:
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    minItems: 1
                    type: array
                  userNamespace:
                    description: 'If true, only pods that have `hostUsers: false`.'
                    type: boolean
                  users:
                    description: Who sends the request; one of these users, or a member
                      of one of `groups`.
                    items:
                      pattern: ^[^*\s]([^*]*[^*\s])?$
                      type: string
                    minItems: 1
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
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
              pins:
                description: The programs that may use it. Every container that a
                  finding reaches must match a pin, and must have nothing that the
                  pin leaves out.
                items:
                  properties:
                    args:
                      description: Matched as `command` is.
                      items:
                        type: string
                      minItems: 1
                      type: array
                    command:
                      description: Matched item by item, in order. `*` is a glob inside
                        one item, and `\*` a star.
                      items:
                        type: string
                      minItems: 1
                      type: array
                    container:
                      description: The container's name. Left out, any.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    env:
                      description: The variables that it may have. NAME allows any
                        value or valueFrom, and NAME=VALUE only that.
                      items:
                        pattern: ^[ -)+-<>-~]+(=|$)
                        type: string
                      minItems: 1
                      type: array
                    envFrom:
                      description: The ConfigMaps and Secrets that it may take variables
                        from. A name may end in `*`.
                      items:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*((-*|\.)\*)?$
                        type: string
                      minItems: 1
                      type: array
                    exec:
                      description: The commands that its probes and lifecycle hooks
                        may run, exactly.
                      items:
                        items:
                          type: string
                        minItems: 1
                        type: array
                      minItems: 1
                      type: array
                    image:
                      description: A repository, an exact reference or a `*` glob;
                        never a prefix.
                      pattern: ^[^\s?/:@][^\s?/]*(/[^\s?/]+)*$
                      type: string
                    mounts:
                      description: The mounts and devices that it may have, besides
                        the token that the API server mounts.
                      items:
                        properties:
                          configMap:
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*((-*|\.)\*)?$
                            type: string
                          hostPath:
                            maxLength: 256
                            minLength: 1
                            pattern: ^[^*]*$
                            type: string
                            x-kubernetes-validations:
                            - message: 'can never match: no pod may have `..` there'
                              rule: '!self.matches(''(^|/)[.][.](/|$)'')'
                          path:
                            maxLength: 256
                            minLength: 1
                            pattern: ^[^*]*$
                            type: string
                          secret:
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*((-*|\.)\*)?$
                            type: string
                          subPath:
                            description: The mount's subPath or subPathExpr, as written.
                            maxLength: 256
                            minLength: 1
                            pattern: ^[^*]*$
                            type: string
                            x-kubernetes-validations:
                            - message: 'can never match: no pod may have `..` there'
                              rule: '!self.matches(''(^|/)[.][.](/|$)'')'
                            - message: 'can never match: a pod''s subPath is relative'
                              rule: '!self.startsWith(''/'')'
                          type:
                            description: Any volume of this type.
                            enum:
                            - configMap
                            - csi
                            - downwardAPI
                            - emptyDir
                            - ephemeral
                            - hostPath
                            - image
                            - persistentVolumeClaim
                            - projected
                            - secret
                            - gcePersistentDisk
                            - awsElasticBlockStore
                            - gitRepo
                            - nfs
                            - iscsi
                            - glusterfs
                            - rbd
                            - flexVolume
                            - cinder
                            - cephfs
                            - flocker
                            - fc
                            - azureFile
                            - vsphereVolume
                            - quobyte
                            - azureDisk
                            - photonPersistentDisk
                            - portworxVolume
                            - scaleIO
                            - storageos
                            - unknown
                            type: string
                        required:
                        - path
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        x-kubernetes-validations:
                        - message: needs exactly one of hostPath, configMap, secret
                            and type
                          rule: '(has(self.hostPath) ? 1 : 0) + (has(self.configMap)
                            ? 1 : 0) + (has(self.secret) ? 1 : 0) + (has(self.type)
                            ? 1 : 0) == 1'
                      maxItems: 128
                      minItems: 1
                      type: array
                    workingDir:
                      minLength: 1
                      type: string
                  required:
                  - image
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 64
                minItems: 1
                type: array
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
            x-kubernetes-preserve-unknown-fields: true
            x-kubernetes-validations:
            - fieldPath: .match.userNamespace
              message: 'can never match: no pod in a user namespace may have hostPID,
                hostIPC or hostProcess'
              rule: '!has(self.match.userNamespace) || !self.match.userNamespace ||
                !self.allow.all(e, e.control == ''windowsHostProcess'' || (e.control
                == ''hostNamespaces'' && has(e.values) && !(''hostNetwork'' in e.values)))'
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
              danger:
                description: 'The worst that it lets a pod do: container, host or
                  node.'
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
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
---
# Source: plimsoll/templates/standby-crd.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: standbytables.plimsoll.dev
  labels:
    app.kubernetes.io/instance: plimsoll
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: plimsoll
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: plimsoll-0.1.0
  annotations:
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: plimsoll.dev
  scope: Cluster
  names:
    kind: StandbyTable
    listKind: StandbyTableList
    plural: standbytables
    singular: standbytable
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: The exemptions, as data for the standby policy. plimsoll writes it.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              x-kubernetes-map-type: atomic
              x-kubernetes-preserve-unknown-fields: true
              required: [release]
              properties:
                release:
                  description: The minor version of Kubernetes that `latest` means.
                  type: integer
