# Two replicas over the one database, on the ports GAITID_PORTS:
#   docker compose -f docker-compose.yml -f docker/compose.replicas.yml up
services:
  gaitid:
    scale: 2
    ports: !override
      - ${GAITID_HOST:-127.0.0.1}:${GAITID_PORTS:-8000-8001}:8000
