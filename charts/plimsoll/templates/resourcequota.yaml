{{- $gke := contains "-gke" .Capabilities.KubeVersion.Version -}}
{{- if and (hasPrefix "system-" (.Values.priorityClassName | default "")) (or .Values.priorityClassQuota $gke) -}}
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "plimsoll.metadata" . | nindent 2 }}
spec:
  hard:
    pods: "100"
  scopeSelector:
    matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values: [{{ .Values.priorityClassName }}]
{{- end }}
