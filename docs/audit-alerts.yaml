# Values for the chart of kube-state-metrics, which turn each Report's summary into a metric.
rbac:
  extraRules:
    - {apiGroups: [openreports.io], resources: [reports], verbs: [list, watch]}
customResourceState:
  enabled: true
  config:
    spec:
      resources:
        - groupVersionKind: {group: openreports.io, version: v1alpha1, kind: Report}
          labelsFromPath: {namespace: [metadata, namespace], name: [metadata, name], source: [source]}
          metrics:
            - name: report_failures
              help: Results that fail
              each: {type: Gauge, gauge: {path: [summary, fail]}}
---
# Prometheus rules, which then tell of a violation, and of an audit that has stopped.
- alert: PodSecurityViolated
  expr: sum by (namespace) (kube_customresource_report_failures{source="plimsoll"}) > 0
- alert: PodSecurityAuditStale
  expr: time() - kube_cronjob_status_last_successful_time{cronjob="plimsoll-audit"} > 3 * 3600
