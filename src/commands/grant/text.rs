//! What `plimsoll grant` prints.

use std::io::{self, Write};

use super::profile::Debugger;
use crate::commands::output::yaml::{comment, document, scalar};
use crate::exemption::{Exemption, GROUP, RESOURCE};

/// The exemption, and the right to attach to the containers that rely on it.
pub fn write(exemption: &Exemption, debugger: &Debugger, out: &mut dyn Write) -> io::Result<()> {
    let (name, risk) = (&exemption.name, exemption.risk());
    comment(format_args!("Danger: {}. The debug container {}.", risk.danger, risk.why), out)?;
    comment("Expiry stops no container that has started. To remove all of this:", out)?;
    comment(format_args!("  kubectl delete psx,clusterrole,clusterrolebinding {name}"), out)?;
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
