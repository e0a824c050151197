# Replicas that several teams share, through a Redis of yours. Build the image, and put your registry in its name.
#   kubectl create secret generic toxiagent-shared --from-literal STORE=rediss://:PASSWORD@redis:6379 \
#     --from-literal ADMIN_TOKEN="$(openssl rand -hex 16)" --from-literal TEAM_TOKEN="$(openssl rand -hex 16)"
#   kubectl apply -f shared.yaml
# Agents then use OPENAI_BASE_URL=http://toxiagent:8080/v1.
apiVersion: v1
kind: ConfigMap
metadata:
  name: toxiagent-shared
data:
  proxies.yaml: |
    store: ${STORE}
    admin:
      listen: 0.0.0.0:8474
      tokens:
        - {name: platform, token: "${ADMIN_TOKEN}", role: admin}
        - {name: team, token: "${TEAM_TOKEN}", role: operate, proxies: [openai]}
    # Bodies in memory are capped at half of the container's limit. The rest is for connections and the journal.
    limits: {held: 512MiB}
    proxies:
      - {name: openai, listen: "0.0.0.0:8080", upstream: mock} # or https://api.openai.com
    slos:
      - {name: chat, match: {operation: chat}, objective: 95%, on_exhausted: stop_chaos}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: toxiagent
spec:
  replicas: 2
  selector:
    matchLabels: {app: toxiagent}
  template:
    metadata:
      labels: {app: toxiagent}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8474"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: toxiagent
          image: toxiagent:0.2.0
          args: [serve, --config, /etc/toxiagent/proxies.yaml]
          envFrom:
            - secretRef: {name: toxiagent-shared}
          ports:
            - {name: openai, containerPort: 8080}
            - {name: admin, containerPort: 8474}
          lifecycle:
            # The Service goes on sending connections for a moment after a pod is told to stop.
            preStop:
              exec: {command: [sleep, "5"]}
          readinessProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: config, mountPath: /etc/toxiagent}
      volumes:
        - name: config
          configMap: {name: toxiagent-shared}
---
apiVersion: v1
kind: Service
metadata:
  name: toxiagent
spec:
  selector: {app: toxiagent}
  ports:
    - {name: openai, port: 8080, targetPort: openai}
    - {name: admin, port: 8474, targetPort: admin}
