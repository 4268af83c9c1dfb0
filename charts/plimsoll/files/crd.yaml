apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podsecurityexemptions.plimsoll.dev
spec:
  group: plimsoll.dev
  scope: Cluster
  names:
    kind: PodSecurityExemption
    listKind: PodSecurityExemptionList
    plural: podsecurityexemptions
    singular: podsecurityexemption
    shortNames: [psx]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Namespaces, type: string, jsonPath: .status.namespaces}
        - {name: Controls, type: string, jsonPath: .status.controls}
        - {name: Owner, type: string, jsonPath: .spec.owner}
        - {name: Expires, type: string, jsonPath: .spec.expires}
        - {name: Uses, type: integer, jsonPath: .status.uses}
        - {name: Last Used, type: date, jsonPath: .status.lastUsed}
        - {name: Active, type: string, jsonPath: '.status.conditions[?(@.type=="Active")].status'}
        - {name: Shadowed, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Shadowed")].status'}
        - {name: Reason, type: string, priority: 1, jsonPath: .spec.reason}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Excuses single Pod Security findings of some pods, for a reason and a time.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [reason, owner, match, allow]
              properties:
                reason:
                  description: Why the pods need this.
                  type: string
                  maxLength: 4096
                  x-kubernetes-validations:
                    - {rule: "self.trim() != ''", message: say why the exemption is needed}
                owner:
                  description: Who answers for it.
                  type: string
                  maxLength: 256
                  x-kubernetes-validations:
                    - {rule: "self.trim() != ''", message: say who answers for the exemption}
                link:
                  description: Where it was agreed.
                  type: string
                  maxLength: 2048
                expires:
                  description: From this time on it excuses nothing. Running pods are not evicted.
                  type: string
                  format: date-time
                match:
                  description: The pods that it is for. All given parts must hold.
                  type: object
                  x-kubernetes-validations:
                    - message: needs namespaces or a non-empty namespaceSelector
                      rule: >-
                        has(self.namespaces) || (has(self.namespaceSelector) && (
                        (has(self.namespaceSelector.matchLabels) && size(self.namespaceSelector.matchLabels) > 0) ||
                        (has(self.namespaceSelector.matchExpressions) && size(self.namespaceSelector.matchExpressions) > 0)))
                  properties:
                    namespaces:
                      description: Namespaces by name, without wildcards.
                      type: array
                      minItems: 1
                      items: {type: string, maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}
                    namespaceSelector:
                      description: Namespaces by label. Whoever can label a namespace can make it match.
                      type: object
                      properties:
                        matchLabels:
                          type: object
                          additionalProperties: {type: string, maxLength: 63, pattern: '^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$'}
                        matchExpressions:
                          type: array
                          maxItems: 64
                          items:
                            type: object
                            required: [key, operator]
                            properties:
                              key: {type: string, pattern: '^([-a-z0-9.]+/)?[A-Za-z0-9]([-\w.]*[A-Za-z0-9])?$'}
                              operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                              values:
                                type: array
                                items: {type: string, maxLength: 63, pattern: '^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$'}
                            x-kubernetes-validations:
                              - rule: "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)"
                                message: In and NotIn need values; Exists and DoesNotExist take none
                    serviceAccounts:
                      description: The pod's service account, by its bare name.
                      type: array
                      minItems: 1
                      items:
                        type: string
                        maxLength: 253
                        pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                    podSelector:
                      description: Pods by label, which their authors choose.
                      type: object
                      properties:
                        matchLabels:
                          type: object
                          additionalProperties: {type: string, maxLength: 63, pattern: '^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$'}
                        matchExpressions:
                          type: array
                          maxItems: 64
                          items:
                            type: object
                            required: [key, operator]
                            properties:
                              key: {type: string, pattern: '^([-a-z0-9.]+/)?[A-Za-z0-9]([-\w.]*[A-Za-z0-9])?$'}
                              operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                              values:
                                type: array
                                items: {type: string, maxLength: 63, pattern: '^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$'}
                            x-kubernetes-validations:
                              - rule: "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)"
                                message: In and NotIn need values; Exists and DoesNotExist take none
                allow:
                  description: What is excused. Anything else is denied as before.
                  type: array
                  minItems: 1
                  maxItems: 64
                  items:
                    type: object
                    required: [control]
                    properties:
                      control:
                        description: The control; `plimsoll explain` describes each.
                        type: string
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
                      values:
                        description: The ports, paths, capabilities or other values. Left out, all.
                        type: array
                        minItems: 1
                        maxItems: 64
                        items: {type: string, minLength: 1, maxLength: 256, pattern: '^[^*]*$'}
                      containers:
                        description: Container names. A pod-level finding must reach no other container.
                        type: array
                        minItems: 1
                        items: {type: string, maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}
                      images:
                        description: Repositories, exact references or `*` globs; never prefixes.
                        type: array
                        minItems: 1
                        items: {type: string, pattern: '^[^\s?/:@][^\s?/]*(/[^\s?/]+)*$'}
                      readOnly:
                        description: For hostPathVolumes, demands read-only mounts, and allows all below each path.
                        type: boolean
                      ephemeral:
                        description: Also excuses the fields of ephemeral (debug) containers.
                        type: boolean
                    x-kubernetes-validations:
                      - message: readOnly is only for hostPathVolumes
                        rule: "!has(self.readOnly) || !self.readOnly || self.control == 'hostPathVolumes'"
                      - message: this control takes no values
                        rule: >-
                          !has(self.values) || self.control in ['appArmorProfile', 'capabilities', 'hostNamespaces',
                          'hostPathVolumes', 'hostPorts', 'hostProbesAndHostLifecycle', 'seLinuxOptions',
                          'seccompProfile', 'sysctls', 'restrictedVolumes']
                      - message: a hostNamespaces value is one of hostNetwork, hostPID, hostIPC
                        rule: >-
                          self.control != 'hostNamespaces' || !has(self.values) ||
                          self.values.all(v, v in ['hostNetwork', 'hostPID', 'hostIPC'])
                      - message: an appArmorProfile value is one of Unconfined, RuntimeDefault, Localhost
                        rule: >-
                          self.control != 'appArmorProfile' || !has(self.values) ||
                          self.values.all(v, v in ['Unconfined', 'RuntimeDefault', 'Localhost'])
                      - message: a seccompProfile value is one of Unconfined, unset, RuntimeDefault, Localhost
                        rule: >-
                          self.control != 'seccompProfile' || !has(self.values) ||
                          self.values.all(v, v in ['Unconfined', 'unset', 'RuntimeDefault', 'Localhost'])
                      - message: a restrictedVolumes value is a volume type such as nfs; for hostPath use hostPathVolumes
                        rule: >-
                          self.control != 'restrictedVolumes' || !has(self.values) ||
                          self.values.all(v, v in ['gcePersistentDisk', 'awsElasticBlockStore', 'gitRepo', 'nfs', 'iscsi',
                          'glusterfs', 'rbd', 'flexVolume', 'cinder', 'cephfs', 'flocker', 'fc', 'azureFile', 'vsphereVolume',
                          'quobyte', 'azureDisk', 'photonPersistentDisk', 'portworxVolume', 'scaleIO', 'storageos', 'unknown'])
                      - message: a hostPorts value is a port from 1 to 65535, or a range such as 8000-8100
                        rule: >-
                          self.control != 'hostPorts' || !has(self.values) ||
                          self.values.all(v, v.matches('^[1-9][0-9]{0,4}(-[1-9][0-9]{0,4})?$') &&
                          int(v.find('^[0-9]+')) <= int(v.find('[0-9]+$')) && int(v.find('[0-9]+$')) <= 65535)
                      - message: a hostPathVolumes value is an absolute path without `..`
                        rule: >-
                          self.control != 'hostPathVolumes' || !has(self.values) ||
                          self.values.all(v, v.matches(r'^([/\\]|[a-zA-Z]:)') &&
                          !v.matches(r'[/\\][. ]*\.\.[. ]*([/\\]|$)'))
                      - message: only a path may hold white space
                        rule: >-
                          self.control == 'hostPathVolumes' || !has(self.values) ||
                          self.values.all(v, !v.matches(r'\s'))
            status:
              type: object
              properties:
                namespaces: {type: string, description: "A summary of `spec.match`, for `kubectl get`."}
                controls: {type: string, description: "A summary of `spec.allow`, for `kubectl get`."}
                uses:
                  description: The admitted pod requests that it excused something in. Dry runs do not count.
                  type: integer
                  format: int64
                lastUsed: {type: string, format: date-time}
                workloads:
                  description: The workloads that used it last, at most 20.
                  type: array
                  items:
                    type: object
                    properties:
                      namespace: {type: string}
                      kind: {type: string}
                      name: {type: string}
                      lastUsed: {type: string, format: date-time}
                batches:
                  description: The latest batches of uses that were added, so that a retried write counts once.
                  type: array
                  items: {type: string}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
                      observedGeneration: {type: integer, format: int64}
