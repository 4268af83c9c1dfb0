# The label plimsoll.dev/enforce opts a namespace in.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    plimsoll.dev/enforce: restricted
---
apiVersion: v1
kind: Namespace
metadata:
  name: monitoring
  labels:
    plimsoll.dev/enforce: baseline
