# docs/deploying.md has the commands that make the ConfigMap and the Secret.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: citeline-gateway
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app: citeline-gateway }
  template:
    metadata:
      labels: { app: citeline-gateway }
    spec:
      automountServiceAccountToken: false
      # This covers `drain_delay`, 15 s for calls in flight, and a margin.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: gateway
          image: registry.example.com/citeline-gateway:0.1.0
          args: [serve, --config, /etc/gateway/gateway.toml, --state-dir, /state]
          env:
            - { name: LISTEN, value: "0.0.0.0:8812" }
            - { name: METRICS, value: "0.0.0.0:9812" }
            # By default there is a worker thread for each of the node's cores, and each may keep the memory of a large request.
            - { name: TOKIO_WORKER_THREADS, value: "2" }
            # Narrow this to the ingress's addresses: any host in this range can set the client's address.
            - { name: INGRESS_NETWORK, value: 10.0.0.0/8 }
          ports:
            - { name: mcp, containerPort: 8812 }
            - { name: metrics, containerPort: 9812 }
          readinessProbe:
            httpGet: { path: /healthz, port: mcp }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            # Mount the whole folder: a file mounted by `subPath` is not updated when the keys change.
            - { name: configuration, mountPath: /etc/gateway, readOnly: true }
            - { name: state, mountPath: /state }
      volumes:
        - name: configuration
          projected:
            defaultMode: 288 # 0440
            sources:
              - configMap: { name: citeline-gateway }
              - secret: { name: citeline-gateway }
        - name: state
          emptyDir: { sizeLimit: 1Mi }
---
apiVersion: v1
kind: Service
metadata:
  name: citeline-gateway
spec:
  selector: { app: citeline-gateway }
  ports:
    - { name: mcp, port: 8812, targetPort: mcp }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: citeline-gateway
spec:
  minAvailable: 1
  selector:
    matchLabels: { app: citeline-gateway }
