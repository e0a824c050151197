# An agent with toxiagent beside it in each pod. Build both images, and put your registry in their names.
#   kubectl create secret generic toxiagent --from-literal token="$(openssl rand -hex 16)"
#   kubectl apply -f sidecar.yaml
#   kubectl port-forward deployment/agent 8474
apiVersion: v1
kind: ConfigMap
metadata:
  name: toxiagent
data:
  proxies.yaml: |
    # With a Redis, the replicas share their toggles and usage limits:
    # store: redis://redis:6379
    # Bodies in memory are capped at half of the container's limit. The rest is for connections and the journal.
    limits: {body: 32MiB, held: 128MiB}
    proxies:
      - name: openai
        listen: 127.0.0.1:8080
        upstream: mock # or https://api.openai.com
        toxics:
          - {name: rate_limit, type: error, enabled: false, toxicity: 30%, attributes: {kind: rate_limit}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent
spec:
  replicas: 2
  selector:
    matchLabels: {app: agent}
  template:
    metadata:
      labels: {app: agent}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8474"}
    spec:
      initContainers:
        # `restartPolicy` makes it a sidecar, which starts before the agent and stops after it. It needs Kubernetes 1.29.
        - name: toxiagent
          image: toxiagent:0.2.0
          restartPolicy: Always
          args: [serve, --config, /etc/toxiagent/proxies.yaml, --admin, "0.0.0.0:8474", --workers, "1"]
          env:
            - name: TOXIAGENT_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: {name: toxiagent, key: token}
          ports:
            - {name: admin, containerPort: 8474}
          startupProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 1
            failureThreshold: 30
          readinessProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 256Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: config, mountPath: /etc/toxiagent}
      containers:
        - name: agent
          image: toxiagent-example:0.2.0
          args: [--every, "2"]
          env:
            - {name: OPENAI_BASE_URL, value: "http://127.0.0.1:8080/v1"}
            - {name: OPENAI_API_KEY, value: mock}
      volumes:
        - name: config
          configMap: {name: toxiagent}
