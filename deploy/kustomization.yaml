# To install:  kubectl apply -k deploy
# To remove:   kubectl delete -k deploy/server    (deleting the CRDs too would delete every exemption)
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - crds.yaml
  - server
images:
  - name: plimsoll
    # Where you pushed the image.
    newName: plimsoll
