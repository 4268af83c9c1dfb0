apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "plimsoll.metadata" . | nindent 2 }}
data:
  {{- include "plimsoll.configMapData" . | nindent 2 }}
