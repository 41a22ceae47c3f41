---
# For a polling.yaml of your own: tierctl enable --snippets --polling YOURS
sources:
    - name: tiered
      interval: 60
      meters: ["tiered.*"]
      tiered:
        - name: instances_and_volumes
          interval: 300
          meters:
            - cpu
            - power.state
            - memory.available
            - memory.usage
            - disk.device.read.bytes
            - disk.device.read.requests
            - disk.device.write.bytes
            - disk.device.write.requests
            - network.incoming.bytes
            - network.incoming.packets
            - network.outgoing.bytes
            - network.outgoing.packets
            - volume.size
            - volume.backup.size
            - volume.snapshot.size
