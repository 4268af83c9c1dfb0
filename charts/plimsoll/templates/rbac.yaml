{{- $name := include "plimsoll.fullname" . -}}
{{- $config := include "plimsoll.config" . | fromYaml -}}
{{- $tokens := ne (dig "tokens" "mode" "warn" $config) "off" -}}
{{- $audiences := and $tokens (dig "tokens" "restrictAudiences" false $config) -}}
{{- $mounted := and $tokens (dig "tokens" "requireMounted" false $config) -}}
{{- $ownCertificate := eq .Values.tls.source "self" -}}

{{- define "plimsoll.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: {{ include "plimsoll.fullname" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end -}}

apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "plimsoll.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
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
  {{- if $audiences }}
  # The API server's own audiences.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  {{- end }}
  {{- if or $audiences $mounted }}
  # The CSI drivers that a pod uses.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [get]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers]
    verbs: [get]
  {{- end }}
  {{- if $ownCertificate }}
  # caBundle.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [get, list, watch, patch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [{{ include "plimsoll.mutatingName" . }}]
    verbs: [get, list, watch, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
{{ include "plimsoll.subjects" . }}
---
# Bind this to whoever may exec or attach into every guarded pod, even while plimsoll is down.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-enter
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
rules:
  - apiGroups: [plimsoll.dev]
    resources: [podsecurityexemptions]
    verbs: [enter]
---
# Events about cluster-scoped objects, such as exemptions, belong in the default namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-events
  namespace: default
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-events
  namespace: default
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}-events
{{ include "plimsoll.subjects" . }}
{{- if $ownCertificate }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "plimsoll.metadata" . | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ include "plimsoll.secretName" . }}]
    verbs: [get, list, watch, update]
  # RBAC cannot limit a create by name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "plimsoll.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
{{ include "plimsoll.subjects" . }}
{{- end }}
