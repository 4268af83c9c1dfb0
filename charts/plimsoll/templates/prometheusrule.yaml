{{- if .Values.prometheusRule.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "plimsoll.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "plimsoll.labels" . | fromYaml) (.Values.prometheusRule.labels | default dict) | toYaml | nindent 4 }}
spec:
  {{- /* A certificate is renewed with a third of its life left, so a quarter means that this failed. */}}
  {{- $week := mul 7 86400 }}
  {{- $notice := eq .Values.tls.source "secret" | ternary $week (min $week (div (include "plimsoll.lifetimeSeconds" .) 4)) }}
  {{- .Files.Get "files/alerts.yaml" | replace "< 7 * 86400" (printf "< %d" $notice) | trim | nindent 2 }}
{{- end }}
