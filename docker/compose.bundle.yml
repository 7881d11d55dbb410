# Serve the bundle in the host's folder GAITID_BUNDLE:
#   GAITID_BUNDLE=./work/out/mine docker compose -f docker-compose.yml -f docker/compose.bundle.yml up
services:
  gaitid:
    environment:
      GAITID_MODEL: /bundle
    volumes:
      - type: bind
        source: ${GAITID_BUNDLE:?Set GAITID_BUNDLE to the folder of a calibrated bundle.}
        target: /bundle
        read_only: true
        bind:
          create_host_path: false
