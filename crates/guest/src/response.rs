//! Writes the response. The SDK's type holds the object as a tree, which is what we avoid.

use propagator_admission::json::{write_key, write_separator, write_string};
use propagator_admission::{Edited, Verdict};

const BAD_REQUEST: u16 = 400;

/// The changed object that an acceptance carries.
pub struct Mutation<'a> {
    pub edited: &'a Edited<'a>,
    /// The key and the value of the audit annotation that tells of the change. The API server drops
    /// a key that holds a slash.
    pub audit: (&'a str, &'a str),
}

/// Returns the response for `verdict`. `audit_key` names the audit annotation that lists what has
/// changed.
pub fn of(verdict: Verdict<'_>, audit_key: &str) -> Vec<u8> {
    with_status_code(verdict, audit_key, BAD_REQUEST)
}

/// Does what [`of`] does, and gives a rejection this status code.
pub fn with_status_code(verdict: Verdict<'_>, audit_key: &str, status_code: u16) -> Vec<u8> {
    match verdict {
        Verdict::Reject(refusal) => rejection_with(status_code, &refusal.message),
        Verdict::Accept { edited, changed_keys, warnings } => {
            let audit = (audit_key, changed_keys.as_str());
            let mutation = edited.as_ref().map(|edited| Mutation { edited, audit });
            acceptance(&warnings, mutation)
        }
    }
}

pub fn rejection(message: &str) -> Vec<u8> {
    rejection_with(BAD_REQUEST, message)
}

fn rejection_with(status_code: u16, message: &str) -> Vec<u8> {
    let mut out = format!(r#"{{"accepted":false,"code":{status_code},"message":"#);
    write_string(&mut out, message);
    out.push('}');
    out.into_bytes()
}

pub fn acceptance(warnings: &[String], mutation: Option<Mutation<'_>>) -> Vec<u8> {
    // The buffer gets its size at once, because growing would copy the object a second time.
    let warning_bytes: usize = warnings.iter().map(|warning| 2 * warning.len()).sum();
    let mutation_bytes = match &mutation {
        Some(Mutation { edited, audit: (_, changed_keys) }) => edited.size() + changed_keys.len(),
        None => 0,
    };
    let mut out = String::with_capacity(128 + warning_bytes + mutation_bytes);
    out.push_str(r#"{"accepted":true"#);
    if !warnings.is_empty() {
        out.push_str(r#","warnings":["#);
        for warning in warnings {
            write_separator(&mut out);
            write_string(&mut out, warning);
        }
        out.push(']');
    }
    if let Some(Mutation { edited, audit: (key, value) }) = mutation {
        out.push_str(r#","audit_annotations":{"#);
        write_key(&mut out, key);
        write_string(&mut out, value);
        out.push_str(r#"},"mutated_object":"#);
        edited.write_to(&mut out);
    }
    out.push('}');
    out.into_bytes()
}
