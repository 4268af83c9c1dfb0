#!/usr/bin/env bash
# What the cases share. `run` sets IMAGE, TEST_IMAGE, CLUSTER, WORK and KUBECONFIG for them.

# Seconds. Long enough for a loaded machine; a passing test never waits this long.
PATIENCE=180

# Helm options under which a pod's token waits for plimsoll too, and the certificate lasts ten years.
# shellcheck disable=SC2034 # the cases use it
STRICT=(--set config.tokens.mode=enforce --set config.tokens.restrictAudiences=true --set tls.lifetime=87600h)

step() { echo "   $*"; }

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# quietly COMMAND...: shows the output only if the command fails.
quietly() {
  local output
  output=$("$@" 2>&1) || fail "$*"$'\n'"$output"
}

# eventually COMMAND...: repeats the command until it succeeds.
eventually() {
  local output deadline=$((SECONDS + PATIENCE))
  until output=$("$@" 2>&1); do
    ((SECONDS < deadline)) || fail "gave up waiting for $*"$'\n'"$output"
    sleep 0.5
  done
}

# prints TEXT COMMAND...: the command must succeed and print exactly TEXT.
prints() {
  local output
  output=$("${@:2}") || fail "${*:2}"
  [[ $output == "$1" ]] || fail "${*:2} printed '$output', not '$1'"
}

# refused TEXT COMMAND...: the command must fail, and say TEXT.
refused() {
  local output
  if output=$("${@:2}" 2>&1); then fail "${*:2} was not refused: $output"; fi
  [[ $output == *"$1"* ]] || fail "${*:2} did not say '$1': $output"
}

# field JSONPATH KUBECTL-GET-ARGUMENTS...
field() { kubectl get --output=jsonpath="{$1}" "${@:2}"; }

# namespace NAME [LABEL...]: creates one that is ready for pods.
namespace() {
  local label labels=
  for label in "${@:2}"; do labels+="${label%%=*}: '${label#*=}', "; done
  quietly kubectl create --filename - <<YAML
apiVersion: v1
kind: Namespace
metadata: {name: $1, labels: {$labels}}
YAML
  eventually kubectl get serviceaccount default --namespace "$1"
}

# pod NAMESPACE NAME SPEC [KUBECTL-OPTION...]: creates an idle pod, with the YAML line SPEC in its spec.
pod() {
  kubectl create --namespace "$1" --filename - "${@:4}" <<YAML
apiVersion: v1
kind: Pod
metadata: {name: $2}
spec:
  $3
  terminationGracePeriodSeconds: 0
  containers: [{name: app, image: "$TEST_IMAGE", command: [sleep, "3600"]}]
YAML
}

# allow_host_pid NAME NAMESPACE: creates an exemption.
allow_host_pid() {
  quietly kubectl create --filename - <<YAML
apiVersion: plimsoll.dev/v1
kind: PodSecurityExemption
metadata: {name: $1}
spec:
  reason: Samples every process on the node.
  owner: platform
  match: {namespaces: [$2]}
  allow: [{control: hostNamespaces, values: [hostPID]}]
YAML
}

# agent NAMESPACE COMMAND: prints a privileged DaemonSet, which runs the YAML list COMMAND.
agent() {
  cat <<YAML
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: $1}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: agent
          image: "$TEST_IMAGE"
          command: $2
          env: [{name: LOG_LEVEL, value: info}]
          securityContext: {privileged: true}
          volumeMounts: [{name: logs, mountPath: /logs, readOnly: true}]
      volumes: [{name: logs, hostPath: {path: /var/log}}]
YAML
}

# settles NAMESPACE KIND/NAME: waits until the workload's pods are current and ready.
settles() { quietly kubectl rollout status --namespace "$1" "$2" --timeout="${PATIENCE}s"; }

# adopt EXEMPTIONS LABELS: applies what `recommend` wrote and runs its label commands, as the manual says.
adopt() {
  quietly kubectl apply --filename "$1"
  sed -n 's/^# kubectl /kubectl /p' "$2" | quietly sh -e
}

# runs NAMESPACE NAME: waits for the pod to be ready.
runs() { quietly kubectl wait --namespace "$1" --for=condition=Ready "pod/$2" --timeout="${PATIENCE}s"; }

# release [HELM-OPTION...]: installs or upgrades plimsoll to have just these values, and waits for it.
# shellcheck disable=SC2120 # the options are optional
release() {
  quietly helm upgrade --install plimsoll "${CHART:-charts/plimsoll}" --namespace plimsoll --create-namespace \
    --wait --timeout "${PATIENCE}s" \
    --set image.repository="${IMAGE%:*}" --set-string image.tag="${IMAGE##*:}" \
    --set 'failOpenNamespaces={cni}' "$@"
  rolled_out
}

# Removes plimsoll, however it was installed, with all that it stored.
wipe() {
  quietly kubectl delete --selector app.kubernetes.io/name=plimsoll \
    validatingwebhookconfigurations,mutatingwebhookconfigurations,validatingadmissionpolicybindings,validatingadmissionpolicies,clusterrolebindings,clusterroles
  quietly kubectl delete roles,rolebindings --namespace default --selector app.kubernetes.io/name=plimsoll
  # Deleting the namespace alone would leave the pods running for five seconds more.
  quietly kubectl delete deployments,pods --namespace plimsoll --all --wait=false
  # shellcheck disable=SC2046 # one name a word
  quietly kubectl delete --ignore-not-found --timeout="${PATIENCE}s" namespace/plimsoll \
    $(kubectl get crds --output=name | grep '\.plimsoll\.dev$')
}

# wrap BINARY NAME:TAG: makes an image of a plimsoll that was built on this machine, and its libraries.
wrap() {
  local root
  root=$(mktemp -d "$WORK/image.XXXXXX")
  chmod 755 "$root"
  install --strip "$1" "$root/plimsoll"
  ldd "$1" | grep -o '/[^ ]*' | xargs cp --parents --dereference --target-directory "$root"
  tar -C "$root" -c . | quietly docker import --change 'USER 65532:65532' --change 'ENTRYPOINT ["/plimsoll"]' - "$2"
}

replicas() {
  kubectl get pods --namespace plimsoll --selector app.kubernetes.io/name=plimsoll \
    --output=jsonpath='{range .items[*]}{.metadata.name}{"\n"}{end}'
}

count() { "$@" | awk 'END { print NR }'; }

# Waits until the new replicas are ready and the old ones are gone.
rolled_out() {
  # With autoscaling, a rollout of one replica is complete before the second is asked for.
  eventually prints 2 field .spec.replicas deployment plimsoll --namespace plimsoll
  settles plimsoll deployment/plimsoll
  eventually prints 2 count replicas
}

# metric SERIES: its value on each replica.
metric() {
  local replica
  for replica in $(replicas); do
    kubectl get --raw "/api/v1/namespaces/plimsoll/pods/$replica:${ADMIN_PORT:-8080}/proxy/metrics" |
      awk -v series="$1" '$1 == series { print $2 }'
  done
}

# The API server's own count, which includes the calls that it let fail.
failed_calls() {
  kubectl get --raw /metrics | awk '
    /^apiserver_admission_webhook_(fail_open_count|rejection_count.*calling_webhook_error)/ { sum += $NF }
    END { print sum + 0 }'
}

webhook_configurations() {
  kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations --output=name
}

denies_host_pid() {
  refused 'denied the request: pods "bad" is forbidden: violates PodSecurity "restricted:latest": host namespaces (hostPID=true)' \
    pod "$1" bad 'hostPID: true' --dry-run=server
}

# Under restricted, a pod that says only this is admitted if both webhooks answer, and not otherwise.
export PLAIN='securityContext: {runAsUser: 1000}'
