# What the replicas share: rate limits, and which approvals have been used.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: spanway-redis
spec:
  serviceName: spanway-redis
  selector:
    matchLabels: {app.kubernetes.io/name: spanway-redis}
  template:
    metadata:
      labels: {app.kubernetes.io/name: spanway-redis}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: redis:7-alpine
          args: [--appendonly, "yes"]
          ports:
            - {name: redis, containerPort: 6379}
          volumeMounts:
            - {name: data, mountPath: /data}
          readinessProbe:
            exec:
              command: [redis-cli, ping]
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: spanway-redis
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: spanway-redis}
  ports:
    - {name: redis, port: 6379}
---
# This Redis has no password, so only Spanway's pods may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: spanway-redis
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: spanway-redis}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: spanway}
      ports:
        - {port: redis}
