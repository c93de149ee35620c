apiVersion: example.com/v1
kind: Propagate
metadata:
  name: labels
  annotations:
    config.kubernetes.io/function: "exec: {path: ./propagate}"
# The settings.
spec:
  propagatedLabels: [team]
