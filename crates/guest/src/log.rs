//! The policy server's log. A line costs a round trip to the host, so only failures get one.

use std::fmt::Arguments;

use propagator_admission::Reference;
use propagator_admission::json::{write_key, write_string};
use slog::{Drain, KV, Key, Logger, Never, OwnedKVList, Record, Serializer, o, warn};

/// Hands each line to a function. The SDK's drain panics if the host refuses a line, and would add a
/// tenth to the module's size.
struct HostLog(fn(&str));

/// The host makes each member of the JSON object a field of its own log line.
struct Line(String);

impl Serializer for Line {
    fn emit_arguments(&mut self, key: Key, value: &Arguments<'_>) -> slog::Result {
        write_key(&mut self.0, key);
        write_string(&mut self.0, &value.to_string());
        Ok(())
    }

    // We log no fractions and no nested values, and the code that prints them would add 20 KiB.
    fn emit_serde(&mut self, _: Key, _: &dyn slog::SerdeValue) -> slog::Result {
        Err(slog::Error::Other)
    }

    fn emit_f32(&mut self, _: Key, _: f32) -> slog::Result {
        Err(slog::Error::Other)
    }

    fn emit_f64(&mut self, _: Key, _: f64) -> slog::Result {
        Err(slog::Error::Other)
    }
}

impl Drain for HostLog {
    type Ok = ();
    type Err = Never;

    fn log(&self, record: &Record<'_>, _: &OwnedKVList) -> Result<(), Never> {
        let mut line = Line(String::from(r#"{"level":"warning""#));
        // Neither can fail, since a line is a String.
        let _ = line.emit_arguments("message", record.msg());
        let _ = record.kv().serialize(record, &mut line);
        self.0(&(line.0 + "}"));
        Ok(())
    }
}

/// Logs a failed look-up with the host's whole text, which a warning has no room for.
pub(crate) fn failed_lookup(reference: &Reference, error: &str) {
    // A native build has no host to link to.
    if cfg!(target_family = "wasm") {
        // A line that is refused must not cost the request its answer.
        let send = |line: &str| {
            drop(wapc_guest::host_call("kubewarden", "tracing", "log", line.as_bytes()))
        };
        log_failed_lookup(HostLog(send), reference, error);
    }
}

fn log_failed_lookup(drain: HostLog, reference: &Reference, error: &str) {
    let Reference { kind, name, namespace, .. } = reference;
    let namespace = namespace.as_deref().unwrap_or_default();
    let logger = Logger::root(drain, o!());
    warn!(
        logger,
        "cannot read {kind} {name}: {error}";
        "kind" => kind, "name" => name, "namespace" => namespace
    );
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_line_is_json_with_a_field_for_each_key() {
        thread_local!(static LINE: RefCell<String> = RefCell::default());
        let keep = HostLog(|line| LINE.set(line.to_owned()));
        log_failed_lookup(keep, &Reference::core("Pod", Some("shop"), "a\"b"), "gone");
        assert_eq!(
            serde_json::from_str::<Value>(&LINE.take()).unwrap(),
            json!({"level": "warning", "message": "cannot read Pod a\"b: gone", "kind": "Pod", "name": "a\"b", "namespace": "shop"})
        );
    }
}
