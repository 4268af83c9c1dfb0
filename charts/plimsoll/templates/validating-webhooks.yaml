{{- $config := include "plimsoll.config" . | fromYaml -}}
{{- $significant := dict "significant" (include "plimsoll.when.significant" .) -}}
{{- $newTemplate := include "plimsoll.when.newTemplate" . -}}
{{- $kubelet := dict "kubelet" (include "plimsoll.when.kubelet" .) -}}
{{- $tokens := dig "tokens" "mode" "warn" $config -}}
# No request matches two of these webhooks. They differ in what happens while plimsoll is down.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ include "plimsoll.fullname" . }}
  {{- include "plimsoll.webhookMetadata" . | nindent 2 }}
webhooks:
{{ include "plimsoll.webhook" (dict "root" . "path" "/validate"
  "name" "pods" "closed" true "rules" (list "pods") "namespaces" "optedIn" "when" $significant) }}

{{- if eq (dig "workloads" "" $config) "deny" }}
{{ include "plimsoll.webhook" (dict "root" . "path" "/validate"
  "name" "workloads" "closed" true "rules" (list "workloads") "namespaces" "optedIn"
  "when" (dict "new-template" $newTemplate)) }}
{{ include "plimsoll.webhook" (dict "root" . "path" "/validate"
  "name" "workloads.unchanged" "closed" false "rules" (list "workloads") "namespaces" "optedIn"
  "when" (dict "same-template" (printf "!(%s)" $newTemplate))) }}
{{- else }}
{{- /* These reviews only warn, and the workload's pods will be judged in their turn. */}}
{{ include "plimsoll.webhook" (dict "root" . "path" "/validate"
  "name" "workloads" "closed" false "rules" (list "workloads") "namespaces" "optedIn") }}
{{- end }}

{{- if not (include "plimsoll.enforcesEverywhere" .) }}
{{ include "plimsoll.webhook" (dict "root" . "path" "/validate"
  "name" "unmanaged" "closed" false "rules" (list "pods" "workloads") "namespaces" "notOptedIn" "when" $significant) }}
{{- end }}

{{- if .Values.failOpenNamespaces }}
{{ include "plimsoll.webhook" (dict "root" . "path" "/validate"
  "name" "fail-open" "closed" false "rules" (list "pods" "workloads") "namespaces" "failOpen" "when" $significant) }}
{{- end }}
{{ include "plimsoll.namespaceWebhooks" (dict "root" . "path" "/validate") }}

{{- /* The CRD checks what it can, and an exemption that plimsoll cannot read grants nothing. */}}
{{ include "plimsoll.webhook" (dict "root" . "path" "/validate"
  "name" "exemptions" "closed" false "rules" (list "exemptions")) }}

{{- if ne $tokens "off" }}
{{ include "plimsoll.webhook" (dict "root" . "path" "/validate"
  "name" "tokens" "closed" (eq $tokens "enforce") "rules" (list "tokens") "namespaces" "mayWait" "when" $kubelet) }}
{{- if .Values.failOpenNamespaces }}
{{ include "plimsoll.webhook" (dict "root" . "path" "/validate"
  "name" "tokens.fail-open" "closed" false "rules" (list "tokens") "namespaces" "failOpen" "when" $kubelet) }}
{{- end }}
{{- with dig "tokens" "agents" list $config }}
{{- /* No namespace is left out for agents: the accounts in kube-system are the prize. */}}
{{ include "plimsoll.webhook" (dict "root" $ "path" "/validate"
  "name" "tokens.agents" "closed" (eq $tokens "enforce") "rules" (list "tokens")
  "when" (dict "listed-agent" (printf "request.userInfo.?username.orValue('') in %s" (toJson .)))) }}
{{- end }}
{{- end }}
