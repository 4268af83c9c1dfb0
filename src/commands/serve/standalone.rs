//! `plimsoll serve --standalone`: manifests in place of a cluster.

use std::net::SocketAddr;
use std::path::PathBuf;

use serde_json::json;
use tracing::warn;

use crate::cluster::Manifests;
use crate::commands::output;
use crate::input::manifest::{Error, Object};
use crate::input::repository;
use crate::pod::is_dns_label;
use crate::snapshot::{Kind, Snapshot};
use crate::standard::Mode;

/// Fills the snapshot, and returns what it has no place for.
pub fn load(paths: &[PathBuf], snapshot: &Snapshot) -> Result<Manifests, Error> {
    let mut manifests = Manifests::default();
    let mut absorb = |object: Object| {
        manifests.absorb(&object.value);
        match snapshot.absorb(&object.value).map_err(|error| object.error_from(&error)) {
            // As in a cluster, it grants nothing and disturbs no other.
            Err(error) if Kind::of(&object.value) == Some(Kind::Exemption) => {
                warn!(name = object.name(), %error, "ignoring an unreadable exemption");
                Ok(())
            }
            absorbed => absorbed,
        }
    };
    for mut source in repository::plain_sources(paths)? {
        let mut first_error = None;
        source.read(|object| {
            if first_error.is_none() {
                first_error = object.and_then(&mut absorb).err();
            }
        });
        first_error.map_or(Ok(()), Err)?;
    }
    Ok(manifests)
}

/// Prints a request that shows a denial.
pub fn invite(address: SocketAddr, snapshot: &Snapshot) -> anyhow::Result<()> {
    let mut namespaces = snapshot.namespaces();
    namespaces.push(snapshot.namespace_or_default("default"));
    let exempt = &snapshot.config().exemptions.namespaces;
    let enforcing = namespaces.iter().filter(|it| {
        !it.applied[Mode::Enforce].is_privileged()
            && is_dns_label(&it.name)
            && !exempt.contains(&it.name)
    });
    let Some(namespace) = enforcing.min_by_key(|it| (it.enforced().level, &it.name)) else {
        let advice = "give it a Namespace labelled plimsoll.dev/enforce=baseline to see a denial";
        return output::data(|out| writeln!(out, "Serving on https://{address}; {advice}."));
    };
    let container =
        json!({"name": "app", "image": "nginx", "securityContext": {"privileged": true}});
    let review = json!({
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "request": {
            "uid": "1",
            "operation": "CREATE",
            "resource": {"version": "v1", "resource": "pods"},
            "namespace": namespace.name,
            "name": "demo",
            "object": {"spec": {"hostPID": true, "containers": [container]}},
        },
    });
    output::data(|out| {
        writeln!(
            out,
            "Serving on https://{address}. To see a denial, paste this into another terminal:\n"
        )?;
        writeln!(
            out,
            "curl -sk https://{address}/validate -H 'Content-Type: application/json' -w '\\n' -d '{review}'\n"
        )
    })
}
