# promtool test rules prometheus-alerts.test.yaml
rule_files: [prometheus-alerts.yaml]
tests:
  - name: TieredReadingsAtRisk
    interval: 1m
    input_series:
      - series: 'tiered_problem{link="polling", check="silent", severity="critical"}'
        values: _ _ 1 1 stale
    alert_rule_test:
      - {alertname: TieredReadingsAtRisk, eval_time: 1m}
      - alertname: TieredReadingsAtRisk
        eval_time: 2m
        exp_alerts:
          - exp_labels: {link: polling, check: silent, severity: critical}
            exp_annotations:
              summary: "Readers may lack readings: polling, silent. See 'tierctl status'."
      - {alertname: TieredReadingsAtRisk, eval_time: 4m}
  - name: TieredNeedsAttention
    interval: 1m
    input_series:
      - series: 'tiered_problem{link="plan", check="old", severity="warning"}'
        values: _ 1 1 1 stale
    alert_rule_test:
      - {alertname: TieredNeedsAttention, eval_time: 2m}
      - alertname: TieredNeedsAttention
        eval_time: 3m
        exp_alerts:
          - exp_labels: {link: plan, check: old, severity: warning}
            exp_annotations:
              summary: "Something needs attention: plan, old. See 'tierctl status'."
      - {alertname: TieredNeedsAttention, eval_time: 4m}
  - name: TieredServiceDown
    interval: 1m
    input_series:
      - series: 'tiered_active_plan'
        values: 1 1 stale _ _ 1
    alert_rule_test:
      - {alertname: TieredServiceDown, eval_time: 3m}
      - alertname: TieredServiceDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "The service gives no metrics, so a fault would go unnoticed."
      - {alertname: TieredServiceDown, eval_time: 5m}
