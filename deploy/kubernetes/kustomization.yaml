# The compose stack on Kubernetes. Push the images of compose/Dockerfile, name them below, and:
#
#     tunemq keygen keys
#     tunemq keygen keys --client agent --role agent
#     tunemq keygen keys --client reader --role reader
#     openssl rand -hex 32 | tr -d '\n' > keys/ui-token
#     kubectl apply --kustomize .

apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tunemq
resources:
  - namespace.yaml
  - redis.yaml
  - broker.yaml
  - agent.yaml
  - ui.yaml
  - consumer.yaml
  # - autoscaler.yaml  # Read its first lines before you switch it on.

images:
  - {name: tunemq, newName: registry.example.com/tunemq, newTag: latest}
  - {name: tunemq-agent, newName: registry.example.com/tunemq-agent, newTag: latest}
  - {name: tunemq-consumer, newName: registry.example.com/tunemq-consumer, newTag: latest}

# A changed key gives its secret a new name, which restarts the pods that use it.
secretGenerator:
  - {name: broker-key, files: [keys/broker.key]}
  - name: admitted-keys
    files: [keys/clients/client.pub, keys/clients/agent.pub, keys/clients/reader.pub]
  - {name: agent-key, files: [keys/agent.key]}
  - {name: reader-key, files: [keys/reader.key]}
  - {name: ui-token, files: [token=keys/ui-token]}
