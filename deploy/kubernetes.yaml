apiVersion: v1
kind: Service
metadata:
  name: reach-hub
spec:
  # For agents outside the cluster, use type: LoadBalancer with externalTrafficPolicy: Local, and announce its name.
  selector:
    app: reach-hub
  ports:
    - name: agents
      port: 8500
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: reach-issuers
data:
  # It admits nobody until `reach invite --issuer cluster` is run.
  issuers.yaml: |
    cluster:
      jwt:
        # Managed clusters have another: see `kubectl get --raw /.well-known/openid-configuration`.
        issuer: https://kubernetes.default.svc.cluster.local
        audience: reach
        jwksUrl: https://kubernetes.default.svc/openid/v1/jwks
        ca: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt
        bearerFile: /var/run/secrets/kubernetes.io/serviceaccount/token
        claims: { tenant: kubernetes.io.namespace, name: kubernetes.io.serviceaccount.name }
        require: { kubernetes.io.namespace: [default] }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: reach-hub
spec:
  serviceName: reach-hub
  # A second replica would make a network of its own. Another hub needs its own StatefulSet, Service and invite.
  replicas: 1
  selector:
    matchLabels:
      app: reach-hub
  template:
    metadata:
      labels:
        app: reach-hub
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - name: hub
          image: agent-reach
          imagePullPolicy: IfNotPresent
          args: [hub]
          env:
            - name: REACH_ANNOUNCE
              value: /dns4/reach-hub.default.svc.cluster.local/tcp/8500
            - name: REACH_ISSUERS
              value: /etc/reach/issuers.yaml
            # The probes come from outside the pod. All but those need the hub's token.
            - name: REACH_HTTP_HOST
              value: 0.0.0.0
          ports:
            - name: agents
              containerPort: 8500
            - name: http
              containerPort: 8501
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          volumeMounts:
            - name: data
              mountPath: /data
            - name: issuers
              mountPath: /etc/reach
      volumes:
        - name: issuers
          configMap: { name: reach-issuers }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 2Gi
