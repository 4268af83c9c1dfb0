//! The type of a YAML scalar, by the rules of kubectl's parser, which are mostly YAML 1.1's.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

/// Resolves an unquoted scalar that has no tag.
pub fn plain(text: &str) -> Result<Value, String> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Value::Bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Value::Bool(false)
        }
        ".nan" | ".NaN" | ".NAN" | ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF"
        | "-.inf" | "-.Inf" | "-.INF" => {
            return Err(format!("{text} is a number that JSON cannot hold; quote it"));
        }
        _ => number(text).unwrap_or_else(|| text.into()),
    })
}

/// Resolves a scalar tagged `!!tag`.
pub fn tagged(tag: &str, text: &str) -> Result<Value, String> {
    let value = match tag {
        "null" => Some(plain(text)?).filter(Value::is_null),
        "bool" => Some(plain(text)?).filter(Value::is_boolean),
        "int" => number(text).filter(|number| !number.is_f64()),
        "float" => number(text),
        "binary" => BASE64_STANDARD
            .decode(text.replace('\n', ""))
            .ok()
            .map(|bytes| String::from_utf8_lossy(&bytes).into()),
        _ => Some(text.into()),
    };
    value.ok_or_else(|| format!("{text:?} is not a !!{tag}"))
}

/// A whole float reaches the API server as an integer: `1.0` is a valid UID.
pub fn float(number: f64) -> Value {
    let whole = number as i64;
    if whole as f64 == number && whole != i64::MAX { whole.into() } else { number.into() }
}

fn number(text: &str) -> Option<Value> {
    let may_be_part = |byte: u8| byte.is_ascii_hexdigit() || b"+-._xXoO".contains(&byte);
    if !text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.'))
        || !text.bytes().all(may_be_part)
    {
        return None;
    }
    let digits = text.bytes().filter(|byte| *byte != b'_');
    let text: String = digits.map(|byte| char::from(byte.to_ascii_lowercase())).collect();
    integer(&text).or_else(|| text.parse().ok().filter(|n: &f64| n.is_finite()).map(float))
}

fn integer(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x', ..] => (16, &unsigned[2..]),
        [b'0', b'o', ..] => (8, &unsigned[2..]),
        [b'0', b'b', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = u64::from_str_radix(digits, radix).ok()?;
    if text.starts_with('-') {
        0_i64.checked_sub_unsigned(magnitude).map(Value::from)
    } else {
        Some(magnitude.into())
    }
}
