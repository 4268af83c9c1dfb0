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
        - {name: Danger, type: string, jsonPath: .status.danger}
        - {name: Owner, type: string, jsonPath: .spec.owner}
        - {name: Expires, type: string, jsonPath: .spec.expires}
        - {name: Uses, type: integer, jsonPath: .status.uses}
        - {name: Last Used, type: date, jsonPath: .status.lastUsed}
        - {name: Active, type: string, jsonPath: '.status.conditions[?(@.type=="Active")].status'}
        - {name: Shadowed, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Shadowed")].status'}
        - {name: Reason, type: string, priority: 1, jsonPath: .spec.reason}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        # Unknown keys are kept for plimsoll to refuse: dropping a misspelt one would widen the exemption.
        openAPIV3Schema:
          description: Excuses single Pod Security findings of some pods, for a reason and a time.
          type: object
          x-kubernetes-preserve-unknown-fields: true
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [reason, owner, match, allow]
              x-kubernetes-validations:
                - fieldPath: .match.userNamespace
                  message: "can never match: no pod in a user namespace may have hostPID, hostIPC or hostProcess"
                  rule: >-
                    !has(self.match.userNamespace) || !self.match.userNamespace ||
                    !self.allow.all(e, e.control == 'windowsHostProcess' ||
                    (e.control == 'hostNamespaces' && has(e.values) && !('hostNetwork' in e.values)))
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
                  x-kubernetes-preserve-unknown-fields: true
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
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        matchLabels:
                          type: object
                          additionalProperties: {type: string, maxLength: 63, pattern: '^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$'}
                        matchExpressions:
                          type: array
                          maxItems: 64
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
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
                    users:
                      description: Who sends the request; one of these users, or a member of one of `groups`.
                      type: array
                      minItems: 1
                      items: {type: string, pattern: '^[^*\s]([^*]*[^*\s])?$'}
                    groups:
                      description: Who sends the request; a member of one of these groups, or one of `users`.
                      type: array
                      minItems: 1
                      items: {type: string, pattern: '^[^*\s]([^*]*[^*\s])?$'}
                    runtimeClasses:
                      description: The pod's runtimeClassName, without wildcards.
                      type: array
                      minItems: 1
                      items:
                        type: string
                        maxLength: 253
                        pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                    userNamespace:
                      description: "If true, only pods that have `hostUsers: false`."
                      type: boolean
                    podSelector:
                      description: Pods by label, which their authors choose.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        matchLabels:
                          type: object
                          additionalProperties: {type: string, maxLength: 63, pattern: '^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$'}
                        matchExpressions:
                          type: array
                          maxItems: 64
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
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
                    x-kubernetes-preserve-unknown-fields: true
                    required: [control]
                    properties:
                      control:
                        description: The control; `plimsoll explain` describes each.
                        type: string
                        enum: ['appArmorProfile', 'capabilities', 'hostNamespaces', 'hostPathVolumes', 'hostPorts', 'hostProbesAndHostLifecycle', 'privileged', 'procMount', 'seLinuxOptions', 'seccompProfile', 'sysctls', 'windowsHostProcess', 'allowPrivilegeEscalation', 'dropCapabilities', 'restrictedVolumes', 'runAsNonRoot', 'runAsUser', 'readOnlyRootFilesystem', 'rootGroup', 'defaultAccountToken', 'controlPlaneNodes', 'secretsInEnv', 'imageRegistries', 'windowsAdministrator', 'linuxFieldsOnWindows', 'windowsFieldsOnLinux', 'osUnpinned', 'windowsUnsupported', 'windowsSecretExposure', 'volumeUnreadable', 'lowPortUnbindable', 'debugCapabilitiesUnusable', 'neverStarts']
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
                      ephemeralOnly:
                        description: Excuses ephemeral (debug) containers, and no others.
                        type: boolean
                    x-kubernetes-validations:
                      - message: readOnly is only for hostPathVolumes
                        rule: "!has(self.readOnly) || !self.readOnly || self.control in ['hostPathVolumes']"
                      - message: this control takes no values
                        rule: >-
                          !has(self.values) || self.control in ['appArmorProfile', 'capabilities', 'hostNamespaces', 'hostPathVolumes', 'hostPorts', 'hostProbesAndHostLifecycle', 'seLinuxOptions', 'seccompProfile', 'sysctls', 'restrictedVolumes']
                      - message: a value of appArmorProfile is one of Unconfined, RuntimeDefault, Localhost
                        rule: >-
                          self.control != 'appArmorProfile' || !has(self.values) ||
                          self.values.all(v, v in ['Unconfined', 'RuntimeDefault', 'Localhost'])
                      - message: a value of hostNamespaces is one of hostNetwork, hostPID, hostIPC
                        rule: >-
                          self.control != 'hostNamespaces' || !has(self.values) ||
                          self.values.all(v, v in ['hostNetwork', 'hostPID', 'hostIPC'])
                      - message: a value of seccompProfile is one of Unconfined, unset, RuntimeDefault, Localhost
                        rule: >-
                          self.control != 'seccompProfile' || !has(self.values) ||
                          self.values.all(v, v in ['Unconfined', 'unset', 'RuntimeDefault', 'Localhost'])
                      - message: a value of restrictedVolumes is one of gcePersistentDisk, awsElasticBlockStore, gitRepo, nfs, iscsi, glusterfs, rbd, flexVolume, cinder, cephfs, flocker, fc, azureFile, vsphereVolume, quobyte, azureDisk, photonPersistentDisk, portworxVolume, scaleIO, storageos, unknown
                        rule: >-
                          self.control != 'restrictedVolumes' || !has(self.values) ||
                          self.values.all(v, v in ['gcePersistentDisk', 'awsElasticBlockStore', 'gitRepo', 'nfs', 'iscsi', 'glusterfs', 'rbd', 'flexVolume', 'cinder', 'cephfs', 'flocker', 'fc', 'azureFile', 'vsphereVolume', 'quobyte', 'azureDisk', 'photonPersistentDisk', 'portworxVolume', 'scaleIO', 'storageos', 'unknown'])
                      - message: a hostPorts value is a port from 1 to 65535, or a range such as 8000-8100
                        rule: >-
                          !(self.control in ['hostPorts']) || !has(self.values) ||
                          self.values.all(v, v.matches('^[1-9][0-9]{0,4}(-[1-9][0-9]{0,4})?$') &&
                          int(v.find('^[0-9]+')) <= int(v.find('[0-9]+$')) && int(v.find('[0-9]+$')) <= 65535)
                      - message: a hostPathVolumes value is an absolute path without `..`
                        rule: >-
                          !(self.control in ['hostPathVolumes']) || !has(self.values) ||
                          self.values.all(v, v.matches(r'^([/\\]|[a-zA-Z]:)') &&
                          !v.matches(r'[/\\][. ]*\.\.[. ]*([/\\]|$)'))
                      - message: only a path may hold white space
                        rule: >-
                          self.control in ['hostPathVolumes'] || !has(self.values) ||
                          self.values.all(v, !v.matches(r'\s'))
                pins:
                  description: >-
                    The programs that may use it. Every container that a finding reaches must match a pin,
                    and must have nothing that the pin leaves out.
                  type: array
                  minItems: 1
                  maxItems: 64
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [image]
                    properties:
                      image:
                        description: A repository, an exact reference or a `*` glob; never a prefix.
                        type: string
                        pattern: '^[^\s?/:@][^\s?/]*(/[^\s?/]+)*$'
                      container:
                        description: The container's name. Left out, any.
                        type: string
                        maxLength: 63
                        pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                      command:
                        description: Matched item by item, in order. `*` is a glob inside one item, and `\*` a star.
                        type: array
                        minItems: 1
                        items: {type: string}
                      args:
                        description: Matched as `command` is.
                        type: array
                        minItems: 1
                        items: {type: string}
                      env:
                        description: The variables that it may have. NAME allows any value or valueFrom, and NAME=VALUE only that.
                        type: array
                        minItems: 1
                        items: {type: string, pattern: '^[ -)+-<>-~]+(=|$)'}
                      envFrom:
                        description: The ConfigMaps and Secrets that it may take variables from. A name may end in `*`.
                        type: array
                        minItems: 1
                        items: {type: string, maxLength: 253, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*((-*|\.)\*)?$'}
                      mounts:
                        description: The mounts and devices that it may have, besides the token that the API server mounts.
                        type: array
                        minItems: 1
                        maxItems: 128
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          required: [path]
                          properties:
                            path: {type: string, minLength: 1, maxLength: 256, pattern: '^[^*]*$'}
                            hostPath:
                              type: string
                              minLength: 1
                              maxLength: 256
                              pattern: '^[^*]*$'
                              x-kubernetes-validations:
                                - {rule: "!self.matches('(^|/)[.][.](/|$)')", message: "can never match: no pod may have `..` there"}
                            configMap: {type: string, maxLength: 253, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*((-*|\.)\*)?$'}
                            secret: {type: string, maxLength: 253, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*((-*|\.)\*)?$'}
                            type:
                              description: Any volume of this type.
                              type: string
                              enum: ['configMap', 'csi', 'downwardAPI', 'emptyDir', 'ephemeral', 'hostPath', 'image', 'persistentVolumeClaim', 'projected', 'secret', 'gcePersistentDisk', 'awsElasticBlockStore', 'gitRepo', 'nfs', 'iscsi', 'glusterfs', 'rbd', 'flexVolume', 'cinder', 'cephfs', 'flocker', 'fc', 'azureFile', 'vsphereVolume', 'quobyte', 'azureDisk', 'photonPersistentDisk', 'portworxVolume', 'scaleIO', 'storageos', 'unknown']
                            subPath:
                              description: The mount's subPath or subPathExpr, as written.
                              type: string
                              minLength: 1
                              maxLength: 256
                              pattern: '^[^*]*$'
                              x-kubernetes-validations:
                                - {rule: "!self.matches('(^|/)[.][.](/|$)')", message: "can never match: no pod may have `..` there"}
                                - {rule: "!self.startsWith('/')", message: "can never match: a pod's subPath is relative"}
                          x-kubernetes-validations:
                            - message: needs exactly one of hostPath, configMap, secret and type
                              rule: >-
                                (has(self.hostPath) ? 1 : 0) + (has(self.configMap) ? 1 : 0) +
                                (has(self.secret) ? 1 : 0) + (has(self.type) ? 1 : 0) == 1
                      exec:
                        description: The commands that its probes and lifecycle hooks may run, exactly.
                        type: array
                        minItems: 1
                        items: {type: array, minItems: 1, items: {type: string}}
                      workingDir: {type: string, minLength: 1}
            status:
              type: object
              properties:
                namespaces: {type: string, description: "A summary of `spec.match`, for `kubectl get`."}
                controls: {type: string, description: "A summary of `spec.allow`, for `kubectl get`."}
                danger: {type: string, description: "The worst that it lets a pod do: container, host or node."}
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
