# One machine:    docker compose up
# The whole set:  echo CLUSTER_PASSWORD=$(openssl rand -hex 16) >> .env && docker compose --profile cluster up
name: treeserve

x-treeserve: &treeserve
  build: .
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 30s

x-access: &access
  TREESERVE_ALLOW_ANONYMOUS: "true" # Ports are published on 127.0.0.1 only. Set keys before you widen them.
  TREESERVE_API_KEYS: ${TREESERVE_API_KEYS:-}
  TREESERVE_PREDICT_KEYS: ${TREESERVE_PREDICT_KEYS:-}

x-bucket-key: &bucket-key
  AWS_ACCESS_KEY_ID: treeserve
  AWS_SECRET_ACCESS_KEY: ${CLUSTER_PASSWORD:-}

x-cluster: &cluster
  <<: *bucket-key
  AWS_ALLOW_HTTP: "true"
  AWS_ENDPOINT: http://s3:8333
  AWS_REGION: us-east-1
  TREESERVE_CLUSTER_CERTIFICATE: /certificate/cluster.pem
  TREESERVE_SCHEDULER: tls://scheduler:8786
  TREESERVE_STORAGE_URL: s3://treeserve

x-node: &node
  <<: *treeserve
  profiles: [cluster]
  networks: [cluster]
  volumes: [/data, "certificate:/certificate:ro"]

services:
  treeserve:
    <<: *treeserve
    profiles: [""] # only when no other profile is chosen
    environment: *access
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["data:/data"]

  replica-1: &replica
    <<: *node
    environment:
      <<: [*access, *cluster]
      PGPASSWORD: ${CLUSTER_PASSWORD:-}
      TREESERVE_DATABASE_URL: postgresql://treeserve@postgres/treeserve
    networks: [cluster, default]
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      postgres: {condition: service_healthy}
      s3: {condition: service_healthy}
      scheduler: {condition: service_started}

  replica-2:
    <<: *replica
    ports: ["127.0.0.1:8001:8000"]

  worker:
    <<: *node
    command: [worker]
    deploy: {replicas: 2}
    environment: *cluster
    healthcheck: {disable: true}
    depends_on: [scheduler]

  scheduler:
    <<: *node
    command: [scheduler]
    environment: {TREESERVE_CLUSTER_CERTIFICATE: /certificate/cluster.pem}
    healthcheck: {disable: true}
    depends_on: &after-certificate
      certificate: {condition: service_completed_successfully}

  # Makes, once, the key by which the scheduler, the workers and the replicas know each other.
  certificate:
    build: .
    profiles: [cluster]
    user: root
    network_mode: none
    environment:
      CLUSTER_PASSWORD: ${CLUSTER_PASSWORD:-}
    volumes: ["certificate:/certificate"]
    healthcheck: {disable: true}
    entrypoint: [sh, -euc]
    command:
      - |
        : "$${CLUSTER_PASSWORD:?Set it, in .env for example: the database and the bucket need one.}"
        cd /certificate
        [ -f cluster.pem ] && exit
        openssl req -x509 -newkey rsa:3072 -nodes -days 3650 -subj /CN=treeserve -keyout - > draft
        install --owner 10001 --mode 400 draft cluster.pem
        rm draft

  postgres:
    image: postgres:17
    profiles: [cluster]
    restart: unless-stopped
    networks: [cluster]
    environment:
      POSTGRES_USER: treeserve
      POSTGRES_PASSWORD: ${CLUSTER_PASSWORD:-}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck: {test: [CMD, pg_isready, --host, 127.0.0.1], interval: 2s, retries: 30}
    depends_on: *after-certificate

  # It makes the bucket at the first write. Its inner services take no key, so they stay on its own loopback.
  s3:
    image: chrislusf/seaweedfs:4.18
    profiles: [cluster]
    restart: unless-stopped
    networks: [cluster]
    command: [server, -dir=/data, -volume.max=0, -s3, -ip=127.0.0.1, -s3.ip.bind=0.0.0.0, -s3.port.iceberg=0]
    environment: *bucket-key
    volumes: ["s3:/data"]
    healthcheck: {test: [CMD, wget, -qO-, "http://127.0.0.1:8333/healthz"], interval: 2s, retries: 60}
    depends_on: *after-certificate

networks:
  cluster: {internal: true}

volumes:
  certificate:
  data:
  postgres:
  s3:
