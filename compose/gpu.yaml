# Shows every agent the host's NVIDIA GPUs, through the NVIDIA Container Toolkit. Replicas then
# claim them trial by trial.
#
#     docker compose -f compose.yaml -f gpu.yaml up --detach

services:
  agent:
    deploy:
      resources:
        reservations:
          devices:
            # `utility` brings the library with which an agent finds the GPUs.
            - {driver: nvidia, count: all, capabilities: [gpu, compute, utility]}
