# The encoder on an NVIDIA GPU. The host needs the NVIDIA Container Toolkit and a driver for CUDA 13.
services:
  encoder:
    image: ${SIDEBAND_CUDA_IMAGE:-sideband-cuda:local}
    build:
      context: .
      args:
        BASE: ${CUDA_IMAGE:-nvidia/cuda:13.0.2-cudnn-runtime-ubuntu24.04}
        DEVICE: cuda
    environment:
      # Not `auto`, which would fall back to the CPU unnoticed.
      SIDEBAND_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}
