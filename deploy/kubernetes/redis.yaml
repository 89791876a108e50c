apiVersion: apps/v1
kind: StatefulSet
metadata: {name: redis}
spec:
  serviceName: redis
  selector: {matchLabels: {app: redis}}
  template:
    metadata: {labels: {app: redis}}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, fsGroup: 10001}
      containers:
        - name: redis
          image: tunemq
          command: [redis-server, --dir, /data, --protected-mode, "no", --save, ""]
          args: [--appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction]
          ports: [{containerPort: 6379}]
          volumeMounts: [{name: data, mountPath: /data}]
          resources: {requests: {cpu: 100m, memory: 512Mi}}
          readinessProbe:
            exec: {command: [sh, -c, redis-cli ping | grep --quiet PONG]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 10Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: redis}
spec:
  selector: {app: redis}
  ports: [{port: 6379}]
---
# Redis has no password, and agents run users' code. On a cluster whose network plugin ignores
# policies, give Redis a password.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: redis}
spec:
  podSelector: {matchLabels: {app: redis}}
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{key: app, operator: In, values: [broker, consumer]}]
