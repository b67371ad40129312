# cp team.env.example team.env, fill it in, then: docker compose up --build
# It listens on this machine only. Put the proxy that serves PUBLIC_URL over TLS in front of it.
name: spanway
services:
  spanway:
    build:
      context: ..
      dockerfile: configs/Dockerfile
    env_file:
      - {path: team.env, format: raw}
    environment:
      REDIS_URL: redis://redis:6379
    volumes:
      - ./team.yaml:/etc/spanway/spanway.yaml:ro
    ports:
      - 127.0.0.1:8000:8000
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s # Longer than http.drain.
    restart: unless-stopped
    depends_on:
      redis: {condition: service_healthy}
  redis:
    image: redis:7-alpine
    command: [redis-server, --appendonly, "yes"]
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
    restart: unless-stopped
volumes:
  redis:
