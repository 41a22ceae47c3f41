# What the usage ledger knows of each type of resource. docs/billing.md explains the keys.

instance:
  service: Nova
  category: Compute
  on_hypervisor: true
  prefix: compute.instance
  id: [instance_id, resource_id]
  events:
    creating: create.start
    created: create.end
    # Each of these gives the guest a new process, whose counters start from zero.
    starting:
      [reboot.start, power_on.start, resume.start, rebuild.start, unshelve.start, restore.start,
       finish_resize.start, resize.revert.start, rescue.start, unrescue.start]
    started:
      [reboot.end, power_on.end, resume.end, rebuild.end, unshelve.end, restore.end,
       finish_resize.end, resize.revert.end, rescue.end, unrescue.end]
    exists: exists
    deleting: [delete.start, shutdown.*, soft_delete.start]
    deleted: delete.end
  leads_to:
    running: [power_on.end, resume.end, unshelve.end, restore.end, unpause.end]
    stopped: power_off.end
    suspended: suspend.end
    paused: pause.end
    shelved: [shelve.end, shelve_offload.end]
    binned: soft_delete.end
    error: create.error
  leads_from:
    shelved: unshelve.end
    binned: restore.end
  state_keys: [state, vm_state, status]
  states:
    building: [building, build, pending]
    running: [active, running, resized, verify_resize, reboot, hard_reboot, migrating]
    stopped: [stopped, shutoff, shutdown]
    shelved: [shelved, shelved_offloaded]
    binned: [soft-delete, soft_deleted]
    error: [error, crashed]
  polled_keys: [instance_host, flavor]
  notified_keys: [launched_at, created_at, flavor_name]
  built_key: launched_at
  attributes:
    flavor_name: [flavor.name, instance_type]
    flavor_id: [flavor.id, instance_flavor_id]
    image_ref: [image.id]
    host: [instance_host]
    server_group: [user_metadata.server_group]
  meters:
    size: [vcpus, memory, instance, disk.root.size, disk.ephemeral.size]
    measured:
      [cpu, power.state, memory.*, disk.device.*, disk.read.*, disk.write.*, perf.*,
       network.incoming.*, network.outgoing.*]
  # Stock's polling.yaml polls none of these, but every poll of an instance has them as metadata.
  in_metadata:
    vcpus: {key: vcpus, unit: vcpu}
    memory: {key: memory_mb, unit: MiB}
    disk.root.size: {key: disk_gb, unit: GiB}
    disk.ephemeral.size: {key: ephemeral_gb, unit: GiB}

volume:
  service: Cinder
  category: Storage
  unit: GiB
  prefix: volume
  id: [resource_id, volume_id]
  events: &storage_events
    creating: [create.start, manage.start, manage_existing.start]
    created: [create.end, manage.end, manage_existing.end]
    exists: exists
    transferred: transfer.accept.end
    deleting: [delete.start, unmanage.start]
    deleted: [delete.end, unmanage.end]
  leads_to: &failures
    error: [create.error, manage.error]
  states: &storage_states
    building: [creating, downloading, managing, creating_from_snapshot, manage_starting]
    error: [error, error_*, "*_error"]
    deleting: [deleting, unmanaging, unmanage_starting]
    deleted: [deleted, unmanaged]
  polled_keys: attachments
  notified_keys: display_name
  attributes:
    display_name: name
    volume_type: type
  # A notification has the type's id where a poll has its name.
  named:
    volume_type: volume_type_id
  meters:
    size: [volume.size, volume]

snapshot:
  service: Cinder
  category: Storage
  unit: GiB
  prefix: snapshot
  id: [resource_id, snapshot_id]
  events: *storage_events
  leads_to: *failures
  states: *storage_states
  polled_keys: volume_id
  notified_keys: display_name
  attributes:
    display_name: name
  meters:
    size: [snapshot.size, volume.snapshot.size, snapshot]

backup:
  service: Cinder
  category: Storage
  unit: GiB
  prefix: backup
  id: [resource_id, backup_id]
  # Under Ceilometer's own event definitions, a backup's events do not say which backup.
  events_lack_id: true
  events: *storage_events
  leads_to: *failures
  states: *storage_states
  polled_keys: volume_id
  notified_keys: display_name
  attributes:
    display_name: name
  meters:
    size: [backup.size, volume.backup.size, backup]

share:
  service: Manila
  category: Storage
  unit: GiB
  prefix: share
  id: [resource_id, share_id]
  events: *storage_events
  leads_to: *failures
  states: *storage_states
  polled_keys: share_type
  notified_keys: protocol
  attributes:
    display_name: name
    protocol: proto
  meters:
    size: [manila.share.size, share.size]
    presence: manila.share.status

image:
  service: Glance
  category: Storage
  prefix: image
  events:
    creating: create
    created: [upload, activate]
    exists: exists
    deleted: delete
  states:
    building: [queued, saving, uploading, importing]
    error: killed
    binned: pending_delete
  polled_keys: visibility
  attributes:
    display_name: name
  meters:
    size: [image.size, image]

floating_ip:
  service: Neutron
  category: Networking
  prefix: floatingip
  events: &usual_events
    creating: create.start
    created: create.end
    exists: exists
    deleting: delete.start
    deleted: delete.end
  polled_keys: floating_ip_address
  attributes:
    display_name: floating_ip_address
  meters:
    presence: ip.floating

load_balancer:
  service: Octavia
  category: Networking
  prefix: [octavia.loadbalancer, loadbalancer]
  id: [resource_id, loadbalancer_id]
  events: *usual_events
  state_keys: [provisioning_status]
  states:
    building: pending_create
    deleting: pending_delete
  polled_keys: provisioning_status
  attributes:
    display_name: name
  meters:
    presence: [loadbalancer, loadbalancer.operating, loadbalancer.provisioning,
               network.services.lb.loadbalancer]

network_service:
  service: Neutron
  category: Networking
  prefix: [firewall, firewall_group, vpnservice]
  events: *usual_events
  attributes:
    display_name: name
  meters:
    presence: [network.services.firewall, network.services.vpn]

swift_storage:
  service: Swift
  category: Storage
  meters:
    stored: [storage.objects, storage.objects.size, storage.objects.containers, storage.containers.*]
    measured: [storage.objects.*.bytes, storage.api.request]

rgw_storage:
  service: Ceph RGW
  category: Storage
  meters:
    stored: [radosgw.objects, radosgw.objects.*, radosgw.containers.*]
    log: radosgw.api.request

# Any other event, by what follows its first word.
other:
  polled_keys: instance_host
  notified_keys: launched_at
  attributes:
    flavor_id: flavor.id
    server_group: user_metadata.server_group
  events:
    creating: [create.start, manage.start]
    created: [create, create.end, manage.end]
    exists: exists
    deleting: delete.start
    deleted: [delete, delete.end, deleted]
  leads_to: *failures
