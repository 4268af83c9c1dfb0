//! What `plimsoll grant` prints.

use std::io::{self, Write};

use shlex::{QuoteError, try_quote};

use super::profile::{Debugger, NODE_CONTAINER, Profile};
use crate::commands::output::yaml::{comment, document, scalar};
use crate::exemption::{Exemption, GROUP, RESOURCE};

/// The steps that undo a grant, in their order: a container outlives the exemption that admitted it.
pub fn clean_up(name: &str, namespace: &str, profile: Profile) -> Result<String, QuoteError> {
    let (name, namespace) = (try_quote(name)?, try_quote(namespace)?);
    let is_debugged = match profile {
        Profile::Node => format!("@.spec.containers[0].name==\"{NODE_CONTAINER}\""),
        _ => "@.spec.ephemeralContainers".to_owned(),
    };
    Ok(format!(
        r#"Expiry stops no container. To clean up, first delete the pods that this lists:
  kubectl get pods --namespace {namespace} --output 'jsonpath={{.items[?({is_debugged})].metadata.name}}'
Then remove the grant:
  kubectl delete psx,clusterrole,clusterrolebinding {name}
If you lowered the namespace's upstream label for it, put back the level that plimsoll recorded:
  kubectl label --overwrite namespace {namespace} pod-security.kubernetes.io/enforce="$(kubectl get namespace {namespace} --output 'jsonpath={{.metadata.annotations.plimsoll\.dev/lowered-from}}' | cut -d: -f1)""#
    ))
}

/// The exemption, and the right to attach to the containers that rely on it.
pub fn write(
    exemption: &Exemption,
    debugger: &Debugger,
    clean_up: &str,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (name, risk) = (&exemption.name, exemption.risk());
    comment(format_args!("Danger: {}. The debug container {}.", risk.danger, risk.why), out)?;
    clean_up.lines().try_for_each(|line| comment(line, out))?;
    document(exemption, out)?;
    write!(
        out,
        "---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {name}
rules:
  - apiGroups: [{GROUP}]
    resources: [{RESOURCE}]
    resourceNames: [{name}]
    verbs: [enter]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {name}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {name}
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: {kind}
    name: {who}
",
        kind = if debugger.is_group { "Group" } else { "User" },
        who = scalar(&debugger.name),
    )
}
