format: 1
flags: [audited]
policies:
  - {when: {critical: true}, sampling: conservative, storage: conservative}
  - {when: {dependency_root: true}, sampling: conservative, storage: conservative}
  - {when: {audited: true, charged: any}, sampling: tiered, storage: conservative}
  - {when: {charged: true}, sampling: conservative, storage: aggregated}
  - {sampling: tiered, storage: aggregated}
