- id: plimsoll-check
  name: plimsoll check
  description: Judge the pods that Kubernetes manifests would produce.
  language: rust
  entry: plimsoll check
  files: \.ya?ml$
  exclude: (^|/)templates/
  # One process sees all the files, so Namespaces and exemptions reach their workloads.
  require_serial: true
- id: plimsoll-fix
  name: plimsoll fix
  description: Apply plimsoll's safe patches to Kubernetes manifests.
  language: rust
  entry: plimsoll fix --write
  files: \.ya?ml$
  exclude: (^|/)templates/
  require_serial: true
