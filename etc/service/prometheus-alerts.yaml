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
      - alert: TieredUsageBehind
        expr: time() - tiered_usage_queue_read_timestamp_seconds > 900
        for: 5m
        annotations:
          summary: "The usage ledger is not keeping up with its queue."
      - alert: TieredUsageSetAside
        expr: delta(tiered_usage_set_aside[1h]) > 0
        annotations:
          summary: "The usage ledger has set samples aside. See 'tierctl usage status'."
      - alert: TieredServiceDown
        expr: absent(tiered_active_plan)
        for: 5m
        annotations:
          summary: "The service gives no metrics, so a silent agent would go unnoticed."
