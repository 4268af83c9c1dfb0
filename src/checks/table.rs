//! Every control, in the order in which findings are reported.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::finding::Check;
use super::{Control, baseline, capabilities, hardened, never_starts, os, restricted, volumes};
use crate::config::Hardened;
use crate::pod::Unreadable;
use crate::standard::Level;

/// Each check after the control that it reports, in the built-in's order: baseline ids sorted
/// bytewise, then restricted ones. Those of `hardened` follow, and last the controls that hold at
/// every level, which `advisories` finds.
static TABLE: &[(&Control, Option<&Check>)] = &[
    (&baseline::app_armor::CONTROL, Some(&baseline::app_armor::CHECK)),
    (&baseline::capabilities::CONTROL, Some(&baseline::capabilities::CHECK)),
    (&baseline::host_namespaces::CONTROL, Some(&baseline::host_namespaces::CHECK)),
    (&baseline::host_path_volumes::CONTROL, Some(&baseline::host_path_volumes::CHECK)),
    (&baseline::host_ports::CONTROL, Some(&baseline::host_ports::CHECK)),
    (&baseline::host_probes::CONTROL, Some(&baseline::host_probes::CHECK)),
    (&baseline::privileged::CONTROL, Some(&baseline::privileged::CHECK)),
    (&baseline::proc_mount::CONTROL, Some(&baseline::proc_mount::CHECK)),
    (&baseline::se_linux::CONTROL, Some(&baseline::se_linux::CHECK)),
    (&baseline::seccomp::CONTROL, Some(&baseline::seccomp::CHECK)),
    (&baseline::sysctls::CONTROL, Some(&baseline::sysctls::CHECK)),
    (&baseline::host_process::CONTROL, Some(&baseline::host_process::CHECK)),
    (&restricted::privilege_escalation::CONTROL, Some(&restricted::privilege_escalation::CHECK)),
    (&restricted::capabilities::CONTROL, Some(&restricted::capabilities::CHECK)),
    (&baseline::proc_mount::CONTROL, Some(&restricted::proc_mount::CHECK)),
    (&restricted::volumes::CONTROL, Some(&restricted::volumes::CHECK)),
    (&restricted::run_as_non_root::CONTROL, Some(&restricted::run_as_non_root::CHECK)),
    (&restricted::run_as_user::CONTROL, Some(&restricted::run_as_user::CHECK)),
    (&baseline::seccomp::CONTROL, Some(&restricted::seccomp::CHECK)),
    (&hardened::read_only_root::CONTROL, Some(&hardened::read_only_root::CHECK)),
    (&hardened::root_group::CONTROL, Some(&hardened::root_group::CHECK)),
    (&hardened::default_token::CONTROL, Some(&hardened::default_token::CHECK)),
    (&hardened::control_plane::CONTROL, Some(&hardened::control_plane::CHECK)),
    (&hardened::secrets_in_env::CONTROL, Some(&hardened::secrets_in_env::CHECK)),
    (&hardened::registries::CONTROL, Some(&hardened::registries::CHECK)),
    (&os::conflict::CONTROL, None),
    (&os::administrator::CONTROL, None),
    (&os::foreign_fields::LINUX_ON_WINDOWS, None),
    (&os::foreign_fields::WINDOWS_ON_LINUX, None),
    (&os::unpinned::CONTROL, None),
    (&os::unsupported::CONTROL, None),
    (&os::secret_exposure::CONTROL, None),
    (&volumes::unreadable::CONTROL, None),
    (&capabilities::low_port::CONTROL, None),
    (&capabilities::debug::CONTROL, None),
    (&never_starts::CONTROL, None),
];

/// Each control once, in the table's order.
pub static CONTROLS: LazyLock<Vec<&Control>> = LazyLock::new(|| {
    let mut seen = HashSet::new();
    TABLE.iter().map(|(control, _)| *control).filter(|it| seen.insert(it.name)).collect()
});

pub(super) fn checks() -> impl Iterator<Item = (&'static Control, &'static Check)> {
    TABLE.iter().filter_map(|(control, check)| Some((*control, (*check)?)))
}

/// Refuses a configuration that names an unknown control, or that makes `hardened` no stricter
/// than `restricted`.
pub fn validate_hardened(config: &Hardened) -> Result<(), Unreadable> {
    let known = CONTROLS.iter().filter(|control| control.level == Some(Level::Hardened));
    let known: Vec<_> = known.map(|control| control.name).collect();
    for (index, name) in config.controls.iter().enumerate() {
        let cause = if !known.contains(&name.as_str()) {
            format!("{name:?} must be one of {}", known.join(", "))
        } else if name == hardened::registries::CONTROL.name && config.registries.is_empty() {
            format!("{name} needs hardened.registries")
        } else {
            continue;
        };
        return Err(Unreadable::at(format!("hardened.controls[{index}]"), &cause));
    }
    if config.controls.is_empty() && config.registries.is_empty() {
        let cause = "is empty, and so is hardened.registries: the level would be just restricted";
        return Err(Unreadable::at("hardened.controls", cause));
    }
    Ok(())
}

impl Control {
    pub fn named(name: &str) -> Option<&'static Self> {
        CONTROLS.iter().copied().find(|control| control.name == name)
    }

    /// The control that a mistyped name was probably meant to be.
    pub fn nearest(name: &str) -> Option<&'static Self> {
        let name = name.to_lowercase();
        let likeness = |it: &Self| strsim::jaro_winkler(&name, &it.name.to_lowercase());
        let controls = CONTROLS.iter().copied();
        controls.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).filter(|it| likeness(it) > 0.8)
    }
}
