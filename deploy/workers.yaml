# One Deployment for each kind. They are items of one list so that they can share their common parts.
# SPINSCAN_THREADS follows the CPU limit, and SPINSCAN_JOB_MEMORY_BYTES stays below the memory limit.
apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: ingest
    spec:
      selector:
        matchLabels: {app: spinscan-ingest}
      template:
        metadata:
          labels: {app: spinscan-ingest}
        spec: &pod
          automountServiceAccountToken: false
          enableServiceLinks: false
          terminationGracePeriodSeconds: 310
          securityContext: {runAsNonRoot: true, fsGroup: 10001}
          volumes:
            - {name: data, emptyDir: {}}
          containers:
            - &worker
              name: worker
              image: spinscan
              args: [worker, ingest]
              envFrom:
                - secretRef: {name: spinscan-store}
              env:
                - name: REDIS_PASSWORD
                  valueFrom:
                    secretKeyRef: {name: spinscan, key: redis-password}
                - {name: SPINSCAN_REDIS_URL, value: "redis://:$(REDIS_PASSWORD)@redis:6379"}
                - {name: SPINSCAN_DRAIN_SECONDS, value: "300"}
                - {name: SPINSCAN_THREADS, value: "2"}
                - {name: SPINSCAN_JOB_MEMORY_BYTES, value: "7000000000"}
              resources:
                requests: {cpu: "2", memory: 2Gi}
                limits: {cpu: "2", memory: 8Gi}
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              startupProbe:
                exec: &probe
                  command: [spinscan, health, worker]
                timeoutSeconds: 5
                failureThreshold: 30
              livenessProbe:
                exec: *probe
                timeoutSeconds: 5
                periodSeconds: 30
              volumeMounts:
                - {name: data, mountPath: /data}

  - apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: detection
    spec:
      selector:
        matchLabels: {app: spinscan-detection}
      template:
        metadata:
          labels: {app: spinscan-detection}
        spec:
          <<: *pod
          containers:
            - <<: *worker
              args: [worker, detection]

  - apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: recognition
    spec:
      selector:
        matchLabels: {app: spinscan-recognition}
      template:
        metadata:
          labels: {app: spinscan-recognition}
        spec:
          <<: *pod
          containers:
            - <<: *worker
              args: [worker, recognition]

  - apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: coregistration
    spec:
      selector:
        matchLabels: {app: spinscan-coregistration}
      template:
        metadata:
          labels: {app: spinscan-coregistration}
        spec:
          <<: *pod
          containers:
            - <<: *worker
              args: [worker, coregistration]

  - apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: ctsift
    spec:
      selector:
        matchLabels: {app: spinscan-ctsift}
      template:
        metadata:
          labels: {app: spinscan-ctsift}
        spec:
          <<: *pod
          containers:
            - <<: *worker
              args: [worker, ctsift]
