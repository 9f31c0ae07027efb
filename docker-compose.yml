# The whole system on one machine: `docker compose up`. Settings go in .env; see docs/deploy.md.
name: ripplecast

x-ripplecast: &ripplecast
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s # SIGTERM drains the work in hand.
  logging: &logging
    driver: local # It rotates its files, which Docker's default does not.
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - |
        import http.client, sys
        connection = http.client.HTTPConnection("127.0.0.1", 8000, timeout=4)
        connection.request("GET", "/readyz")
        sys.exit(connection.getresponse().status != 200)
    interval: 10s
    timeout: 5s
    start_period: 2m # The first start waits for Kafka and compiles the kernels.

x-service: &service
  <<: *ripplecast
  depends_on: [kafka, redis]
  env_file:
    - deploy/servers.env
    - path: .env
      required: false

services:
  ingest:
    <<: *service
    command: run ingest --host 0.0.0.0 --port 8000

  seismic:
    <<: *service
    command: run seismic --host 0.0.0.0 --port 8000

  predictor:
    <<: *service
    command: run predictor --host 0.0.0.0 --port 8000

  api:
    <<: *service
    command: run api --host 0.0.0.0 --port 8000
    # One variable both publishes the port and tells the API where, so leaving loopback demands a token.
    ports:
      - ${RIPPLECAST_PUBLISHED_HOST:-127.0.0.1}:8000:8000
    environment:
      RIPPLECAST_PUBLISHED_HOST: ${RIPPLECAST_PUBLISHED_HOST:-127.0.0.1}
      RIPPLECAST_TOKEN: ${RIPPLECAST_TOKEN:-}

  # It gets no volume and no .env, so simulated events never meet real ones.
  demo:
    <<: *ripplecast
    profiles: [demo]
    command: demo --host 0.0.0.0 --port 8000
    ports:
      - 127.0.0.1:8001:8000
    environment:
      RIPPLECAST_PUBLISHED_HOST: 127.0.0.1

  # Bluesky's posts and reposts, straight to Kafka. It is in a profile because it contacts an outside server.
  jetstream:
    <<: *service
    profiles: [jetstream]
    command:
      - feed
      - ${JETSTREAM_URL:-wss://jetstream2.us-east.bsky.network/subscribe}
      - --backfill=${JETSTREAM_BACKFILL:-0s}
    depends_on:
      kafka:
        condition: service_healthy # `feed` gives up on a destination that has never answered.
    volumes:
      - cursors:/data
    healthcheck:
      # The cursor is written after each batch that Kafka takes.
      test: [CMD-SHELL, "find /data/ripplecast -name '*.json' -mmin -3 | grep -q ."]
      interval: 10s
      timeout: 5s
      start_period: 1m

  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    stop_grace_period: 30s
    logging: *logging
    ports:
      - 127.0.0.1:9092:9092
    volumes:
      - kafka:/var/lib/kafka/data
    environment:
      CLUSTER_ID: cmlwcGxlY2FzdC1rYWZrYQ # The volume is formatted with it: never change it.
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      # A client is sent on to the advertised address, which differs for containers and for the host.
      KAFKA_LISTENERS: CONTAINERS://:19092,HOST://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: CONTAINERS://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTAINERS:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_LOG_DIRS: /var/lib/kafka/data # The default is outside the volume.
      # An early producer would otherwise create the input topic with one partition.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      # The port opens once the logs are recovered. Kafka's own tools would start a JVM for each check.
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/19092"]
      interval: 10s
      timeout: 5s
      start_period: 2m

  redis:
    image: redis:8.2-alpine
    # This is the state, not a cache: when memory runs out, writes must fail rather than drop keys.
    command: redis-server --appendonly yes --save "" --maxmemory-policy noeviction
    restart: unless-stopped
    stop_grace_period: 30s
    logging: *logging
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG] # redis-cli also exits 0 on "LOADING".
      interval: 10s
      timeout: 5s
      start_period: 2m

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    logging: *logging
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/prometheus-rules.yml:/etc/prometheus/prometheus-rules.yml:ro
      - prometheus:/prometheus
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 10s
      timeout: 5s
      start_period: 1m

  # It has no accounts and no volume: deploy/grafana/ is all that it knows.
  grafana:
    image: grafana/grafana:12.2.1
    restart: unless-stopped
    logging: *logging
    depends_on: [prometheus]
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - ./deploy/grafana/grafana.ini:/etc/grafana/grafana.ini:ro
      - ./deploy/grafana/datasources.yml:/etc/grafana/provisioning/datasources/ripplecast.yml:ro
      - ./deploy/grafana/providers.yml:/etc/grafana/provisioning/dashboards/ripplecast.yml:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 10s
      timeout: 5s
      start_period: 2m

volumes:
  cursors:
  kafka:
  redis:
  prometheus:
