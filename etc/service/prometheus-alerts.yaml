groups:
  - name: ceilometer-tiered
    rules:
      - alert: TieredAgentSilent
        expr: tiered_agent_silent == 1
        annotations:
          summary: "{{ $labels.agent }} has stopped syncing, and may have stopped polling."
      - alert: TieredSourceDown
        expr: tiered_source_up == 0
        for: 15m
        annotations:
          summary: "The profile source {{ $labels.source }} is down, so its last answer stands."
      - alert: TieredServiceDown
        expr: absent(tiered_active_plan)
        for: 5m
        annotations:
          summary: "The service gives no metrics, so a silent agent would go unnoticed."
