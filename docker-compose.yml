# gaitid on an NVIDIA GPU, with PostgreSQL. docs/deployment.md has the commands and variables.
name: gaitid

x-gpu: &gpu
  resources:
    reservations:
      devices:
        - driver: nvidia
          device_ids: ["${GAITID_GPU:-0}"]
          capabilities: [gpu]

services:
  gaitid:
    image: gaitid:cuda
    pull_policy: never # Built here. A registry's image of this name would be someone else's.
    build:
      context: .
      dockerfile: docker/Dockerfile
      args:
        EXTRAS: cuda
    environment:
      GAITID_DEVICE: cuda
      GAITID_DATABASE_URL: ${GAITID_DATABASE_URL:-postgresql://gaitid@/gaitid?host=/run/postgresql}
      # The service treats an empty variable as unset.
      GAITID_API_KEY: ${GAITID_API_KEY:-}
      GAITID_RATE_LIMIT: ${GAITID_RATE_LIMIT:-}
      GAITID_AUDIT_DAYS: ${GAITID_AUDIT_DAYS:-}
      GAITID_MODEL: ${GAITID_MODEL:-}
      GAITID_FALSE_MATCH_RATE: ${GAITID_FALSE_MATCH_RATE:-}
      GAITID_VERIFY_FALSE_MATCH_RATE: ${GAITID_VERIFY_FALSE_MATCH_RATE:-}
      GAITID_QUEUE_WINDOWS: ${GAITID_QUEUE_WINDOWS:-}
      GAITID_DECODERS: ${GAITID_DECODERS:-}
      GAITID_CPU_PRECISION: ${GAITID_CPU_PRECISION:-}
      GAITID_MAX_BODY_MB: ${GAITID_MAX_BODY_MB:-}
      GAITID_MAX_REQUESTS: ${GAITID_MAX_REQUESTS:-}
      GAITID_UPLOAD_SECONDS: ${GAITID_UPLOAD_SECONDS:-}
      GAITID_DRAIN_SECONDS: ${GAITID_DRAIN_SECONDS:-}
      GAITID_LOG_FORMAT: ${GAITID_LOG_FORMAT:-}
    ports:
      - host_ip: ${GAITID_HOST:-127.0.0.1}
        published: ${GAITID_PORT:-8000}
        target: 8000
    volumes:
      - data:/var/lib/gaitid
      - socket:/run/postgresql:ro
    depends_on:
      database:
        condition: service_healthy
    healthcheck:
      # http.client, because urllib would follow the proxy variables that Docker can inject.
      test:
        - CMD
        - python
        - -c
        - |
          from http.client import HTTPConnection
          connection = HTTPConnection("127.0.0.1", 8000)
          connection.request("GET", "/readyz")
          response = connection.getresponse()
          print(response.read().decode())
          raise SystemExit(response.status != 200)
      interval: 10s
      timeout: 10s
      start_period: 1h # A new model embeds the whole gallery again before it is ready.
    deploy: *gpu
    restart: unless-stopped # The service exits on a CUDA fault.
    stop_grace_period: 100s # Longer than GAITID_DRAIN_SECONDS.
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging:
      driver: local # Unlike the default, it rotates.

  # There is no password because there is no network: the only way in is the Unix socket, in a
  # volume that only the service shares.
  database:
    image: postgres:17-trixie
    network_mode: none
    environment:
      POSTGRES_USER: gaitid
      POSTGRES_HOST_AUTH_METHOD: trust
    volumes:
      - database:/var/lib/postgresql/data
      - socket:/var/run/postgresql
    healthcheck:
      # Over loopback: the temporary server that sets up a new volume answers on the socket too.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=gaitid]
      interval: 5s
      timeout: 5s
      start_period: 5m
    restart: unless-stopped
    stop_grace_period: 1m
    shm_size: 256mb
    logging:
      driver: local

  trainer:
    profiles: [trainer]
    image: gaitid:trainer-cuda
    pull_policy: never
    build:
      context: .
      dockerfile: docker/Dockerfile
      args:
        EXTRAS: cuda train
    command: [--help]
    user: ${GAITID_TRAINER_USER:-1000:1000}
    working_dir: /out
    environment:
      GAITID_DEVICE: cuda
      # The host's user has no account in the image, and PyTorch asks for a name and a home.
      USER: trainer
      HOME: /tmp
      GAITID_CACHE_DIR: /out/cache
    volumes:
      # Docker would create a missing folder as root, and the trainer could not write to it.
      - type: bind
        source: ${GAITID_TRAINER_DATA:-./work/data}
        target: /data
        read_only: true
        bind:
          create_host_path: false
      - type: bind
        source: ${GAITID_TRAINER_OUT:-./work/out}
        target: /out
        bind:
          create_host_path: false
    deploy: *gpu
    network_mode: none
    init: true
    # For the checkpoint that a stopped run writes.
    stop_grace_period: 2m
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  data:
  database:
  socket:
