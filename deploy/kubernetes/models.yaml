# One store for all replicas. Its file system must support locks and atomic renames, as NFSv4 does.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: overtone-models
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 5Gi}
