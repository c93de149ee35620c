//! What the controller remembers of each object's last evaluation. The gauges are sums of these.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use propagator_kubernetes::store::ObjectKey;
use propagator_labels::Settings;
use propagator_operations::Assessment;
use propagator_operations::coverage::Sample;
use propagator_packing::Pool;
use tokio::time::Instant;

use super::metrics::Metrics;

/// Most objects have the same, and share it.
#[derive(Default, PartialEq, Eq, Hash)]
pub struct Summary {
    pub is_drifting: bool,
    hold_reasons: Vec<&'static str>,
    sample: Option<Sample>,
    pub is_contested: bool,
    /// The labels for which it matters who selects on them.
    selectable_keys: Vec<String>,
}

impl Summary {
    pub fn of(assessment: &Assessment, settings: &Settings) -> Self {
        Self {
            is_drifting: assessment.has_changes() || assessment.is_blocked,
            hold_reasons: assessment.hold_reasons(),
            sample: Sample::of(assessment, settings),
            is_contested: false,
            selectable_keys: assessment.selectable_keys.clone(),
        }
    }

    pub fn is_held(&self) -> bool {
        !self.hold_reasons.is_empty()
    }

    fn count(&self, metrics: &Metrics, step: i64) {
        for reason in &self.hold_reasons {
            metrics.holds.get_or_create(&[("reason", reason)]).inc_by(step);
        }
        match &self.sample {
            Some(sample) if step > 0 => metrics.coverage().samples.add(sample, 1),
            Some(sample) => metrics.coverage().samples.remove(sample),
            None => {}
        }
        for (gauge, applies) in [
            (&metrics.drifting, self.is_drifting),
            (&metrics.held, self.is_held()),
            (&metrics.contested, self.is_contested),
        ] {
            gauge.inc_by(step * i64::from(applies));
        }
    }
}

pub struct Summaries {
    /// Each with the time since when it has been drifting, or has not.
    objects: BTreeMap<ObjectKey, (Arc<Summary>, Instant)>,
    pool: Pool<Summary>,
    metrics: Arc<Metrics>,
}

impl Summaries {
    pub fn new(metrics: Arc<Metrics>) -> Self {
        Self { objects: BTreeMap::new(), pool: Pool::default(), metrics }
    }

    pub fn set(&mut self, key: &ObjectKey, summary: Summary, now: Instant) {
        let former =
            self.objects.remove(key).inspect(|(former, _)| former.count(&self.metrics, -1));
        if summary != Summary::default() {
            let since = former
                .filter(|(former, _)| former.is_drifting == summary.is_drifting)
                .map_or(now, |(_, since)| since);
            summary.count(&self.metrics, 1);
            self.objects.insert(key.clone(), (self.pool.share(summary), since));
        }
    }

    pub fn drifting_since(&self, key: &ObjectKey) -> Option<Instant> {
        self.objects.get(key).filter(|(summary, _)| summary.is_drifting).map(|(_, since)| *since)
    }

    /// Those that a new leader has to write or to report.
    pub fn unsettled(&self) -> impl Iterator<Item = &ObjectKey> {
        self.objects
            .iter()
            .filter(|(_, (summary, _))| summary.is_drifting || summary.is_held())
            .map(|(key, _)| key)
    }

    /// The objects, in one namespace or in any, for which it matters who selects on one of `labels`.
    pub fn selectable_by<'a>(
        &'a self,
        namespace: Option<&'a str>,
        labels: &'a HashSet<String>,
    ) -> impl Iterator<Item = &'a ObjectKey> {
        let from = self.objects.range(ObjectKey::first_in(namespace.unwrap_or_default())..);
        from.take_while(move |(key, _)| namespace.is_none_or(|name| *name == *key.namespace))
            .filter(|(_, (summary, _))| {
                summary.selectable_keys.iter().any(|key| labels.contains(key))
            })
            .map(|(key, _)| key)
    }
}

/// What was known under old settings says nothing about the new.
impl Drop for Summaries {
    fn drop(&mut self) {
        self.objects.values().for_each(|(summary, _)| summary.count(&self.metrics, -1));
    }
}
