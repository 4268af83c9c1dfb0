# `promtool test rules` reads this. Each test names every alert that is firing at a given time.
rule_files: [../../charts/plimsoll/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: one ready replica, with a restart of both that is soon over, is healthy
    interval: 1m
    input_series:
      - {series: 'plimsoll_build_info{pod="a"}', values: 1x90}
      - {series: 'plimsoll_build_info{pod="b"}', values: 1x90}
      - {series: 'plimsoll_ready{pod="a"}', values: 1x66 0x3 1x20}
      - {series: 'plimsoll_ready{pod="b"}', values: 0x90}
      - {series: 'plimsoll_errors_total{reason="not_ready"}', values: 7x90}
      - {series: 'plimsoll_snapshot_age_seconds{resource="nodes"}', values: 0x68 20 80 140 0x18}
      - {series: plimsoll_cluster_versions_ahead, values: 0x90}
      - {series: 'plimsoll_certificate_expiry_timestamp_seconds', values: 31536000x90}
      - {series: 'plimsoll_exemption_expiry_timestamp_seconds{exemption="distant"}', values: 31536000x90}
      - {series: 'plimsoll_exemption_owner_info{exemption="distant",owner="sre",grant="false"}', values: 1x90}
      - {series: 'plimsoll_exemption_last_used_timestamp_seconds{exemption="distant"}', values: 1x90}
      - {series: 'plimsoll_exemptions{state="invalid"}', values: 0x90}
      - {series: 'plimsoll_review_duration_seconds_bucket{route="validate",le="0.25"}', values: 0+100x90}
      - {series: 'plimsoll_review_duration_seconds_bucket{route="validate",le="+Inf"}', values: 0+100x90}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="another.example.com"}', values: 0+5x90}
      - {series: 'apiserver_admission_webhook_rejection_count{name="pods.plimsoll.dev",error_type="no_error"}', values: 0+5x90}
    promql_expr_test:
      - {eval_time: 70m, expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', exp_samples: []}

  - name: no replica reports
    interval: 1m
    input_series:
      - {series: plimsoll_build_info, values: 1 1 stale}
      - {series: plimsoll_ready, values: 1 1 stale}
    promql_expr_test:
      - {eval_time: 6m, expr: *firing, exp_samples: []}
      - {eval_time: 7m, expr: *firing, exp_samples: &down [{labels: '{alertname="PlimsollDown"}', value: 1}]}

  - name: replicas run, and none is ready
    interval: 1m
    input_series:
      - {series: 'plimsoll_build_info{pod="a"}', values: 1x10}
      - {series: 'plimsoll_build_info{pod="b"}', values: 1x10}
      - {series: 'plimsoll_ready{pod="a"}', values: 0x10}
      - {series: 'plimsoll_ready{pod="b"}', values: 1 1 0x8}
    promql_expr_test:
      - {eval_time: 6m, expr: *firing, exp_samples: []}
      - {eval_time: 7m, expr: *firing, exp_samples: *down}

  - name: each other fault raises its alert
    interval: 1m
    input_series:
      - {series: plimsoll_build_info, values: 1x90}
      - {series: plimsoll_ready, values: 1x90}
      - {series: 'apiserver_admission_webhook_rejection_count{name="pods.plimsoll.dev",error_type="calling_webhook_error"}', values: 0+5x90}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="workloads.plimsoll.dev"}', values: 0+5x90}
      - {series: 'plimsoll_errors_total{reason="namespace_lookup"}', values: 0+1x90}
      - {series: 'plimsoll_review_duration_seconds_bucket{route="validate",le="0.25"}', values: 0+90x90}
      - {series: 'plimsoll_review_duration_seconds_bucket{route="validate",le="1.0"}', values: 0+100x90}
      - {series: 'plimsoll_review_duration_seconds_bucket{route="validate",le="+Inf"}', values: 0+100x90}
      - {series: 'plimsoll_snapshot_age_seconds{resource="nodes"}', values: 0x65 0+60x20}
      - {series: plimsoll_cluster_versions_ahead, values: 1x90}
      - {series: plimsoll_certificate_expiry_timestamp_seconds, values: 86400x90}
      - {series: 'plimsoll_exemption_expiry_timestamp_seconds{exemption="near"}', values: 864000x90}
      - {series: 'plimsoll_exemption_owner_info{exemption="near",owner="sre",grant="false"}', values: 1x90}
      - {series: 'plimsoll_exemptions{state="invalid"}', values: 1x90}
    promql_expr_test:
      - eval_time: 70m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="PlimsollCallsFailing"}', value: 1}
          - {labels: '{alertname="PlimsollFailingOpen"}', value: 1}
          - {labels: '{alertname="PlimsollErrors"}', value: 1}
          - {labels: '{alertname="PlimsollSlow"}', value: 1}
          - {labels: '{alertname="PlimsollSnapshotStale"}', value: 1}
          - {labels: '{alertname="PlimsollOlderThanCluster"}', value: 1}
          - {labels: '{alertname="PlimsollCertificateExpiring"}', value: 1}
          - {labels: '{alertname="PlimsollExemptionExpiring"}', value: 1}
          - {labels: '{alertname="PlimsollExemptionInvalid"}', value: 1}

  - name: an expiry is told to its owner, goes on if the exemption was in use, and is never about a grant
    interval: 1m
    input_series:
      # Both replicas report it. It expires after 10 minutes, and is renewed after 30.
      - {series: 'plimsoll_exemption_expiry_timestamp_seconds{exemption="agent",pod="a"}', values: 600x29 31536000x10}
      - {series: 'plimsoll_exemption_expiry_timestamp_seconds{exemption="agent",pod="b"}', values: 600x29 31536000x10}
      - {series: 'plimsoll_exemption_owner_info{exemption="agent",owner="sre",grant="false",pod="a"}', values: 1x40}
      - {series: 'plimsoll_exemption_owner_info{exemption="agent",owner="sre",grant="false",pod="b"}', values: 1x40}
      - {series: 'plimsoll_exemption_last_used_timestamp_seconds{exemption="agent",pod="a"}', values: 1x40}
      - {series: 'plimsoll_exemption_last_used_timestamp_seconds{exemption="agent",pod="b"}', values: 1x40}
      - {series: 'plimsoll_exemption_expiry_timestamp_seconds{exemption="unused"}', values: 600x40}
      - {series: 'plimsoll_exemption_owner_info{exemption="unused",owner="web",grant="false"}', values: 1x40}
      - {series: 'plimsoll_exemption_expiry_timestamp_seconds{exemption="debug.shop"}', values: 600x40}
      - {series: 'plimsoll_exemption_owner_info{exemption="debug.shop",owner="ada",grant="true"}', values: 1x40}
      - {series: 'plimsoll_exemption_last_used_timestamp_seconds{exemption="debug.shop"}', values: 1x40}
    alert_rule_test:
      - eval_time: 9m
        alertname: PlimsollExemptionExpiring
        exp_alerts:
          - exp_labels: &agent {exemption: agent, owner: sre, severity: warning}
            exp_annotations:
              summary: The exemption agent of sre expires within 14 days. New pods that need it will then be refused.
          - exp_labels: {exemption: unused, owner: web, severity: warning}
            exp_annotations:
              summary: The exemption unused of web expires within 14 days. New pods that need it will then be refused.
      - eval_time: 10m
        alertname: PlimsollExemptionExpiring
        exp_alerts: &expired
          - exp_labels: *agent
            exp_annotations:
              summary: The exemption agent of sre has expired, and new pods that need it are refused. Renew it or delete it.
      - {eval_time: 29m, alertname: PlimsollExemptionExpiring, exp_alerts: *expired}
      - {eval_time: 30m, alertname: PlimsollExemptionExpiring, exp_alerts: []}

  - name: replicas that disagree on the owner do not silence the alert
    interval: 1m
    input_series:
      - {series: 'plimsoll_exemption_expiry_timestamp_seconds{exemption="agent"}', values: 600x2}
      - {series: 'plimsoll_exemption_owner_info{exemption="agent",owner="sre",grant="false",pod="a"}', values: 1x2}
      - {series: 'plimsoll_exemption_owner_info{exemption="agent",owner="web",grant="false",pod="b"}', values: 1x2}
    promql_expr_test:
      - {eval_time: 1m, expr: *firing, exp_samples: [{labels: '{alertname="PlimsollExemptionExpiring"}', value: 2}]}
