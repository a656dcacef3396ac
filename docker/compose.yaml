name: wordweft

x-wordweft: &wordweft
  # As the host's user, so that the files in the volumes are that user's. In rootless Docker, that is 0:0.
  user: "${HOST_UID:-1000}:${HOST_GID:-1000}"
  init: true
  shm_size: 2gb
  environment:
    # Passed on only where the host has it.
    - WORDWEFT_MIRROR
    - CUDA_VISIBLE_DEVICES
    # The host's value is a path on the host, so that file is mounted below.
    - REQUESTS_CA_BUNDLE=${REQUESTS_CA_BUNDLE:+/etc/host-certificates.pem}
  volumes:
    - ./volumes/data:/work/data
    - ./volumes/cache:/work/cache
    - ./volumes/results:/work/results
    # For `verify --results committed`.
    - ../results:/work/committed:ro
    - ${REQUESTS_CA_BUNDLE:-/dev/null}:/etc/host-certificates.pem:ro

services:
  gpu: &gpu
    <<: *wordweft
    image: wordweft:gpu
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        EXTRAS: encoder,gpu,ray
    # With --device gpu, a GPU that cannot be used is an error and not a long run on the CPU.
    command: ["replicate", "all", "--skip-missing", "--device", "gpu"]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]

  gpu-torch:
    <<: *gpu
    profiles: [torch]
    image: wordweft:gpu-torch
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        EXTRAS: encoder,ray,torch
        BACKEND: torch

  cpu:
    <<: *wordweft
    profiles: [cpu]
    image: wordweft:cpu
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        EXTRAS: encoder,ray
    command: ["replicate", "all", "--skip-missing"]
