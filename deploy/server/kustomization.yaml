# All of plimsoll but its CRDs, so that `kubectl delete -k deploy/server` keeps the exemptions.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - plimsoll.yaml
