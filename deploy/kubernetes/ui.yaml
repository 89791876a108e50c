# The dashboard, and /metrics for Prometheus.
apiVersion: apps/v1
kind: Deployment
metadata: {name: ui}
spec:
  selector: {matchLabels: {app: ui}}
  template:
    metadata: {labels: {app: ui}}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true}
      containers:
        - name: ui
          image: tunemq
          command: [tunemq, ui, --listen, "0.0.0.0:7780", --allow-host, ui.tunemq.svc]
          args: [--broker, "tcp://broker:7700", --key, /reader-key/reader.key]
          env:
            - name: TUNEMQ_UI_TOKEN
              valueFrom: {secretKeyRef: {name: ui-token, key: token}}
          ports: [{containerPort: 7780}]
          volumeMounts: [{name: key, mountPath: /reader-key, readOnly: true}]
          resources: {requests: {cpu: 50m, memory: 128Mi}}
          readinessProbe: {tcpSocket: {port: 7780}}
      volumes:
        - {name: key, secret: {secretName: reader-key}}
---
apiVersion: v1
kind: Service
metadata: {name: ui}
spec:
  selector: {app: ui}
  ports: [{port: 7780}]
