---
# Copy this to /etc/kolla/globals.d/. It is needed only for a plan file, since Kolla copies into a
# container just the files that it knows. A folder is mounted, so that a new plan needs no restart.
ceilometer_extra_volumes: "{{ default_extra_volumes + ['/etc/ceilometer-tiered/plans:/etc/ceilometer-tiered/plans:ro'] }}"
