apiVersion: apps/v1
kind: Deployment
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true}
      # Above the trials' own grace, in which they may write a checkpoint.
      terminationGracePeriodSeconds: 60
      # Pods under a CPU quota all see every core, and two on one node would pin their trials to the
      # same ones. With the kubelet's static CPU policy, each has its own cores: remove this then.
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector: {matchLabels: {app: agent}}
      containers:
        - name: agent
          image: tunemq-agent
          args: [--broker, "tcp://broker:7700", --key, /agent-key/agent.key]
          # The agent offers exactly this. For GPUs, add `nvidia.com/gpu: 1`.
          resources: {limits: {cpu: "4", memory: 8Gi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: key, mountPath: /agent-key, readOnly: true}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - {name: key, secret: {secretName: agent-key}}
        - {name: shared-memory, emptyDir: {medium: Memory}}
  # With one agent on each node, a new pod has no place until an old one has left.
  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
