apiVersion: v1
kind: Service
metadata:
  name: overtone
spec:
  selector: {app: overtone}
  ports:
    - {name: http, port: 80, targetPort: http}
