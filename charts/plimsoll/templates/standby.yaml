{{- if (.Values.standby).enabled -}}
{{- $name := printf "%s-standby" (include "plimsoll.fullname" .) -}}
{{- $config := include "plimsoll.config" . | fromYaml -}}
{{- $hardened := $config.hardened | default dict -}}
{{- /* The registries as regular expressions. A `*` stays within the registry, the path or the tag. */ -}}
{{- $registries := list -}}
{{- range $hardened.registries -}}
{{- $version := regexFind `[:@][^/]*$` . -}}
{{- $steps := regexSplit "/" (trimSuffix $version . | regexQuoteMeta) 2 -}}
{{- $repository := first $steps | replace `\*` `[^/:@]*` -}}
{{- if eq (len $steps) 2 -}}
{{- $repository = printf "%s/%s" (first $steps | replace `\*` `[^/]*`) (last $steps | replace `\*` `[^:@]*`) -}}
{{- else if eq (first $steps) `\*` -}}
{{- $repository = `([^/]*/)?[^:@]*` -}}
{{- end -}}
{{- $registry := print $repository (regexQuoteMeta $version | replace `\*` `[^/]*` | default `([:@][^/]*)?`) -}}
{{- /* An escaped star matches no image that can be pulled. */ -}}
{{- $registries = append $registries (ternary "^$" (printf "^%s$" $registry) (contains `\*` .)) -}}
{{- end -}}
{{- $rules := .Files.Get "files/standby-rules.yaml" | fromYaml -}}
# Judges the new pods that plimsoll did not mark, which is all of them while it is down.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
spec:
  failurePolicy: {{ $rules.failurePolicy }}
  paramKind:
    apiVersion: plimsoll.dev/v1
    kind: StandbyTable
  matchConstraints:
    matchPolicy: Equivalent
    resourceRules:
      {{- include "plimsoll.rules.newPods" . | nindent 6 }}
    {{- /* Not in the binding: a missing CRD refuses a request before the binding's selector is read. */}}
    namespaceSelector:
      matchExpressions:
        {{- include "plimsoll.namespaces.optedIn" . | nindent 8 }}
    objectSelector: {}
  matchConditions:
    - name: unmarked
      expression: |-
        !({{ include "plimsoll.when.marked" . }})
  variables:
    - name: settings
      expression: |-
        {
          "enforce": dyn({{ dig "defaults" "enforce" "" $config | default "privileged" | toJson }}),
          "version": dyn({{ dig "defaults" "enforce-version" "" $config | default "latest" | toJson }}),
          {{- range $list := list "namespaces" "usernames" "runtimeClasses" }}
          {{ quote $list }}: dyn({{ dig "exemptions" $list list $config | default list | toJson }}),
          {{- end }}
          {{- if hasKey $hardened "controls" }}
          "hardenedControls": dyn({{ $hardened.controls | default list | toJson }}),
          {{- end }}
          "registries": dyn({{ join "|" $registries | toJson }}),
          "manageAll": dyn({{ eq (dig "manage" "" $config) "all" }})
        }
    {{- toYaml $rules.variables | nindent 4 }}
  validations:
    {{- toYaml $rules.validations | nindent 4 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
  paramRef:
    name: plimsoll
    {{- /* Allow would skip the whole policy, and not just the exemptions. */}}
    parameterNotFoundAction: Deny
{{- end }}
