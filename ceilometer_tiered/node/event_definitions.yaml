# The events that the usage ledger needs, and that Ceilometer does not define. Without these they
# do not say which resource they are about, or whose it now is. Add them at the end of
# event_definitions.yaml: of two definitions that match an event, Ceilometer takes the later.
- event_type: ['volume.manage.*', 'volume.manage_existing.*', 'volume.unmanage.*']
  traits:
    resource_id: {fields: payload.volume_id}
    status: {fields: payload.status}
    size: {type: int, fields: payload.size}
    type: {fields: payload.volume_type}
- event_type: ['snapshot.manage.*', 'snapshot.manage_existing.*', 'snapshot.unmanage.*']
  traits:
    resource_id: {fields: payload.snapshot_id}
    status: {fields: payload.status}
- event_type: ['backup.create.*', 'backup.delete.*', 'backup.restore.*', 'backup.exists']
  traits:
    resource_id: {fields: payload.backup_id}
    status: {fields: payload.status}
    display_name: {fields: payload.display_name}
    size: {type: int, fields: payload.size}
- event_type: ['share.transfer.accept.*', 'share.manage.*', 'share.unmanage.*']
  traits:
    resource_id: {fields: payload.share_id}
    project_id: {fields: payload.project_id}
    status: {fields: payload.status}
    size: {type: int, fields: payload.size}
    proto: {fields: payload.proto}
    availability_zone: {fields: payload.availability_zone}
