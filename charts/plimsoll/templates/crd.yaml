{{- /* A template, because Helm never upgrades what is in crds/. */ -}}
{{- if .Values.crds.enabled -}}
{{- $crd := .Files.Get "files/crd.yaml" | fromYaml -}}
{{- $metadata := dict "labels" (include "plimsoll.labels" . | fromYaml) -}}
{{- if .Values.crds.keep -}}
{{- $_ := set $metadata "annotations" (include "plimsoll.keep" . | fromYaml) -}}
{{- end -}}
{{ merge (dict "metadata" $metadata) $crd | toYaml }}
{{- end }}
