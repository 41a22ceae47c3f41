format: 1
profiles:
  - name: gold
    match: {metadata: {user_metadata.level: gold}}
    critical: true
  - name: books
    match: {project: shop, resource: web-3, meter: "memory.*"}
    audited: true
  - name: traffic
    match: {meter: network.outgoing.bytes}
    charged: true
    usage: {calculation: increase, unit: GiB}
  - name: volumes
    match: {meter: volume.size}
    charged: true
    raw_evidence: true
    usage: [{calculation: integral}, {calculation: max}, {calculation: p95, factor: 2}]
  - name: processor time
    match: {resource: db-é, meter: cpu}
    charged: true
    usage: {calculation: increase}
