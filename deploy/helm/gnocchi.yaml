# For the Gnocchi chart: the add-on, over the chart's own Ceph.
images:
  tags:
    db_sync: registry.example.org/gnocchi:tiered
    gnocchi_api: registry.example.org/gnocchi:tiered
    gnocchi_metricd: registry.example.org/gnocchi:tiered
    gnocchi_statsd: registry.example.org/gnocchi:tiered
conf:
  gnocchi:
    api:
      # If you have changed conf.paste, leave this out, and set the root of its app:gnocchiv1 to
      # gnocchi_tiered.api.V1Controller.
      paste_config: /usr/share/gnocchi-tiered/api-paste.ini
    incoming:
      driver: tiered
      tiered_driver: ceph
    storage:
      driver: tiered
      tiered_driver: ceph
