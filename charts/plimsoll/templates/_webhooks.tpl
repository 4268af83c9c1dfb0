{{/*
One webhook. Takes a dict of
  root        the chart's context
  name        the part before .plimsoll.dev
  path        /validate, /mutate or /mutate/mark
  closed      whether requests are refused while plimsoll is down
  rules       names of the "plimsoll.rules.*" below
  namespaces  the name of a "plimsoll.namespaces.*" below; optional
  when        CEL expressions by name, all of which must hold; optional
*/}}
{{- define "plimsoll.webhook" -}}
{{- $root := .root -}}
- name: {{ .name }}.plimsoll.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: {{ include "plimsoll.fullname" $root }}
      namespace: {{ $root.Release.Namespace | quote }}
      path: {{ .path }}
      port: 443
    {{- with $root.Values.tls.caBundle }}
    caBundle: {{ b64enc . }}
    {{- end }}
  failurePolicy: {{ ternary "Fail" "Ignore" .closed }}
  matchPolicy: Equivalent
  {{- if hasPrefix "/mutate" .path }}
  reinvocationPolicy: IfNeeded
  {{- end }}
  sideEffects: NoneOnDryRun
  timeoutSeconds: {{ $root.Values.webhooks.timeoutSeconds }}
  rules:
    {{- range .rules }}
    {{- include (print "plimsoll.rules." .) $root | nindent 4 }}
    {{- end }}
  {{- with .namespaces }}
  namespaceSelector:
    matchExpressions:
      {{- include (print "plimsoll.namespaces." .) $root | nindent 6 }}
  {{- end }}
  {{- with .when }}
  matchConditions:
    {{- range $name, $expression := . }}
    - name: {{ $name }}
      expression: |-
        {{- $expression | nindent 8 }}
    {{- end }}
  {{- end }}
{{- end -}}

{{- define "plimsoll.webhookMetadata" -}}
labels:
  {{- include "plimsoll.labels" . | nindent 2 }}
{{- $annotations := deepCopy (.Values.webhooks.annotations | default dict) }}
{{- if eq .Values.tls.source "certManager" }}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (printf "%s/%s" .Release.Namespace (include "plimsoll.fullname" .)) }}
{{- end }}
{{- with $annotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end -}}

{{/* Non-empty if the configuration opts every namespace in. */}}
{{- define "plimsoll.enforcesEverywhere" -}}
{{- $config := include "plimsoll.config" . | fromYaml -}}
{{- if or (eq (dig "manage" "" $config) "all") (has (dig "defaults" "enforce" "" $config) (list "baseline" "restricted" "hardened")) -}}
true
{{- end -}}
{{- end -}}

{{/* Rules. Only a webhook that fails open has DELETE, so that anything can always be deleted. */}}

{{- define "plimsoll.rule" -}}
- apiGroups: [{{ index . 0 | quote }}]
  apiVersions: [v1]
  resources: [{{ index . 1 }}]
  operations: [{{ index . 2 }}]
  scope: {{ index . 3 }}
{{- end -}}

{{- define "plimsoll.rules.pods" -}}
{{ include "plimsoll.rule" (list "" "pods" "CREATE, UPDATE" "Namespaced") }}
{{ include "plimsoll.rule" (list "" "pods/ephemeralcontainers" "UPDATE" "Namespaced") }}
{{- end -}}

{{- define "plimsoll.rules.newPods" -}}
{{ include "plimsoll.rule" (list "" "pods" "CREATE" "Namespaced") }}
{{- end -}}

{{- define "plimsoll.rules.newContainers" -}}
{{ include "plimsoll.rules.newPods" . }}
{{ include "plimsoll.rule" (list "" "pods/ephemeralcontainers" "UPDATE" "Namespaced") }}
{{- end -}}

{{- define "plimsoll.rules.entering" -}}
{{ include "plimsoll.rule" (list "" "pods/attach, pods/exec" "CONNECT" "Namespaced") }}
{{- end -}}

{{- define "plimsoll.rules.workloads" -}}
{{ include "plimsoll.rule" (list "" "podtemplates, replicationcontrollers" "CREATE, UPDATE" "Namespaced") }}
{{ include "plimsoll.rule" (list "apps" "daemonsets, deployments, replicasets, statefulsets" "CREATE, UPDATE" "Namespaced") }}
{{ include "plimsoll.rule" (list "batch" "cronjobs, jobs" "CREATE, UPDATE" "Namespaced") }}
{{- end -}}

{{- define "plimsoll.rule.anyVersion" -}}
- apiGroups: [{{ index . 0 | quote }}]
  apiVersions: ["*"]
  resources: {{ index . 1 | toJson }}
  operations: [CREATE, UPDATE]
  scope: Namespaced
{{- end -}}

{{/* The configuration names a kind and not its resource, so its whole group is matched. */}}
{{- define "plimsoll.rules.customWorkloads" -}}
{{- $resources := .Files.Get "files/custom-workloads.yaml" | fromYaml -}}
{{- range (include "plimsoll.config" . | fromYaml).workloadKinds }}{{ $_ := set $resources .group (list "*") }}{{ end -}}
{{- $rules := list -}}
{{- range $group, $names := $resources }}{{ $rules = append $rules (include "plimsoll.rule.anyVersion" (list $group $names)) }}{{ end -}}
{{ join "\n" $rules }}
{{- end -}}

{{/* Both subresources can change labels and annotations. */}}
{{- define "plimsoll.rules.namespaces" -}}
{{ include "plimsoll.rule" (list "" "namespaces, namespaces/finalize, namespaces/status" "CREATE, UPDATE" "Cluster") }}
{{- end -}}

{{- define "plimsoll.rules.exemptions" -}}
{{ include "plimsoll.rule" (list "plimsoll.dev" "podsecurityexemptions" "CREATE, UPDATE" "Cluster") }}
{{- end -}}

{{- define "plimsoll.rules.deletedExemptions" -}}
{{ include "plimsoll.rule" (list "plimsoll.dev" "podsecurityexemptions" "DELETE" "Cluster") }}
{{- end -}}

{{- define "plimsoll.rules.tokens" -}}
{{ include "plimsoll.rule" (list "" "serviceaccounts/token" "CREATE" "Namespaced") }}
{{- end -}}

{{/* Sets of namespaces. They go by kubernetes.io/metadata.name, the one label that nobody can change. */}}

{{- define "plimsoll.namespaces.reviewed" -}}
- key: kubernetes.io/metadata.name
  operator: NotIn
  values: {{ include "plimsoll.excludedNamespaces" . }}
{{- end -}}

{{- define "plimsoll.namespaces.failOpen" -}}
{{ include "plimsoll.namespaces.reviewed" . }}
- key: kubernetes.io/metadata.name
  operator: In
  values: {{ toJson .Values.failOpenNamespaces }}
{{- end -}}

{{- define "plimsoll.namespaces.mayWait" -}}
{{ include "plimsoll.namespaces.reviewed" . }}
{{- with .Values.failOpenNamespaces }}
- key: kubernetes.io/metadata.name
  operator: NotIn
  values: {{ toJson . }}
{{- end }}
{{- end -}}

{{- define "plimsoll.namespaces.optedIn" -}}
{{ include "plimsoll.namespaces.mayWait" . }}
{{- if not (include "plimsoll.enforcesEverywhere" .) }}
- key: plimsoll.dev/enforce
  operator: Exists
{{- end }}
{{- end -}}

{{/* Opted in, and the built-in keeps every new pod from the host. */}}
{{- define "plimsoll.namespaces.withFloor" -}}
{{ include "plimsoll.namespaces.optedIn" . }}
- key: pod-security.kubernetes.io/enforce
  operator: In
  values: [baseline, restricted]
{{- end -}}

{{- define "plimsoll.namespaces.withoutFloor" -}}
{{ include "plimsoll.namespaces.optedIn" . }}
- key: pod-security.kubernetes.io/enforce
  operator: NotIn
  values: [baseline, restricted]
{{- end -}}

{{- define "plimsoll.namespaces.notOptedIn" -}}
{{ include "plimsoll.namespaces.mayWait" . }}
- key: plimsoll.dev/enforce
  operator: DoesNotExist
{{- end -}}

{{- define "plimsoll.namespaces.managed" -}}
{{ include "plimsoll.namespaces.reviewed" . }}
{{- if ne (include "plimsoll.config" . | fromYaml | dig "manage" "") "all" }}
- key: plimsoll.dev/enforce
  operator: Exists
{{- end }}
{{- end -}}

{{/* Conditions. One that fails to evaluate refuses the request, so optional fields are guarded. */}}

{{/*
Pod Security looks at an update only if it brings a new image or a new container. The level
hardened also looks at a new toleration, if it can be of the control plane's taint.
*/}}
{{- define "plimsoll.when.significant" -}}
{{- $tolerations := "spec.?tolerations.orValue([]).filter(t, t.?key.orValue('') in ['', 'node-role.kubernetes.io/control-plane'])" -}}
request.resource.resource != 'pods' || request.operation == 'CREATE' || has(request.subResource) ||
object.spec.containers.map(c, c.image) != oldObject.spec.containers.map(c, c.image) ||
object.spec.?initContainers.orValue([]).map(c, c.image) != oldObject.spec.?initContainers.orValue([]).map(c, c.image) ||
object.{{ $tolerations }} !=
oldObject.{{ $tolerations }}
{{- end -}}

{{/* /mutate/mark has seen this new pod, or its sender pretends so, which gains nothing. */}}
{{- define "plimsoll.when.marked" -}}
dyn(object.metadata).?selfLink.orValue('') == 'plimsoll.dev/marked'
{{- end -}}

{{- define "plimsoll.when.newTemplate" -}}
request.operation == 'CREATE' || (
  request.resource.resource == 'podtemplates' ? object.template != oldObject.template :
  request.resource.resource == 'cronjobs' ? object.spec.jobTemplate.spec.template != oldObject.spec.jobTemplate.spec.template :
  object.spec.template != oldObject.spec.template)
{{- end -}}

{{/* A new object or a new spec, of a kind that plimsoll knows or is configured with. */}}
{{- define "plimsoll.when.customWorkload" -}}
{{- $known := .Files.Get "files/custom-workloads.yaml" | fromYaml -}}
(request.operation == 'CREATE' || object.metadata.?generation != oldObject.metadata.?generation)
{{- with (include "plimsoll.config" . | fromYaml).workloadKinds }} && (
  {{- range . }}
  request.kind.group == {{ toJson .group }} && request.kind.kind == {{ toJson .kind }} ||
  {{- end }}
  request.resource.resource in {{ toJson $known }}[?request.resource.group].orValue([]))
{{- end }}
{{- end -}}

{{/* Any label counts, as an exemption may select by it. Deleting a namespace changes none of these. */}}
{{- define "plimsoll.when.labelsOrRecord" -}}
request.operation == 'CREATE' || object.metadata.?labels != oldObject.metadata.?labels ||
['plimsoll.dev/lowered-by', 'plimsoll.dev/lowered-at', 'plimsoll.dev/lowered-from', 'plimsoll.dev/reason'].exists(key,
  object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])
{{- end -}}

{{/* A namespaceSelector sees only a Namespace's new labels, and so would miss one that opts out. */}}
{{- define "plimsoll.when.optedIn" -}}
[object, oldObject].exists(ns, ns != null && 'plimsoll.dev/enforce' in ns.metadata.?labels.orValue({}))
{{- end -}}

{{- define "plimsoll.when.grantRecord" -}}
['plimsoll.dev/granted-by', 'plimsoll.dev/granted-at', 'plimsoll.dev/reviewed-generation'].exists(key,
  object.metadata.?annotations[?key] != (oldObject == null ? optional.none() : oldObject.metadata.?annotations[?key]))
{{- end -}}

{{- define "plimsoll.when.mayEnterAll" -}}
authorizer.group('plimsoll.dev').resource('podsecurityexemptions').check('enter').allowed()
{{- end -}}

{{- define "plimsoll.when.kubelet" -}}
request.userInfo.?username.orValue('').startsWith('system:node:') && 'system:nodes' in request.userInfo.?groups.orValue([])
{{- end -}}

{{/* The webhooks for Namespaces, which are alike in both configurations. Takes root and path. */}}
{{- define "plimsoll.namespaceWebhooks" -}}
{{- $everywhere := include "plimsoll.enforcesEverywhere" .root -}}
{{- $changed := include "plimsoll.when.labelsOrRecord" . -}}
{{- $optedIn := include "plimsoll.when.optedIn" . -}}
{{- $when := dict "labels-or-record" $changed -}}
{{- if not $everywhere }}{{ $_ := set $when "opted-in" $optedIn }}{{ end -}}
{{ include "plimsoll.webhook" (dict "root" .root "path" .path
  "name" "namespaces" "closed" true "rules" (list "namespaces") "namespaces" "mayWait" "when" $when) }}
{{- if not $everywhere }}
{{ include "plimsoll.webhook" (dict "root" .root "path" .path
  "name" "namespaces.unmanaged" "closed" false "rules" (list "namespaces") "namespaces" "mayWait"
  "when" (dict "labels-or-record" $changed "not-opted-in" (print "!" $optedIn))) }}
{{- end }}
{{- if .root.Values.failOpenNamespaces }}
{{ include "plimsoll.webhook" (dict "root" .root "path" .path
  "name" "namespaces.fail-open" "closed" false "rules" (list "namespaces") "namespaces" "failOpen"
  "when" (dict "labels-or-record" $changed)) }}
{{- end }}
{{- end -}}
