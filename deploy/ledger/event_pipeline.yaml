---
# The usage ledger's source and sink, to add to the deployer's event pipeline.
sources:
  - name: tiered_usage
    events:
      - compute.instance.*
      - volume.*
      - snapshot.*
      - backup.*
      - share.*
      - image.*
      - floatingip.*
      - octavia.loadbalancer.*
    sinks: [tiered_usage]
sinks:
  - name: tiered_usage
    publishers:
      - notifier://?topic=ceilometer-tiered-usage
