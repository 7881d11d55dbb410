# The same services and volumes on a host without a GPU:
#   docker compose -f docker-compose.yml -f docker/compose.cpu.yml up
services:
  gaitid:
    image: gaitid:cpu
    build:
      args:
        EXTRAS: ""
    environment:
      GAITID_DEVICE: cpu
    deploy: !reset null

  trainer:
    image: gaitid:trainer-cpu
    build:
      args:
        EXTRAS: train
    environment:
      GAITID_DEVICE: cpu
    deploy: !reset null
