{{- /* Combinations of values that would install, and then not work. */ -}}
{{- $ports := list (int .Values.ports.webhook) (int .Values.ports.admin) -}}
{{- if and .Values.hostNetwork (has 10250 $ports) -}}
{{- fail "hostNetwork: port 10250 is the kubelet's; choose another, such as ports.webhook=9443" -}}
{{- end -}}
{{- if eq (first $ports) (last $ports) -}}
{{- fail "ports.webhook and ports.admin must differ" -}}
{{- end -}}
{{- if not (include "plimsoll.fullname" . | regexMatch "^[a-z][-a-z0-9]*$") -}}
{{- fail "a Service's name must start with a letter and have no dot; set fullnameOverride" -}}
{{- end -}}
{{- with .Values.tls -}}
{{- if gt (include "plimsoll.lifetimeSeconds" $ | int) (mul 87600 3600) -}}
{{- fail "tls.lifetime must be at most 87600h" -}}
{{- end -}}
{{- if and (eq .source "secret") (not .caBundle) (not $.Values.webhooks.annotations) -}}
{{- fail "tls.source=secret needs tls.caBundle, or webhooks.annotations that have a CA injected" -}}
{{- end -}}
{{- if and .caBundle (ne .source "secret") -}}
{{- fail "tls.caBundle is only for tls.source=secret" -}}
{{- end -}}
{{- if and .issuerRef (ne .source "certManager") -}}
{{- fail "tls.issuerRef is only for tls.source=certManager" -}}
{{- end -}}
{{- end -}}
{{- with (include "plimsoll.config" . | fromYaml).hardened -}}
{{- if and (hasKey . "controls") (not .controls) (not .registries) -}}
{{- fail "config.hardened has no controls and no registries, so it would ask no more than restricted" -}}
{{- end -}}
{{- if and (has "imageRegistries" (.controls | default list)) (not .registries) -}}
{{- fail "config.hardened.controls: imageRegistries needs config.hardened.registries" -}}
{{- end -}}
{{- range .registries -}}
{{- if not (regexMatch `^[^\s?/:@][^\s?/]*(/[^\s?/]+)*$` .) -}}
{{- fail (printf "config.hardened.registries: %q can match no image; write a pattern such as registry.example.com/*" .) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- with .Values.autoscaling -}}
{{- if and .enabled (gt (int .minReplicas) (int .maxReplicas)) -}}
{{- fail "autoscaling.minReplicas is above autoscaling.maxReplicas" -}}
{{- end -}}
{{- end -}}
