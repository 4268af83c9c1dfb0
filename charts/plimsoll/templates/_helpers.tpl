{{/* Short enough to leave room for a suffix in a 63-character name. */}}
{{- define "plimsoll.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-plimsoll" .Release.Name) (contains "plimsoll" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 53 | trimSuffix "-" -}}
{{- end -}}

{{/* Mutating webhooks run in the order of their configurations' names, and plimsoll should be last. */}}
{{- define "plimsoll.mutatingName" -}}
zzz-{{ include "plimsoll.fullname" . }}
{{- end -}}

{{- define "plimsoll.secretName" -}}
{{ .Values.tls.secretName | default (printf "%s-tls" (include "plimsoll.fullname" .)) }}
{{- end -}}

{{/* The namespaces that are never reviewed, as JSON. */}}
{{- define "plimsoll.excludedNamespaces" -}}
{{ append (.Values.excludedNamespaces | default list) .Release.Namespace | uniq | sortAlpha | toJson }}
{{- end -}}

{{- define "plimsoll.lifetimeSeconds" -}}
{{- with .Values.tls.lifetime }}{{ mul (regexFind "[0-9]+" .) (hasSuffix "h" . | ternary 3600 60) }}{{ end -}}
{{- end -}}

{{- define "plimsoll.selector" -}}
app.kubernetes.io/name: plimsoll
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "plimsoll.labels" -}}
{{- $own := dict
  "app.kubernetes.io/version" .Chart.AppVersion
  "app.kubernetes.io/managed-by" .Release.Service
  "helm.sh/chart" (printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63) -}}
{{ merge (include "plimsoll.selector" . | fromYaml) $own (.Values.commonLabels | default dict) | toYaml }}
{{- end -}}

{{/* The metadata of a namespaced object that has the release's name. */}}
{{- define "plimsoll.metadata" -}}
name: {{ include "plimsoll.fullname" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "plimsoll.labels" . | nindent 2 }}
{{- end -}}

{{/* Annotations with which Helm, Flux and Argo CD neither prune nor delete an object. */}}
{{- define "plimsoll.keep" -}}
helm.sh/resource-policy: keep
kustomize.toolkit.fluxcd.io/prune: disabled
argocd.argoproj.io/sync-options: Prune=false,Delete=false
{{- end -}}

{{- define "plimsoll.image" -}}
{{- with .Values.image -}}
{{- if .digest -}}
{{ .repository }}@{{ .digest }}
{{- else -}}
{{- $tag := kindIs "invalid" .tag | ternary "" .tag -}}
{{ .repository }}:{{ kindIs "string" $tag | ternary $tag (toJson $tag) | default $.Chart.AppVersion }}
{{- end -}}
{{- end -}}
{{- end -}}

{{/* What the server's pod and the test's have in common. */}}
{{- define "plimsoll.podSettings" -}}
nodeSelector:
  {{- merge (dict "kubernetes.io/os" "linux") (.Values.nodeSelector | default dict) | toYaml | nindent 2 }}
securityContext:
  {{- toYaml .Values.podSecurityContext | nindent 2 }}
enableServiceLinks: false
{{- range $key := list "tolerations" "imagePullSecrets" }}
{{- with get $.Values $key }}
{{ $key }}:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "plimsoll.containerSettings" -}}
image: {{ include "plimsoll.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  {{- toYaml .Values.securityContext | nindent 2 }}
resources:
  {{- toYaml .Values.resources | nindent 2 }}
{{- with .Values.extraEnv }}
env:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end -}}

{{/* The configuration file. Read it back with fromYaml, so that rules and server see the same. */}}
{{- define "plimsoll.config" -}}
{{- $config := merge (dict "apiVersion" "plimsoll.dev/v1" "kind" "Configuration") (deepCopy (.Values.config | default dict)) -}}
{{- /* A section whose every line is commented out is null, which `dig` cannot look into. */ -}}
{{- range $key, $section := $config }}{{ if not $section }}{{ $_ := unset $config $key }}{{ end }}{{ end -}}
{{- /* YAML reads an unquoted `off` as false. */ -}}
{{- if kindIs "bool" (dig "tokens" "mode" "" $config) -}}
{{- $_ := set $config.tokens "mode" "off" -}}
{{- end -}}
{{ toYaml $config }}
{{- end -}}

{{- define "plimsoll.configMapData" -}}
config.yaml: |
  {{- include "plimsoll.config" . | nindent 2 }}
{{- with .Values.tls.clientCA }}
client-ca.crt: {{ quote . }}
{{- end }}
{{- end -}}
