apiVersion: apps/v1
kind: Deployment
metadata: {name: consumer}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: consumer}}
  template:
    metadata: {labels: {app: consumer}}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true}
      containers:
        - name: consumer
          image: tunemq-consumer
          args: ["redis://redis:6379"]
          resources: {requests: {cpu: 10m, memory: 64Mi}}
