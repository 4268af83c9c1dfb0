//! Values as people write them in the configuration file.

use std::fmt::Display;
use std::str::FromStr;

use serde::de::{Error as _, IntoDeserializer};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// A value given as text. As upstream, an empty one means the default.
#[derive(Debug, Default)]
pub struct Parsed<T>(pub T);

impl<'a, T: FromStr<Err: Display> + Default> Deserialize<'a> for Parsed<T> {
    fn deserialize<D: Deserializer<'a>>(value: D) -> Result<Self, D::Error> {
        let text = match Value::deserialize(value)? {
            Value::Null => String::new(),
            Value::String(text) => text,
            other => other.to_string(),
        };
        let parsed = if text.is_empty() { Ok(T::default()) } else { text.parse() };
        parsed.map(Self).map_err(|cause| D::Error::custom(format!("{text:?} {cause}")))
    }
}

/// A section whose every line is commented out is null.
pub fn or_default<'a, D: Deserializer<'a>, T: Deserialize<'a> + Default>(
    value: D,
) -> Result<T, D::Error> {
    Option::deserialize(value).map(Option::unwrap_or_default)
}

/// Anything but a name is taken for a wrong name, so that the error lists the right ones.
pub fn choice<'a, D: Deserializer<'a>, T: Deserialize<'a>>(value: D) -> Result<T, D::Error> {
    let value = Value::deserialize(value)?;
    T::deserialize(value.as_str().map_or(value.to_string(), str::to_owned).into_deserializer())
}
