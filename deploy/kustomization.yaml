# kubectl apply -k deploy
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - plimsoll.yaml
images:
  - name: plimsoll
    # Where you pushed the image.
    newName: plimsoll
