---
# More values, which run the service beside the agents. Its API stays on the pod's loopback:
#   kubectl exec ceilometer-tiered-0 -- tierctl status
extraObjects:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: ceilometer-tiered}
    data:
      ceilometer-tiered.conf: |
        [database]
        connection = sqlite:////var/lib/ceilometer-tiered/ceilometer-tiered.db
        [history]
        cache_folder = /var/lib/ceilometer-tiered/cache
        [profiles]
        sources = aodh
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: ceilometer-tiered}
    spec:
      serviceName: ceilometer-tiered
      replicas: 1
      selector:
        matchLabels: &labels {application: ceilometer, component: tiered}
      template:
        metadata: {labels: *labels}
        spec:
          securityContext: {fsGroup: 42490}
          containers:
            - name: service
              image: registry.example.org/ceilometer-tiered:latest
              # The chart's file comes first, for its [service_credentials].
              args:
                - serve
                - --config-file=/etc/ceilometer/ceilometer.conf
                - --config-file=/etc/ceilometer-tiered/ceilometer-tiered.conf
              volumeMounts:
                - {name: state, mountPath: /var/lib/ceilometer-tiered}
                - {name: own, mountPath: /etc/ceilometer-tiered, readOnly: true}
                - name: ceilometer
                  mountPath: /etc/ceilometer/ceilometer.conf
                  subPath: ceilometer.conf
                  readOnly: true
          volumes:
            - {name: own, configMap: {name: ceilometer-tiered}}
            - {name: ceilometer, secret: {secretName: ceilometer-etc}}
      volumeClaimTemplates:
        - metadata: {name: state}
          spec:
            accessModes: [ReadWriteOnce]
            resources: {requests: {storage: 20Gi}}
