apiVersion: apps/v1
kind: StatefulSet
metadata: {name: broker}
spec:
  serviceName: broker
  selector: {matchLabels: {app: broker}}
  template:
    metadata: {labels: {app: broker}}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, fsGroup: 10001}
      containers:
        - name: broker
          image: tunemq
          command: [tunemq, broker, --listen, "tcp://0.0.0.0:7700", --blob-port, "7701"]
          args: [--keys, /keys, --dir, /data, --log-json]
          env: [{name: TUNEMQ_REDIS, value: "redis://redis:6379"}]
          ports: [{containerPort: 7700}, {containerPort: 7701}]
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: keys, mountPath: /keys, readOnly: true}
          resources: {requests: {cpu: 500m, memory: 512Mi}}
          readinessProbe: {tcpSocket: {port: 7700}}
      volumes:
        - name: keys
          projected:
            sources:
              - secret: {name: broker-key}
              - secret:
                  name: admitted-keys
                  items:
                    - {key: client.pub, path: clients/client.pub}
                    - {key: agent.pub, path: clients/agent.pub}
                    - {key: reader.pub, path: clients/reader.pub}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 100Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: broker}
spec:
  selector: {app: broker}
  ports: [{name: requests, port: 7700}, {name: blobs, port: 7701}]
