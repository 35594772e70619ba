apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  selector: {app: spinscan-gateway}
  ports:
    - {name: http, port: 8000}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  replicas: 2
  selector:
    matchLabels: {app: spinscan-gateway}
  template:
    metadata:
      labels: {app: spinscan-gateway}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 35
      securityContext: {runAsNonRoot: true, fsGroup: 10001}
      containers:
        - name: gateway
          image: spinscan
          args: [gateway]
          envFrom:
            - secretRef: {name: spinscan-store}
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: spinscan, key: redis-password}
            - {name: SPINSCAN_REDIS_URL, value: "redis://:$(REDIS_PASSWORD)@redis:6379"}
            - name: SPINSCAN_API_KEYS
              valueFrom:
                secretKeyRef: {name: spinscan, key: api-keys}
          ports:
            - containerPort: 8000
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          startupProbe:
            httpGet: {path: /healthz, port: 8000}
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: 8000}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: "/readyz?workers=false", port: 8000}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {cpu: "1", memory: 1Gi}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - {name: data, emptyDir: {}}
