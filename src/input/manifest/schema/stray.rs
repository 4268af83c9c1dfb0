//! Tells a mistaken field from one that is merely newer than this program.

/// A field that the API server would drop, and that looks like a mistake.
#[derive(Debug, PartialEq)]
pub struct Stray {
    pub path: Vec<String>,
    pub advice: String,
}

/// The fields that Pod Security turns on, by where they belong.
const HOMES: &[(&str, &[&str])] = &[
    (
        "the pod's spec",
        &[
            "containers",
            "initContainers",
            "volumes",
            "hostNetwork",
            "hostPID",
            "hostIPC",
            "hostUsers",
            "os",
            "nodeSelector",
            "runtimeClassName",
            "serviceAccountName",
            "automountServiceAccountToken",
        ],
    ),
    ("the pod's spec or a container", &["securityContext"]),
    (
        "the pod's securityContext",
        &["fsGroup", "fsGroupChangePolicy", "supplementalGroups", "sysctls"],
    ),
    (
        "a container's securityContext",
        &[
            "allowPrivilegeEscalation",
            "capabilities",
            "privileged",
            "procMount",
            "readOnlyRootFilesystem",
        ],
    ),
    (
        "the securityContext of the pod or a container",
        &[
            "appArmorProfile",
            "runAsGroup",
            "runAsNonRoot",
            "runAsUser",
            "seLinuxOptions",
            "seccompProfile",
            "windowsOptions",
        ],
    ),
    ("securityContext.capabilities", &["add", "drop"]),
    ("securityContext.windowsOptions", &["hostProcess", "runAsUserName"]),
    ("an entry of a container's ports", &["hostPort"]),
    ("an entry of the pod's volumes", &["hostPath"]),
];

/// Advice on `key`, which is none of the `known` fields of the mapping at `path`.
pub fn advice(path: &[String], key: &str, known: &[&'static str]) -> Option<String> {
    let elsewhere = HOMES
        .iter()
        .flat_map(|(home, fields)| fields.iter().map(move |field| (*field, Some(home))));
    let candidates = known.iter().map(|field| (*field, None)).chain(elsewhere);
    let nearest = candidates
        .filter_map(|(field, home)| Some((distance(key, field)?, field, home)))
        .min_by_key(|(distance, ..)| *distance);
    match nearest {
        Some((_, field, None)) => Some(format!("did you mean `{field}`?")),
        Some((_, field, Some(home))) => Some(format!("`{field}` belongs in {home}")),
        None if path.iter().any(|segment| segment == "securityContext") => {
            Some(format!("the fields here are {}", known.join(", ")))
        }
        None => None,
    }
}

/// How many slips turn `field` into `key`, case and separators aside, if few enough to be slips.
fn distance(key: &str, field: &str) -> Option<usize> {
    let allowed = field.len().div_ceil(8) - usize::from(field.len() < 4);
    let key = key.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase();
    (key.len().abs_diff(field.len()) <= allowed)
        .then(|| strsim::osa_distance(&key, &field.to_lowercase()))
        .filter(|&distance| distance <= allowed)
}
