apiVersion: apps/v1
kind: Deployment
metadata:
  name: overtone
spec:
  # The autoscaler sets the number of replicas.
  selector:
    matchLabels: {app: overtone}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app: overtone}
    spec:
      automountServiceAccountToken: false
      # Kubernetes would otherwise set OVERTONE_PORT to the Service's address.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: overtone}
      containers:
        - name: overtone
          image: overtone:0.1.0
          ports:
            - {name: http, containerPort: 8000}
          env:
            - {name: OVERTONE_STORE, value: /models}
            - name: OVERTONE_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: overtone, key: database-url}
          resources:
            requests: {cpu: 500m, memory: 384Mi}
            limits: {cpu: "2", memory: 1Gi}
          startupProbe:
            httpGet: {path: /health/live, port: http}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /health/live, port: http}
            periodSeconds: 10
            timeoutSeconds: 3
          readinessProbe:
            httpGet: {path: /health/ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 6
          lifecycle:
            # Time for the Service to stop sending here before the drain begins.
            preStop:
              exec: {command: [sleep, "5"]}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: models, mountPath: /models}
            - {name: uploads, mountPath: /tmp}
      volumes:
        - name: models
          persistentVolumeClaim: {claimName: overtone-models}
        - name: uploads
          emptyDir: {sizeLimit: 10Gi}
