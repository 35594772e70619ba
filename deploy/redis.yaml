apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  selector: {app: spinscan-redis}
  ports:
    - port: 6379
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redis
spec:
  serviceName: redis
  replicas: 1
  selector:
    matchLabels: {app: spinscan-redis}
  template:
    metadata:
      labels: {app: spinscan-redis}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 999, fsGroup: 999}
      containers:
        - name: redis
          image: redis:7.2-alpine
          args: [redis-server, --requirepass, $(REDISCLI_AUTH), --appendonly, "yes", --appendfsync, always,
                 --save, "", --maxmemory, 1gb, --maxmemory-policy, noeviction]
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: spinscan, key: redis-password}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          readinessProbe:
            exec:
              command: [sh, -c, "redis-cli ping | grep -q PONG"]
          livenessProbe:
            tcpSocket: {port: 6379}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {cpu: "1", memory: 2Gi}
          volumeMounts:
            - {name: jobs, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: jobs
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
