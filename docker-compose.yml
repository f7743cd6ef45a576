# POSTGRES_PASSWORD=... docker compose up --build --detach
# docker compose exec overtone overtone keys create NAME --role admin
x-overtone: &overtone
  restart: unless-stopped
  environment:
    OVERTONE_DATABASE_URL: postgresql://overtone@postgres/overtone
    # Beside the URL rather than in it, where characters such as @ would need escaping.
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD, in the shell or in .env}
  volumes:
    - data:/data
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  stop_grace_period: 30s
  depends_on:
    postgres:
      condition: service_healthy

services:
  overtone:
    <<: *overtone
    build: .
    ports:
      - 127.0.0.1:8000:8000

  # Runs the console's calibrations. The service works without it.
  trainer:
    <<: *overtone
    build:
      context: .
      target: trainer
    init: true # Reaps the workers of a training that was cancelled.
    cpu_shares: 64 # When the cores are all busy, predictions come first.

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: overtone
      POSTGRES_PASSWORD: *password
    volumes:
      - history:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=overtone]
      interval: 3s
      retries: 20

volumes:
  data:
  history:
