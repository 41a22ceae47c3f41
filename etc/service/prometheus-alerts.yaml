# The service makes every check itself, so these fire on just what 'tierctl status' shows.
groups:
  - name: ceilometer-tiered
    rules:
      - alert: TieredReadingsAtRisk
        expr: tiered_problem{severity="critical"} > 0
        labels:
          severity: critical
        annotations:
          summary: "Readers may lack readings: {{ $labels.link }}, {{ $labels.check }}. See 'tierctl status'."
      - alert: TieredNeedsAttention
        expr: tiered_problem{severity="warning"} > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "Something needs attention: {{ $labels.link }}, {{ $labels.check }}. See 'tierctl status'."
      - alert: TieredServiceDown
        expr: absent(tiered_active_plan)
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "The service gives no metrics, so a fault would go unnoticed."
