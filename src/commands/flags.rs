//! Values that several commands take.

use jiff::Timestamp;
use jiff::tz::Offset;

/// Text that the CRD will take.
pub fn words<const LONGEST: usize>(text: &str) -> Result<String, String> {
    if text.trim().is_empty() {
        Err("must not be empty".into())
    } else if text.chars().count() > LONGEST {
        Err(format!("must be at most {LONGEST} characters"))
    } else {
        Ok(text.to_owned())
    }
}

/// An RFC 3339 time, or a date, which means its first moment in UTC.
pub fn moment(text: &str) -> Result<Timestamp, &'static str> {
    let midnight = || {
        let date = jiff::civil::Date::strptime("%Y-%m-%d", text)?;
        Offset::UTC.to_timestamp(date.into())
    };
    text.parse()
        .or_else(|_| midnight())
        .map_err(|_| "must be like 2027-06-01 or 2027-06-01T12:00:00Z")
}
