{{- /*
`helm test` sends a root pod, as a dry run, to a restricted namespace of its own. All hooks share
one name, because `helm test --logs` asks for a pod by the name of each. Helm deletes whatever has
that name, so it ends in a hash that nobody's own namespace will.
*/ -}}
{{- $hash := printf "%s/%s" .Release.Namespace .Release.Name | sha256sum | trunc 8 -}}
{{- $name := printf "%s-test-%s" (include "plimsoll.fullname" . | trunc 49) $hash -}}

{{- define "plimsoll.testHook" -}}
helm.sh/hook: test
helm.sh/hook-weight: {{ quote . }}
helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
{{- end -}}

apiVersion: v1
kind: Namespace
metadata:
  name: {{ $name }}
  labels:
    plimsoll.dev/enforce: restricted
    plimsoll.dev/enforce-version: latest
    # Whatever the cluster's default, the built-in must leave the test's pod to plimsoll.
    pod-security.kubernetes.io/enforce: baseline
    {{- with .Values.commonLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    plimsoll.dev/reason: helm test
    {{- include "plimsoll.testHook" 0 | nindent 4 }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ .Values.commonLabels | default dict | toJson }}
  annotations:
    {{- include "plimsoll.testHook" 1 | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ $name }}
  labels: {{ .Values.commonLabels | default dict | toJson }}
  annotations:
    {{- include "plimsoll.testHook" 1 | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ $name }}
  labels: {{ .Values.commonLabels | default dict | toJson }}
  annotations:
    {{- include "plimsoll.testHook" 2 | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: v1
kind: Pod
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ .Values.commonLabels | default dict | toJson }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-weight: "3"
    # Kept for its log.
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  restartPolicy: Never
  serviceAccountName: {{ $name }}
  {{- include "plimsoll.podSettings" . | nindent 2 }}
  containers:
    - name: test
      {{- include "plimsoll.containerSettings" . | nindent 6 }}
      args: [self-test, --namespace={{ $name }}]
