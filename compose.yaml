# `docker compose up --build` starts an agent that asks the mock a question every two seconds.
# Break its traffic from the host:
#   curl -X PATCH localhost:8474/proxies/openai/toxics/rate_limit -d '{"enabled": true}'
services:
  toxiagent:
    build: .
    # With several proxies, drop `--listen`, and have each listen on 0.0.0.0 in the config.
    command: ["serve", "--config", "/config/proxies.yaml", "--listen", "0.0.0.0:8080", "--admin", "0.0.0.0:8474"]
    volumes:
      # An edit of proxies.yaml is reloaded. An editor that replaces the file would break a mount of the file alone.
      - .:/config:ro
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

  # `docker compose --profile monitoring up --build` adds these two. Grafana is then at localhost:3000.
  prometheus:
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
    ports:
      - "127.0.0.1:9090:9090"

  grafana:
    profiles: [monitoring]
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /var/lib/grafana/dashboards/toxiagent.json
    volumes:
      - ./deploy/grafana/datasource.yaml:/etc/grafana/provisioning/datasources/datasource.yaml:ro
      - ./deploy/grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/dashboards.yaml:ro
      - ./deploy/grafana/toxiagent.json:/var/lib/grafana/dashboards/toxiagent.json:ro
    ports:
      - "127.0.0.1:3000:3000"
