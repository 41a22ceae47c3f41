# What the usage ledger charges, unless CEILOMETER_TIERED_PROFILES names another file.
profiles:
  - match: {meter: cpu}
    charged: true
    usage: {calculation: increase, unit: s}
  - match: {meter: network.outgoing.bytes}
    charged: true
    usage: {calculation: increase, unit: GiB}
  - match: {meter: volume.size}
    charged: true
    usage: {calculation: integral}
