//! Whether the address of a Git source means this repository.

use std::fs;
use std::path::Path;

/// It does, unless it is known, the work tree has remotes, and it is none of them.
pub fn is_this(top: &Path, address: &str) -> bool {
    let config = config(top).unwrap_or_default();
    let settings = config.lines().filter_map(|line| line.split_once('='));
    let urls = settings.filter(|(key, _)| ["url", "pushurl"].contains(&key.trim()));
    let remotes: Vec<_> = urls.map(|(_, url)| identity(url.trim().trim_matches('"'))).collect();
    let is_known = !address.is_empty() && !address.contains(['$', '{']);
    !is_known || remotes.is_empty() || remotes.contains(&identity(address))
}

/// In a linked work tree or a submodule, `.git` is a file that names the folder.
fn config(top: &Path) -> Option<String> {
    let read = |file: &Path| file.is_file().then(|| fs::read_to_string(file).ok())?;
    let mut folder = top.join(".git");
    if let Some(pointer) = read(&folder) {
        folder = top.join(pointer.strip_prefix("gitdir:")?.trim());
    }
    let common = read(&folder.join("commondir")).unwrap_or_default();
    read(&folder.join(common.trim()).join("config"))
}

/// The host and the path, which are the same over HTTPS and SSH.
fn identity(address: &str) -> String {
    let (authority, path) = match address.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None => address.split_once(':').unwrap_or(("", address)),
    };
    let host = authority.rsplit('@').next().and_then(|host| host.split(':').next()).unwrap_or("");
    format!("{host}/{}", path.trim_matches('/').trim_end_matches(".git")).to_lowercase()
}
