//! The configuration as a file: plimsoll's own, the built-in's, or the API server's, which holds
//! the built-in's.

use std::path::Path;

use super::{Error, Object, read_single};
use crate::checks;
use crate::config::Config;
use crate::pod::Unreadable;

pub fn read(path: &Path) -> Result<Config, Error> {
    match read_single(path)? {
        Some(file) if file.kind() == "AdmissionConfiguration" => of_plugin(&file, path),
        file => of(file),
    }
}

pub fn of(file: Option<Object>) -> Result<Config, Error> {
    match file {
        Some(file) => validated(&file.value).map_err(|error| file.error_from(&error)),
        None => Ok(Config::default()),
    }
}

fn validated(file: &serde_json::Value) -> Result<Config, Unreadable> {
    let config = Config::from_value(file)?;
    checks::validate_hardened(&config.hardened)?;
    Ok(config)
}

/// As for the API server, a configuration in place wins over a path, which starts from this file.
fn of_plugin(file: &Object, path: &Path) -> Result<Config, Error> {
    let mut plugins = file.value["plugins"].as_array().into_iter().flatten().enumerate();
    let Some((index, plugin)) = plugins.find(|(_, plugin)| plugin["name"] == "PodSecurity") else {
        return Err(file.error_at(["plugins"], "no plugin here is called PodSecurity"));
    };
    let blame = |path: String, cause: &str| {
        let path = format!("plugins[{index}].{}", path.trim_end_matches('.'));
        file.error_from(&Unreadable::at(path, cause))
    };
    match (&plugin["configuration"], plugin["path"].as_str().filter(|path| !path.is_empty())) {
        (inline, _) if !inline.is_null() => validated(inline)
            .map_err(|error| blame(format!("configuration.{}", error.path), &error.cause)),
        (_, Some(other)) => read_single(&path.with_file_name(other))
            .map_err(|error| blame("path".into(), &error.to_string()))
            .and_then(of),
        _ => Ok(Config::default()),
    }
}
