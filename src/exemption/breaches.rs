//! What the configuration's `exemptionLimits` ask of an exemption, by its danger.

use jiff::Timestamp;

use super::Exemption;
use crate::checks::Danger;
use crate::config::{ExemptionLimits, Lifetime};
use crate::pod::Unreadable;

impl Exemption {
    /// Each field that falls short, were the exemption written now.
    pub fn breaches(&self, limits: &ExemptionLimits, now: Timestamp) -> Vec<Unreadable> {
        let (risk, spec) = (self.risk(), &self.spec);
        // A limit holds for worse dangers too, or one could slip it by asking for more.
        let by_danger = [&limits.node, &limits.host, &limits.container];
        let limits = || {
            Danger::ALL.iter().zip(by_danger).filter(|(it, _)| **it <= risk.danger).map(|it| it.1)
        };
        let breach = |field, demand: &str| {
            let because = format!("its danger is {} (the pod {})", risk.danger, risk.why);
            Unreadable::at(field, &format!("{because}, so {demand}"))
        };
        let mut breaches = Vec::new();
        if let Some(longest @ Lifetime(length)) = limits().find_map(|it| it.max_lifetime)
            && spec.expires.is_none_or(|it| it.duration_since(now) > length)
        {
            breaches.push(breach(
                "spec.expires",
                &format!("exemptionLimits' maxLifetime has it end within {longest}"),
            ));
        }
        let has_link = spec.link.as_ref().is_some_and(|it| !it.trim().is_empty());
        if limits().find_map(|it| it.require_link) == Some(true) && !has_link {
            breaches
                .push(breach("spec.link", "exemptionLimits' requireLink asks where it was agreed"));
        }
        if limits().find_map(|it| it.require_pins) == Some(true) && spec.pins.is_none() {
            breaches.push(breach(
                "spec.pins",
                "exemptionLimits' requirePins asks which programs may use it",
            ));
        }
        breaches
    }
}
