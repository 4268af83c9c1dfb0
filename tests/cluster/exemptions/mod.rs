//! Narrow, expiring, recorded exemptions.

mod accounting;
mod debugging;
mod entering;
mod hints;
mod lowering;
mod matching;
mod patches;
mod pins;
mod properties;
mod recommended;
pub mod status;
mod stored;
mod validation;

use serde_json::Value;

use crate::support::objects::{exemption, merged};
use crate::support::site::{Namespace, STOCK, api};

/// Stores an exemption for a namespace of the stock site, with `spec` merged into it.
#[track_caller]
fn grant(namespace: &Namespace, allow: Value, spec: Value) -> Value {
    let mut object = exemption(&STOCK.name(), &namespace.name, allow);
    object["spec"] = merged(object["spec"].take(), spec);
    api().create(&object).ok()
}

fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

/// An RFC 3339 time, `seconds` from now.
fn in_seconds(seconds: i64) -> String {
    let now = jiff::Timestamp::now().as_second();
    jiff::Timestamp::from_second(now + seconds).unwrap().to_string()
}
