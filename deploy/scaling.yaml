# Each kind grows with its queue. The second trigger counts running jobs, so that a busy kind is not scaled to 0.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: redis
spec:
  secretTargetRef:
    - {parameter: password, name: spinscan, key: redis-password}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: ingest
spec:
  scaleTargetRef: {name: ingest}
  minReplicaCount: 1
  maxReplicaCount: 4
  pollingInterval: 5
  triggers:
    - type: redis
      metadata: {address: "redis.spinscan:6379", listName: "rq:queue:ingest", listLength: "4"}
      authenticationRef: {name: redis}
    - type: redis
      metadata: {address: "redis.spinscan:6379", listName: "rq:queue:ingest:intermediate", listLength: "1"}
      authenticationRef: {name: redis}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: detection
spec:
  scaleTargetRef: {name: detection}
  minReplicaCount: 0
  maxReplicaCount: 4
  pollingInterval: 5
  triggers:
    - type: redis
      metadata: {address: "redis.spinscan:6379", listName: "rq:queue:detection", listLength: "4"}
      authenticationRef: {name: redis}
    - type: redis
      metadata: {address: "redis.spinscan:6379", listName: "rq:queue:detection:intermediate", listLength: "1"}
      authenticationRef: {name: redis}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: recognition
spec:
  scaleTargetRef: {name: recognition}
  minReplicaCount: 1
  maxReplicaCount: 20
  pollingInterval: 5
  triggers:
    - type: redis
      metadata: {address: "redis.spinscan:6379", listName: "rq:queue:recognition", listLength: "4"}
      authenticationRef: {name: redis}
    - type: redis
      metadata: {address: "redis.spinscan:6379", listName: "rq:queue:recognition:intermediate", listLength: "1"}
      authenticationRef: {name: redis}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: coregistration
spec:
  scaleTargetRef: {name: coregistration}
  minReplicaCount: 0
  maxReplicaCount: 10
  pollingInterval: 5
  triggers:
    - type: redis
      metadata: {address: "redis.spinscan:6379", listName: "rq:queue:coregistration", listLength: "4"}
      authenticationRef: {name: redis}
    - type: redis
      metadata: {address: "redis.spinscan:6379", listName: "rq:queue:coregistration:intermediate", listLength: "1"}
      authenticationRef: {name: redis}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: ctsift
spec:
  scaleTargetRef: {name: ctsift}
  minReplicaCount: 0
  maxReplicaCount: 10
  pollingInterval: 5
  triggers:
    - type: redis
      metadata: {address: "redis.spinscan:6379", listName: "rq:queue:ctsift", listLength: "4"}
      authenticationRef: {name: redis}
    - type: redis
      metadata: {address: "redis.spinscan:6379", listName: "rq:queue:ctsift:intermediate", listLength: "1"}
      authenticationRef: {name: redis}
