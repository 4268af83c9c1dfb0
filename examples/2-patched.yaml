# Names a non-root user and nothing else. That is enough for plimsoll to give its pods
# the four other fields that restricted demands.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cache
  namespace: shop
spec:
  selector:
    matchLabels: {app: cache}
  template:
    metadata:
      labels: {app: cache}
    spec:
      securityContext:
        runAsUser: 11211
      containers:
        - name: memcached
          image: memcached:1.6
