{{- if .Values.grafanaDashboard.enabled -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "plimsoll.fullname" . }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "plimsoll.labels" . | fromYaml) (.Values.grafanaDashboard.labels | default dict) | toYaml | nindent 4 }}
data:
  plimsoll.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
