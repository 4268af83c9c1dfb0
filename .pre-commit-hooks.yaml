- id: plimsoll-check
  name: plimsoll check
  description: Judge the pods that the changed files feed.
  language: rust
  entry: plimsoll check --changed
  files: (\.(ya?ml|json|tpl|tgz|env)|Kustomization)$
  # One process is given all the files, so the repository is read once.
  require_serial: true
- id: plimsoll-fix
  name: plimsoll fix
  description: Apply plimsoll's safe patches to the changed manifests.
  language: rust
  entry: plimsoll fix --write --changed
  files: \.(ya?ml|json)$
  require_serial: true
