//! Pod Security as a ValidatingAdmissionPolicy, which the API server runs without plimsoll.
//!
//! It is sound: it admits no pod that the webhook would refuse for Pod Security. Whatever CEL
//! cannot say, or could say only at great cost, is refused.

mod cost;
mod excuses;
mod host_path;
mod image;
mod pins;
mod rules;
mod stand_alone;
mod table;

pub use cost::{Overload, overload};
pub use stand_alone::StandAlone;
pub use table::{LeftOut, Table};

/// The part of the standby policy's `spec` that is the same in every installation. The chart
/// adds what it matches, and the variable `settings`.
pub fn standby_rules() -> serde_json::Value {
    let advice = "plimsoll did not answer for this pod, so no patch was applied and only its standby policy was asked";
    rules::spec(Vec::new(), &["params.spec".into()], "int(params.spec.release)", advice)
}
