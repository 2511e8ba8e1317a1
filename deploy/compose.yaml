services:
  hub:
    image: agent-reach
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      REACH_ANNOUNCE: /dns4/hub.example.com/tcp/8500
    ports:
      - "8500:8500"
    volumes:
      - hub:/data
    ulimits:
      nofile: 65536
    restart: unless-stopped
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:8501/readyz').then(reply => process.exit(reply.ok ? 0 : 1))"]

volumes:
  hub:
