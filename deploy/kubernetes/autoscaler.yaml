# Scales the agents on the CPUs that trials use or wait for. It is validated, but has not been run.
#
# Prometheus must scrape ui.tunemq.svc:7780, and prometheus-adapter must serve the external metric
# `tunemq_wanted`, which is tunemq_demand + tunemq_in_use. docs/scaling.md has its rule.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: agent}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: agent}
  # Before Kubernetes 1.37, use 1, or switch on the feature gate HPAScaleToZero.
  minReplicas: 0
  maxReplicas: 8
  metrics:
    - type: External
      external:
        metric:
          name: tunemq_wanted
          selector: {matchLabels: {resource: cpus}}
        # The limit of one pod in agent.yaml. For GPUs, add a second metric with `resource: gpus`.
        target: {type: AverageValue, averageValue: "4"}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 300}
