groups:
  - name: plimsoll
    rules:
      - alert: PlimsollDown
        expr: absent(plimsoll_build_info) or max(plimsoll_ready) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No plimsoll replica is ready, or none is reporting. In namespaces that opted in, pods that need it must wait.
      - alert: PlimsollCallsFailing
        expr: sum by (name) (rate(apiserver_admission_webhook_rejection_count{name=~".+[.]plimsoll[.]dev", error_type="calling_webhook_error"}[5m])) > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: The API server is refusing requests because it cannot call {{ $labels.name }}.
      - alert: PlimsollFailingOpen
        expr: sum by (name) (rate(apiserver_admission_webhook_fail_open_count{name=~".+[.]plimsoll[.]dev"}[5m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The API server cannot call {{ $labels.name }}, and is letting requests through unreviewed.
      - alert: PlimsollErrors
        expr: sum by (reason) (rate(plimsoll_errors_total[5m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: plimsoll keeps failing with {{ $labels.reason }}.
      - alert: PlimsollSlow
        expr: histogram_quantile(0.99, sum by (le, route) (rate(plimsoll_review_duration_seconds_bucket[5m]))) > 0.5
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: One review in a hundred on /{{ $labels.route }} takes more than half a second.
      - alert: PlimsollSnapshotStale
        expr: max by (resource) (plimsoll_snapshot_age_seconds) > 60
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: plimsoll cannot watch {{ $labels.resource }}, so its copy is stale and reviews depend on live reads.
      - alert: PlimsollOlderThanCluster
        expr: max(plimsoll_cluster_versions_ahead) > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: The cluster is newer than plimsoll knows, so newer Pod Security checks may be missing. Upgrade plimsoll.
      - alert: PlimsollCertificateExpiring
        expr: min(plimsoll_certificate_expiry_timestamp_seconds > 0) - time() < 7 * 86400
        for: 1h
        labels:
          severity: critical
        annotations:
          summary: plimsoll's certificate expires soon and has not been renewed.
      # One alert before and after the expiry, so that nobody is told "resolved" just as pods start to be refused.
      - alert: PlimsollExemptionExpiring
        expr: |-
          (
            max by (exemption) (
              plimsoll_exemption_expiry_timestamp_seconds > time()
              or plimsoll_exemption_expiry_timestamp_seconds and on (exemption) plimsoll_exemption_last_used_timestamp_seconds
            ) - time() < 14 * 86400
          ) * on (exemption) group_right max by (exemption, owner) (plimsoll_exemption_owner_info{grant="false"})
        labels:
          severity: warning
        annotations:
          summary: >-
            The exemption {{ $labels.exemption }} of {{ $labels.owner }}
            {{ if gt $value 0.0 }}expires within 14 days. New pods that need it will then be refused.{{ else }}has expired,
            and new pods that need it are refused. Renew it or delete it.{{ end }}
      - alert: PlimsollExemptionInvalid
        expr: max(plimsoll_exemptions{state="invalid"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: An exemption cannot be read, and grants nothing.
