apiVersion: apps/v1
kind: Deployment
metadata:
  name: spanway
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: spanway}
  template:
    metadata:
      labels: {app.kubernetes.io/name: spanway}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30 # Longer than preStop and http.drain together.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: spanway
          image: spanway
          ports:
            - {name: http, containerPort: 8000}
          envFrom:
            - secretRef: {name: spanway}
          env:
            - {name: REDIS_URL, value: "redis://spanway-redis:6379"}
          volumeMounts:
            - {name: config, mountPath: /etc/spanway, readOnly: true}
            - {name: tmp, mountPath: /tmp}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            preStop: # Traffic keeps coming for a moment after a pod is told to stop.
              exec:
                command: [sleep, "5"]
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - name: config
          configMap: {name: spanway}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: spanway
spec:
  selector: {app.kubernetes.io/name: spanway}
  # A client of the handshake era has its session in one replica. An ingress needs affinity of its own.
  sessionAffinity: ClientIP
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: spanway
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: spanway}
