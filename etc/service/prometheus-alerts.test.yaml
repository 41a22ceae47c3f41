# Run with: promtool test rules prometheus-alerts.test.yaml
# Each series is sound for 30 hours, and then at fault.
rule_files: [prometheus-alerts.yaml]
evaluation_interval: 5m
tests:
  - name: TieredPlanOld
    interval: 5m
    input_series:
      - {series: 'tiered_plan_age_seconds', values: 2000000x360 3000000x360}
    alert_rule_test:
      - {eval_time: 29h, alertname: TieredPlanOld}
      - eval_time: 59h
        alertname: TieredPlanOld
        exp_alerts:
          - exp_labels: {}
            exp_annotations:
              summary: "The active plan is over 30 days old. Apply a newer one, or set [plans] auto_apply."
  - name: TieredLearningFailing
    interval: 5m
    input_series:
      - {series: 'tiered_learning_failed', values: 0x360 1x360}
    alert_rule_test:
      - {eval_time: 29h, alertname: TieredLearningFailing}
      - eval_time: 59h
        alertname: TieredLearningFailing
        exp_alerts:
          - exp_labels: {}
            exp_annotations:
              summary: "Learning keeps failing. 'tierctl status' says why."
  - name: TieredLearningLate
    interval: 5m
    input_series:
      - {series: 'tiered_learning_age_seconds', values: 90000x360 200000x360}
      - {series: 'tiered_learning_interval_seconds', values: 86400x360 86400x360}
    alert_rule_test:
      - {eval_time: 29h, alertname: TieredLearningLate}
      - eval_time: 59h
        alertname: TieredLearningLate
        exp_alerts:
          - exp_labels: {}
            exp_annotations:
              summary: "Learning has missed two turns. See 'tierctl job list --kind learn'."
  - name: TieredHistoryPartial
    interval: 5m
    input_series:
      - {series: 'tiered_unread_series', values: 0x360 5x360}
    alert_rule_test:
      - {eval_time: 29h, alertname: TieredHistoryPartial}
      - eval_time: 59h
        alertname: TieredHistoryPartial
        exp_alerts:
          - exp_labels: {}
            exp_annotations:
              summary: "Learning could not read some series, twice running. Check the store of history."
  - name: TieredCandidatesRefused
    interval: 5m
    input_series:
      - {series: 'tiered_refused_candidates', values: 2x360 3x360}
    alert_rule_test:
      - {eval_time: 29h, alertname: TieredCandidatesRefused}
      - eval_time: 59h
        alertname: TieredCandidatesRefused
        exp_alerts:
          - exp_labels: {}
            exp_annotations:
              summary: "auto_apply has held back three candidates in a row. 'tierctl status' says why."
  - name: TieredWorkerDown
    interval: 5m
    input_series:
      - {series: 'tiered_worker_up', values: 1x360 0x360}
    alert_rule_test:
      - {eval_time: 29h, alertname: TieredWorkerDown}
      - eval_time: 59h
        alertname: TieredWorkerDown
        exp_alerts:
          - exp_labels: {}
            exp_annotations:
              summary: "No worker is running, so new alarms are not protected."
  - name: TieredJobBacklog
    interval: 5m
    input_series:
      - {series: 'tiered_oldest_job_age_seconds', values: 600x360 8000x360}
    alert_rule_test:
      - {eval_time: 29h, alertname: TieredJobBacklog}
      - eval_time: 59h
        alertname: TieredJobBacklog
        exp_alerts:
          - exp_labels: {}
            exp_annotations:
              summary: "A job has been unfinished for two hours. See 'tierctl job list'."
  - name: TieredMostlyUntiered
    interval: 5m
    input_series:
      - {series: 'tiered_untiered_share', values: 0.4x360 0.7x360}
    alert_rule_test:
      - {eval_time: 29h, alertname: TieredMostlyUntiered}
      - eval_time: 59h
        alertname: TieredMostlyUntiered
        exp_alerts:
          - exp_labels: {}
            exp_annotations:
              summary: "Most series have no tier. 'tierctl tier list' says why."
  - name: TieredSuspendedLong
    interval: 5m
    input_series:
      - {series: 'tiered_suspended_seconds', values: 3600x360 90000x360}
    alert_rule_test:
      - {eval_time: 29h, alertname: TieredSuspendedLong}
      - eval_time: 59h
        alertname: TieredSuspendedLong
        exp_alerts:
          - exp_labels: {}
            exp_annotations:
              summary: "Plans have been suspended for a day. 'tierctl audit list' says by whom."
  - name: TieredSavingsLow
    interval: 5m
    input_series:
      - {series: 'tiered_recent_share_of_stock{work="messages"}', values: 0.2x360 0.7x360}
      - {series: 'tiered_active_plan', values: 1x360 1x360}
      - {series: 'tiered_suspended', values: 0x360 0x360}
    alert_rule_test:
      - {eval_time: 29h, alertname: TieredSavingsLow}
      - eval_time: 59h
        alertname: TieredSavingsLow
        exp_alerts:
          - exp_labels: {work: messages}
            exp_annotations:
              summary: "Agents send over half of stock's samples. See 'tierctl override list'."
  - name: TieredAgentStuck
    interval: 5m
    input_series:
      - {series: 'tiered_agent_stuck{agent="node"}', values: 0x360 1x360}
    alert_rule_test:
      - {eval_time: 29h, alertname: TieredAgentStuck}
      - eval_time: 59h
        alertname: TieredAgentStuck
        exp_alerts:
          - exp_labels: {agent: node}
            exp_annotations:
              summary: "node syncs, but does not take what it is sent."
  - name: TieredReportRefused
    interval: 5m
    input_series:
      - {series: 'tiered_agent_report_refused{agent="node"}', values: 0x360 1x360}
    alert_rule_test:
      - {eval_time: 29h, alertname: TieredReportRefused}
      - eval_time: 59h
        alertname: TieredReportRefused
        exp_alerts:
          - exp_labels: {agent: node}
            exp_annotations:
              summary: "The reports of node are refused. 'tierctl status' says why."
  - name: TieredLookFailing
    interval: 5m
    input_series:
      - {series: 'tiered_watch_agents{state="failed"}', values: 0x360 2x360}
    alert_rule_test:
      - {eval_time: 29h, alertname: TieredLookFailing}
      - eval_time: 59h
        alertname: TieredLookFailing
        exp_alerts:
          - exp_labels: {state: failed}
            exp_annotations:
              summary: "Some agents cannot look, and poll by the schedule alone. See 'tierctl status'."
  - name: TieredAgentSilent
    interval: 5m
    input_series:
      - {series: 'tiered_agent_silent{agent="node"}', values: 0x360 1x360}
    alert_rule_test:
      - {eval_time: 29h, alertname: TieredAgentSilent}
      - eval_time: 59h
        alertname: TieredAgentSilent
        exp_alerts:
          - exp_labels: {agent: node}
            exp_annotations:
              summary: "node has stopped syncing, and may have stopped polling."
  - name: TieredSourceDown
    interval: 5m
    input_series:
      - {series: 'tiered_source_up{source="aodh"}', values: 1x360 0x360}
    alert_rule_test:
      - {eval_time: 29h, alertname: TieredSourceDown}
      - eval_time: 59h
        alertname: TieredSourceDown
        exp_alerts:
          - exp_labels: {source: aodh}
            exp_annotations:
              summary: "The profile source aodh is down, so its last answer stands."
  - name: TieredUsageBehind
    interval: 5m
    input_series:
      - {series: 'tiered_usage_queue_read_timestamp_seconds', values: 0+300x360 108000x360}
    alert_rule_test:
      - {eval_time: 29h, alertname: TieredUsageBehind}
      - eval_time: 59h
        alertname: TieredUsageBehind
        exp_alerts:
          - exp_labels: {}
            exp_annotations:
              summary: "The usage ledger is not keeping up with its queue."
  - name: TieredUsageSetAside
    interval: 5m
    input_series:
      - {series: 'tiered_usage_set_aside', values: 0x360 0+1x360}
    alert_rule_test:
      - {eval_time: 29h, alertname: TieredUsageSetAside}
      - eval_time: 59h
        alertname: TieredUsageSetAside
        exp_alerts:
          - exp_labels: {}
            exp_annotations:
              summary: "The usage ledger has set samples aside. See 'tierctl usage status'."
  - name: TieredServiceDown
    interval: 5m
    input_series:
      - {series: 'tiered_active_plan', values: 1x360}
    alert_rule_test:
      - {eval_time: 29h, alertname: TieredServiceDown}
      - eval_time: 59h
        alertname: TieredServiceDown
        exp_alerts:
          - exp_labels: {}
            exp_annotations:
              summary: "The service gives no metrics, so a silent agent would go unnoticed."
  - name: TieredLinkBroken
    interval: 5m
    input_series:
      - {series: 'tiered_link_problems{link="readings"}', values: 0x360 1x360}
    alert_rule_test:
      - {eval_time: 29h, alertname: TieredLinkBroken}
      - eval_time: 59h
        alertname: TieredLinkBroken
        exp_alerts:
          - exp_labels: {link: readings}
            exp_annotations:
              summary: "Samples may not be reaching their readers: readings. See 'tierctl status'."
