//! Prometheus metrics. No label names an object, a namespace or a rule, so their number is fixed.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

type ByWord = Family<[(&'static str, &'static str); 1], Counter>;

#[derive(Clone, Copy)]
pub enum ErrorSource {
    Watch,
    Object,
    Settings,
    Lease,
}

pub struct Metrics {
    pub registry: Registry,
    pub drifting: Gauge,
    pub held: Gauge,
    pub contested: Gauge,
    pub queued: Gauge,
    pub ready: Gauge,
    pub leader: Gauge,
    pub settings_valid: Gauge,
    pub convergence: Histogram,
    pub writes: Counter,
    pub evaluations: Counter,
    errors: ByWord,
}

impl Metrics {
    pub fn new() -> Self {
        fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("label_propagator");
        let mut gauge = |name, help| add(&mut registry, name, help, Gauge::default());
        Self {
            drifting: gauge(
                "drifting_objects",
                "Objects that differ or failed, and are not corrected yet",
            ),
            held: gauge("held_objects", "Objects with a key that a guard holds back"),
            contested: gauge(
                "contested_objects",
                "Objects on which something keeps undoing a write",
            ),
            queued: gauge("queued_objects", "Objects that wait to be evaluated or written"),
            ready: gauge("ready", "1 once every kind has been listed"),
            leader: gauge("leader", "1 on the replica that writes"),
            settings_valid: gauge("settings_valid", "0 while the newest settings are refused"),
            convergence: add(
                &mut registry,
                "convergence_seconds",
                "From noticing a change to having corrected an object",
                Histogram::new(exponential_buckets(0.05, 2.0, 14)),
            ),
            writes: add(
                &mut registry,
                "writes",
                "Patches that the API server accepted",
                Counter::default(),
            ),
            evaluations: add(
                &mut registry,
                "evaluations",
                "Times that an object was evaluated",
                Counter::default(),
            ),
            errors: add(&mut registry, "errors", "Errors, by source", ByWord::default()),
            registry,
        }
    }

    pub fn count_error(&self, source: ErrorSource) {
        let word = match source {
            ErrorSource::Watch => "watch",
            ErrorSource::Object => "object",
            ErrorSource::Settings => "settings",
            ErrorSource::Lease => "lease",
        };
        self.errors.get_or_create(&[("source", word)]).inc();
    }
}
