# Every style that an edit must keep.
kind: List
apiVersion: v1
items:
- &pod
  apiVersion: v1
  kind: Pod
  metadata: {name: "a", labels: {'k': v}}
  spec:
    securityContext:   # empty
    containers:
    - name: a
      args:
      - |
        text
      securityContext: &context {capabilities: {drop: [KILL,]}, runAsUser: 0440}
    - {name: b, securityContext: *context}
- <<: *pod
---
{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "b"},
 "spec": {"os": {"name": "windows"}, "securityContext": {"fsGroup": 1}, "containers": [{"name": "a"}]}}
