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
      - alert: TieredPlanOld
        expr: tiered_plan_age_seconds > 30 * 86400
        annotations:
          summary: "The active plan is over 30 days old. Apply a newer one, or set [plans] auto_apply."
      - alert: TieredLearningFailing
        expr: tiered_learning_failed == 1
        for: 3h
        annotations:
          summary: "Learning keeps failing. 'tierctl status' says why."
      - alert: TieredLearningLate
        expr: tiered_learning_age_seconds > 2 * (tiered_learning_interval_seconds > 0) + 3600
        annotations:
          summary: "Learning has missed two turns. See 'tierctl job list --kind learn'."
      - alert: TieredHistoryPartial
        expr: tiered_unread_series > 0
        for: 25h
        annotations:
          summary: "Learning could not read some series, twice running. Check the store of history."
      - alert: TieredCandidatesRefused
        expr: tiered_refused_candidates >= 3
        annotations:
          summary: "auto_apply has held back three candidates in a row. 'tierctl status' says why."
      - alert: TieredWorkerDown
        expr: tiered_worker_up == 0
        for: 2m
        annotations:
          summary: "No worker is running, so new alarms are not protected."
      - alert: TieredJobBacklog
        expr: tiered_oldest_job_age_seconds > 7200
        annotations:
          summary: "A job has been unfinished for two hours. See 'tierctl job list'."
      - alert: TieredMostlyUntiered
        expr: tiered_untiered_share > 0.6
        for: 1d
        annotations:
          summary: "Most series have no tier. 'tierctl tier list' says why."
      - alert: TieredSuspendedLong
        expr: tiered_suspended_seconds > 86400
        annotations:
          summary: "Plans have been suspended for a day. 'tierctl audit list' says by whom."
      - alert: TieredSavingsLow
        expr: tiered_recent_share_of_stock{work="messages"} > 0.5 and on (instance) tiered_active_plan > 0 and on (instance) tiered_suspended == 0
        for: 1d
        annotations:
          summary: "Agents send over half of stock's samples. See 'tierctl override list'."
      - alert: TieredLinkBroken
        expr: tiered_link_problems > 0
        for: 5m
        annotations:
          summary: "Samples may not be reaching their readers: {{ $labels.link }}. See 'tierctl status'."
      - alert: TieredAgentStuck
        expr: tiered_agent_stuck == 1
        annotations:
          summary: "{{ $labels.agent }} syncs, but does not take what it is sent."
      - alert: TieredReportRefused
        expr: tiered_agent_report_refused == 1
        for: 15m
        annotations:
          summary: "The reports of {{ $labels.agent }} are refused. 'tierctl status' says why."
      - alert: TieredLookFailing
        expr: tiered_watch_agents{state="failed"} > 0
        for: 15m
        annotations:
          summary: "Some agents cannot look, and poll by the schedule alone. See 'tierctl status'."
