# From a series' profile to its policy. The first row that matches wins, and a flag that a row
# does not name may be anything. Copy this file, edit it, and pass it with --policies.
format: 1

# Flags of your own, for profiles to set and rows to test.
flags: []

policies:
  - when: {critical: true}
    sampling: conservative
    storage: conservative

  - when: {dependency_root: true}
    sampling: conservative
    storage: conservative

  - when: {charged: true, raw_evidence: true}
    sampling: conservative
    storage: conservative

  - when: {charged: true}
    sampling: conservative
    storage: aggregated

  - when: {independent: true}
    sampling: tiered
    storage: conservative

  - sampling: tiered
    storage: aggregated
