//! The configuration's `exemptionLimits`.

use std::fmt;
use std::str::FromStr;

use jiff::{SignedDuration, Span, SpanRelativeTo};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::values::or_default;

/// By danger.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExemptionLimits {
    #[serde(deserialize_with = "or_default")]
    pub node: Limit,
    #[serde(deserialize_with = "or_default")]
    pub host: Limit,
    #[serde(deserialize_with = "or_default")]
    pub container: Limit,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Limit {
    pub max_lifetime: Option<Lifetime>,
    pub require_link: Option<bool>,
    pub require_pins: Option<bool>,
}

/// How long an exemption lasts.
#[derive(Clone, Copy, Debug)]
pub struct Lifetime(pub SignedDuration);

impl FromStr for Lifetime {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let length =
            text.parse().and_then(|it: Span| it.to_duration(SpanRelativeTo::days_are_24_hours()));
        let length = length.ok().filter(|it| it.as_secs() > 0);
        length.map(Self).ok_or("must be a length of time such as 90d, 8h or 30m")
    }
}

impl fmt::Display for Lifetime {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.0.as_secs() {
            seconds if seconds % 86_400 == 0 => write!(out, "{}d", seconds / 86_400),
            _ => write!(out, "{:#}", self.0),
        }
    }
}

impl<'a> Deserialize<'a> for Lifetime {
    fn deserialize<D: Deserializer<'a>>(value: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(value)?;
        let parsed = value.as_str().unwrap_or_default().parse();
        parsed.map_err(|cause| D::Error::custom(format!("{value} {cause}")))
    }
}
