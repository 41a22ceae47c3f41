---
sources:
    - name: everything
      meters: ["*"]
      sinks: [gnocchi]
sinks:
    - name: gnocchi
      publishers:
          - tiered://?to=gnocchi://
          # For the usage ledger, once the service reads its queue:
          # - notifier://?topic=ceilometer-tiered-usage
