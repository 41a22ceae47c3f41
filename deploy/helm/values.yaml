---
# For OpenStack-Helm's ceilometer chart. The sources and publishers are the chart's own, enabled.
images:
  tags:
    ceilometer_central: &image registry.example.org/ceilometer:tiered
    ceilometer_compute: *image
    ceilometer_ipmi: *image
    ceilometer_notification: *image

conf:
  ceilometer:
    tiered:
      plan_file: /var/lib/ceilometer-tiered/plan.json
      state_folder: /var/lib/ceilometer-tiered
      report_folder: /var/lib/ceilometer-tiered
      # To take plans from the service, as 'tierctl status' shows it:
      # service_keys:
    oslo_messaging_notifications:
      # So that the usage ledger's publisher waits for a broker that is down.
      # Unquoted, Helm would write 1e+06.
      retry: "1000000"
  polling:
    sources:
      - name: tiered
        interval: 120
        meters: ["tiered.*"]
        tiered:
          - name: all_pollsters
            interval: 600
            meters: ["*"]
  pipeline:
    sinks:
      - name: meter_sink
        publishers:
          - notifier://
          - tiered://?to=gnocchi://

# The plan, or the last that the service sent, outlives the pod.
pod:
  mounts:
    ceilometer_compute:
      ceilometer_compute: &state
        volumeMounts:
          - {name: tiered, mountPath: /var/lib/ceilometer-tiered}
        volumes:
          - name: tiered
            hostPath: {path: /var/lib/openstack-helm/ceilometer-tiered, type: DirectoryOrCreate}
    ceilometer_central:
      ceilometer_central: *state
    ceilometer_ipmi:
      ceilometer_ipmi: *state
