# What a public cloud might charge. Copy it among [profiles_files] paths, and delete what you do
# not sell. With `metadata = volume_type` under [ledger], a month's invoice lines are:
#
#   tierctl usage export --begin 2024-01 --groupby project,flavor,volume_type
#
# Stock's polling.yaml polls instances and volumes. Add the meters of the rest.
profiles:
  # A stopped instance is billed. One that is shelved, soft-deleted or in error is not.
  - name: instances
    match: {meter: vcpus}
    charged: true
    usage: {calculation: hours, unit: instance-hours}

  - name: volumes
    match: {meter: volume.size}
    charged: true
    usage: {calculation: integral, unit: GiB}

  # Notifications make snapshot.size and backup.size of the same resources. Charge only one pair.
  - name: snapshots and backups
    match: {meter: [volume.snapshot.size, volume.backup.size]}
    charged: true
    usage: {calculation: integral, unit: GiB}

  - name: addresses
    match: {meter: ip.floating}
    charged: true
    usage: {calculation: hours, unit: address-hours}

  - name: load balancers
    match: {meter: loadbalancer.provisioning}
    charged: true
    usage: {calculation: hours, unit: balancer-hours}

  - name: traffic
    match: {meter: network.outgoing.bytes}
    charged: true
    usage: {calculation: increase, unit: GiB}

  - name: object storage
    match: {meter: [storage.objects.size, radosgw.objects.size]}
    charged: true
    usage: {calculation: integral, unit: GiB}

  - name: object requests
    match: {meter: radosgw.api.request}
    charged: true
    usage: {calculation: increase}
