apiVersion: 1
providers:
  - {name: toxiagent, type: file, options: {path: /var/lib/grafana/dashboards}}
