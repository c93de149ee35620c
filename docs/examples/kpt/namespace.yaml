# Only here to be read: with this annotation, kpt does not apply it.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    team: checkout
  annotations:
    config.kubernetes.io/local-config: "true"
