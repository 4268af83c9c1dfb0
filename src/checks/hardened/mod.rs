//! The level `hardened`: what security teams ask for above `restricted`. Nothing here is patched, as
//! no default is safe.

pub mod control_plane;
pub mod default_token;
pub mod read_only_root;
pub mod registries;
pub mod root_group;
pub mod secrets_in_env;

use super::Control;
use crate::config::Hardened;

/// Whether the configuration asks for one of this level's controls.
pub fn applies(control: &Control, config: &Hardened) -> bool {
    config.controls.iter().any(|name| name == control.name)
        || (control == &registries::CONTROL && !config.registries.is_empty())
}
