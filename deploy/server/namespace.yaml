apiVersion: v1
kind: Namespace
metadata:
  name: plimsoll
  labels:
    # plimsoll never reviews its own namespace, so the built-in guards it.
    pod-security.kubernetes.io/enforce: restricted
