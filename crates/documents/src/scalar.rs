//! What a scalar means to kubectl: YAML 1.1's words, and numbers as Go reads them.

use base64::Engine;
use serde_json::{Number, Value};

pub(crate) fn resolve(text: String, tag: Option<&str>, is_plain: bool) -> Result<Value, String> {
    let Some(tag) = tag else { return if is_plain { plain(text) } else { Ok(text.into()) } };
    let fits: fn(&Value) -> bool = match tag.strip_prefix("tag:yaml.org,2002:") {
        Some("int") => |value| value.is_i64() || value.is_u64(),
        Some("float") => Value::is_number,
        Some("bool") => Value::is_boolean,
        Some("null") => Value::is_null,
        Some("binary") => {
            let bytes = base64::prelude::BASE64_STANDARD.decode(text.replace('\n', ""));
            return Ok(String::from_utf8_lossy(
                &bytes.map_err(|_| "a !!binary value is not base64")?,
            )
            .into());
        }
        _ => return Ok(text.into()),
    };
    Some(plain(text)?).filter(fits).ok_or_else(|| format!("the value does not fit its tag, {tag}"))
}

fn plain(text: String) -> Result<Value, String> {
    Ok(match text.as_str() {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            true.into()
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            false.into()
        }
        ".nan" | ".NaN" | ".NAN" | ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF"
        | "-.inf" | "-.Inf" | "-.INF" => {
            return Err(format!("{text} is not a finite number: put it in quotes"));
        }
        _ => number(&text).map_or_else(|| text.into(), Value::Number),
    })
}

fn number(text: &str) -> Option<Number> {
    let digits = match text.as_bytes().first()? {
        b'0'..=b'9' | b'+' | b'-' => text.replace('_', ""),
        // Here an underscore has to stand between two digits.
        b'.' if text.match_indices('_').all(|(at, _)| {
            [at - 1, at + 1]
                .iter()
                .all(|at| text.as_bytes().get(*at).is_some_and(u8::is_ascii_digit))
        }) =>
        {
            text.replace('_', "")
        }
        _ => return None,
    };
    integer(&digits).or_else(|| float(&digits))
}

fn integer(text: &str) -> Option<Number> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    // `0b-1` is a number too.
    let size = i128::from_str_radix(digits, radix)
        .ok()
        .filter(|_| text.starts_with("0b") || !digits.starts_with(['+', '-']))?;
    match i64::try_from(if text.starts_with('-') { -size } else { size }) {
        Ok(small) => Some(small.into()),
        Err(_) => u64::try_from(size).ok().filter(|_| text == unsigned).map(Number::from),
    }
}

/// One that is too large is no number. One that is whole reaches the API server as an integer.
fn float(text: &str) -> Option<Number> {
    let value = text.parse::<f64>().ok().filter(|number| number.is_finite())?;
    value.to_string().parse::<i64>().ok().map(Number::from).or_else(|| Number::from_f64(value))
}

/// JSON has only strings for keys: `on` becomes `true`, and `0x10` becomes `16`.
pub(crate) fn key(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    }
}
