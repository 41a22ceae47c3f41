# What each series is for. Copy this file, edit it, and pass it with --profiles.
# A series that no profile selects is independent and nothing else.
format: 1

profiles:
  - name: gold instances
    match:
      metadata:
        user_metadata.service_level: gold
    critical: true

  - name: shared databases
    match:
      project: 7d1c0a9e5b3f4c2e8a6d9f0b1c2e3a4d
      metadata:
        display_name: "db-*"
    dependency_root: true

  - name: billed traffic and storage
    match:
      meter: [network.outgoing.bytes, volume.size, "storage.objects*"]
    charged: true

  - name: counts that follow the bytes
    match:
      meter: ["network.*.packets*", "disk.device.*.requests"]
    independent: false
