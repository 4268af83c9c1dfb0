{{- $config := include "plimsoll.config" . | fromYaml -}}
{{- $significant := dict "significant" (include "plimsoll.when.significant" .) -}}
{{- $newTemplate := include "plimsoll.when.newTemplate" . -}}
{{- $kubelet := dict "kubelet" (include "plimsoll.when.kubelet" .) -}}
{{- $tokens := dig "tokens" "mode" "warn" $config -}}
{{- $closedPods := $significant -}}
{{- $open := dict "rules" (list "workloads") -}}
{{- $sameTemplate := printf "!(%s)" $newTemplate -}}
{{- if (.Values.standby).enabled -}}
{{- /*
The standby policy judges a new pod that has no mark, and plimsoll is asked too in case it is up.
That call goes through the fail-open webhook for workloads. One of its own would have no caBundle
at first, just when the API server has not yet loaded the policy either.
*/ -}}
{{- $marked := include "plimsoll.when.marked" . -}}
{{- $closedPods = dict "significant-or-marked" (printf "request.operation == 'CREATE' ? %s : (\n%s)" $marked $significant.significant) -}}
{{- $open = dict "rules" (list "workloads" "newPods")
  "when" (dict "unmarked-if-a-pod" (printf "request.resource.resource != 'pods' || !(%s)" $marked)) -}}
{{- $sameTemplate = printf "request.resource.resource == 'pods' ? !(%s) :\n%s" $marked $sameTemplate -}}
{{- end -}}
# No request matches two of these webhooks. They differ in what happens while plimsoll is down.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ include "plimsoll.fullname" . }}
  {{- include "plimsoll.webhookMetadata" . | nindent 2 }}
webhooks:
{{ include "plimsoll.webhook" (dict "root" . "path" "/validate"
  "name" "pods" "closed" true "rules" (list "pods") "namespaces" "optedIn" "when" $closedPods) }}

{{- if eq (dig "workloads" "" $config) "deny" }}
{{ include "plimsoll.webhook" (dict "root" . "path" "/validate"
  "name" "workloads" "closed" true "rules" (list "workloads") "namespaces" "optedIn"
  "when" (dict "new-template" $newTemplate)) }}
{{ include "plimsoll.webhook" (dict "root" . "path" "/validate"
  "name" "workloads.unchanged" "closed" false "rules" $open.rules "namespaces" "optedIn"
  "when" (dict "same-template" $sameTemplate)) }}
{{- else }}
{{- /* These reviews only warn, and the workload's pods will be judged in their turn. */}}
{{ include "plimsoll.webhook" (dict "root" . "path" "/validate"
  "name" "workloads" "closed" false "rules" $open.rules "namespaces" "optedIn" "when" $open.when) }}
{{- end }}

{{- if not (include "plimsoll.enforcesEverywhere" .) }}
{{ include "plimsoll.webhook" (dict "root" . "path" "/validate"
  "name" "unmanaged" "closed" false "rules" (list "pods" "workloads") "namespaces" "notOptedIn" "when" $significant) }}
{{- end }}

{{- if .Values.failOpenNamespaces }}
{{ include "plimsoll.webhook" (dict "root" . "path" "/validate"
  "name" "fail-open" "closed" false "rules" (list "pods" "workloads") "namespaces" "failOpen" "when" $significant) }}
{{- end }}
{{ include "plimsoll.webhook" (dict "root" . "path" "/validate"
  "name" "workloads.custom" "closed" false "rules" (list "customWorkloads") "namespaces" "reviewed"
  "when" (dict "new-spec" (include "plimsoll.when.customWorkload" .))) }}
{{ include "plimsoll.namespaceWebhooks" (dict "root" . "path" "/validate") }}

{{- /*
The CRD checks what it can, and an exemption that plimsoll cannot read grants nothing. But only
plimsoll can hold one to the limits, or tell a true record of who granted it from a forged one.
*/}}
{{- $record := include "plimsoll.when.grantRecord" . }}
{{ include "plimsoll.webhook" (dict "root" . "path" "/validate"
  "name" "exemptions" "closed" (hasKey $config "exemptionLimits") "rules" (list "exemptions")
  "when" (dict "same-record" (print "!" $record))) }}
{{ include "plimsoll.webhook" (dict "root" . "path" "/validate"
  "name" "exemptions.record" "closed" true "rules" (list "exemptions") "when" (dict "new-record" $record)) }}
{{ include "plimsoll.webhook" (dict "root" . "path" "/validate"
  "name" "exemptions.deleted" "closed" false "rules" (list "deletedExemptions")) }}

{{- if .Values.webhooks.enterFailsClosed }}
{{ include "plimsoll.webhook" (dict "root" . "path" "/validate"
  "name" "enter" "closed" true "rules" (list "entering") "namespaces" "optedIn") }}
{{- else }}
{{- /*
A caller can make its own call time out, so the guard fails closed wherever a pod can reach the host.
Whoever may enter every pod gains nothing by that, and may be needed to end the outage.
*/}}
{{- $mayEnterAll := include "plimsoll.when.mayEnterAll" . }}
{{ include "plimsoll.webhook" (dict "root" . "path" "/validate"
  "name" "enter" "closed" true "rules" (list "entering") "namespaces" "withoutFloor"
  "when" (dict "may-not-enter-all" (print "!" $mayEnterAll))) }}
{{ include "plimsoll.webhook" (dict "root" . "path" "/validate"
  "name" "enter.trusted" "closed" false "rules" (list "entering") "namespaces" "withoutFloor"
  "when" (dict "may-enter-all" $mayEnterAll)) }}
{{ include "plimsoll.webhook" (dict "root" . "path" "/validate"
  "name" "enter.floor" "closed" false "rules" (list "entering") "namespaces" "withFloor") }}
{{- end }}
{{- if .Values.failOpenNamespaces }}
{{ include "plimsoll.webhook" (dict "root" . "path" "/validate"
  "name" "enter.fail-open" "closed" false "rules" (list "entering") "namespaces" "failOpen") }}
{{- end }}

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
