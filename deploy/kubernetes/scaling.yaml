apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: overtone
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: overtone}
  minReplicas: 2
  maxReplicas: 6
  metrics:
    # A worker's event loop fills one core.
    - type: Resource
      resource:
        name: cpu
        target: {type: AverageValue, averageValue: 600m}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: overtone
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: overtone}
