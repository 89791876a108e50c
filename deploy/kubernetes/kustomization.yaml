# The compose stack on Kubernetes. Push the images of compose/Dockerfile, name them below, and:
#
#     tunemq keygen keys
#     kubectl apply --kustomize .

apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tunemq
resources: [namespace.yaml, redis.yaml, broker.yaml, agent.yaml, consumer.yaml]

images:
  - {name: tunemq, newName: registry.example.com/tunemq, newTag: latest}
  - {name: tunemq-agent, newName: registry.example.com/tunemq-agent, newTag: latest}
  - {name: tunemq-consumer, newName: registry.example.com/tunemq-consumer, newTag: latest}

# A changed key gives its secret a new name, which restarts the pods that use it.
secretGenerator:
  - {name: broker-key, files: [keys/broker.key]}
  - {name: admitted-keys, files: [keys/clients/client.pub]}
  - {name: client-key, files: [keys/client.key]}
