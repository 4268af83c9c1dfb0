use super::access::{Access, Obstacle, obstacles};
use crate::checks::{Control, Finding, Values};
use crate::pod::{Platform, Pod};
use crate::standard::shortened;

pub static CONTROL: Control = Control {
    name: "volumeUnreadable",
    level: None,
    numbers: "",
    why: "Without `fsGroup`, files from Secrets and ConfigMaps belong to root, and a token is 0600 \
          for the UID that all containers share. Any other user gets `Permission denied`, which \
          programs tend to report as something else.",
    fields: &[
        "spec.containers[*].volumeMounts",
        "spec.volumes[*].{projected,secret,configMap,downwardAPI}",
        "spec.securityContext.{runAsUser,runAsGroup,fsGroup,supplementalGroups}",
    ],
    history: &[],
    fix: "Set `securityContext.fsGroup` on the pod; for a debug container, set its `runAsUser` to the file's owner.",
    values: Values::None,
    risks: &[],
};

/// Each repeats names that the pod states only once.
const MOST_WARNINGS: usize = 256;
const LONGEST_NAME: usize = 256;

pub fn find<'a>(pod: &'a Pod<'a>, platform: &Platform, found: &mut Vec<Finding<'a>>) {
    if platform.is_windows() {
        return;
    }
    let common_uid = pod.common_uid();
    for obstacle in denials(pod, common_uid).take(MOST_WARNINGS) {
        let path = obstacle.container.field("volumeMounts.#").index(obstacle.mount);
        let remedy = match obstacle.container.is_ephemeral() {
            true if obstacle.file.owner == 0 => {
                "give it runAsUser: 0, if the level allows root".to_owned()
            }
            true => format!("give it runAsUser: {}", obstacle.file.owner),
            false => "set the pod's fsGroup".to_owned(),
        };
        let message = format!("{}; {remedy}", describe(pod, &obstacle));
        found.push(Finding::warning(&CONTROL, path, message));
    }
    // A debug container with another UID ends the common one when the token is next renewed.
    let mut strangers = pod.containers().filter(|(_, it)| pod.uid_of(it) != common_uid);
    if let (Some(uid), Some((at, _))) = (common_uid, strangers.next())
        && let Some(lost) =
            denials(pod, None).find(|it| it.file.spec.is_credential && !it.container.is_ephemeral())
    {
        let message =
            format!("once the token is renewed, {}; use runAsUser: {uid}", describe(pod, &lost));
        found.push(Finding::warning(&CONTROL, at.field("securityContext.runAsUser"), message));
    }
}

/// The first certain denial of each mount.
fn denials<'a>(pod: &'a Pod<'a>, common_uid: Option<i64>) -> impl Iterator<Item = Obstacle<'a>> {
    obstacles(pod, common_uid, |it| it.access == Access::Denied).into_iter()
}

fn describe(pod: &Pod, obstacle: &Obstacle) -> String {
    let container = pod.container(obstacle.container);
    let (mount, file) = (&container.mounts[obstacle.mount], &obstacle.file);
    let inside = match file.spec.path {
        Some(path) => {
            let inside =
                shortened(path.strip_prefix(mount.sub_path()).unwrap_or(path), LONGEST_NAME);
            inside.trim_start_matches('/')
        }
        None if mount.sub_path().is_empty() => "*",
        None => "",
    };
    let location = format!("{}/{inside}", mount.path.trim_end_matches('/'));
    let user = pod.uid_of(container).map(|uid| format!(" (UID {uid})")).unwrap_or_default();
    format!(
        "container \"{}\"{user} will get Permission denied on {} (owner {}, mode {:04o})",
        shortened(&container.name, LONGEST_NAME),
        location.trim_end_matches('/'),
        file.owner,
        file.mode
    )
}
