# A Linux habit in a Windows pod. plimsoll declares spec.os and removes runAsUser, with a warning.
apiVersion: v1
kind: Pod
metadata:
  name: invoices
  namespace: shop
spec:
  nodeSelector:
    kubernetes.io/os: windows
  securityContext:
    runAsUser: 1000
    windowsOptions:
      runAsUserName: ContainerUser
  containers:
    - name: app
      image: mcr.microsoft.com/dotnet/samples:aspnetapp
