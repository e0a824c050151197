# `docker compose up --build` starts an agent that asks the mock a question every two seconds.
# Break its traffic from the host:
#   curl -X PATCH localhost:8474/proxies/openai/toxics/rate_limit -d '{"enabled": true}'
services:
  toxiagent:
    build: .
    command: ["serve", "--admin", "0.0.0.0:8474"]
    environment:
      # The admin API has no token, so it is published on the host's loopback only.
      TOXIAGENT_ADMIN_OPEN: "1"
    ports:
      - "127.0.0.1:8080:8080"
      - "127.0.0.1:8474:8474"

  agent:
    build: examples
    command: ["--every", "2"]
    environment:
      OPENAI_BASE_URL: http://toxiagent:8080/v1
      OPENAI_API_KEY: mock
    depends_on:
      toxiagent:
        condition: service_healthy
