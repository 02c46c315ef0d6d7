# Set POSTGRES_PASSWORD (letters and digits) and WORKBENCH_URL in a file named .env. See docs/deployment.md.
x-workbench: &workbench
  build: .
  init: true
  restart: unless-stopped
  environment:
    DATABASE_URL: postgres://workbench:${POSTGRES_PASSWORD:?}@postgres/workbench
    REDIS_URL: redis://redis
    WORKBENCH_URL: ${WORKBENCH_URL:-}
    OPENAI_API_KEY: ${OPENAI_API_KEY:-}
    OPENAI_BASE_URL: ${OPENAI_BASE_URL:-}
  volumes: [home:/data]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }

services:
  web:
    <<: *workbench
    command: serve --host 0.0.0.0 --no-workers
    ports: ["127.0.0.1:8000:8000"]
  default: { <<: *workbench, command: worker default }
  quick: { <<: *workbench, command: worker quick }
  network: { <<: *workbench, command: worker network }
  crawl: { <<: *workbench, command: worker crawl }
  training: { <<: *workbench, command: worker training }
  postgres:
    image: postgres:17
    # Parallel queries need more than Docker's 64 MB.
    shm_size: 1gb
    restart: unless-stopped
    environment: { POSTGRES_USER: workbench, POSTGRES_PASSWORD: "${POSTGRES_PASSWORD:?}" }
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck: { test: pg_isready -h 127.0.0.1 -U workbench, interval: 3s }
  redis:
    image: redis:7
    restart: unless-stopped

volumes:
  home:
  postgres:
