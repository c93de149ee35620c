//! Reads a month's sums. The chart's rules keep them for longer than Prometheus keeps samples, and the
//! samples may be older than the rules. So the one that knows more of the month is taken.

use anyhow::ensure;

use super::GIBIBYTE;
use super::calendar::Month;
use super::prometheus::{Prometheus, Sample, quoted};

const DAY: i64 = 24 * 60 * 60;
/// Two replicas both seem to lead until the last sample of the former one is five minutes old.
const MOST_SHARED_MINUTES_A_DAY: f64 = 60.0;
const SEVERAL: &str = "Prometheus has the figures of several controllers. Choose one cluster's, \
    such as with --match cluster=eu-1 or --match job=labels-controller";

#[derive(Clone, Copy)]
pub(super) enum Figure {
    Cpu,
    Memory,
    Storage,
    LoadBalancers,
    Ingresses,
    Extended,
}

/// Each figure's metric, the series in which the chart's rules add it up, and their unit.
const FIGURES: [(Figure, &str, &str, f64); 6] = [
    (Figure::Cpu, "cpu_cores", "core_hours", 1.0),
    (Figure::Memory, "memory_bytes", "memory_gib_hours", GIBIBYTE),
    (Figure::Storage, "storage_bytes", "storage_gib_hours", GIBIBYTE),
    (Figure::LoadBalancers, "load_balancers", "load_balancer_hours", 1.0),
    (Figure::Ingresses, "ingresses", "ingress_hours", 1.0),
    (Figure::Extended, "extended", "extended_hours", 1.0),
];

pub(super) struct History {
    pub known_minutes: i64,
    pub readings: Vec<Reading>,
}

/// A part of one row's sum of one figure.
pub(super) struct Reading {
    pub figure: Figure,
    pub value: Option<String>,
    pub state: String,
    pub resource: String,
    pub unit_hours: f64,
}

impl Reading {
    fn new(figure: Figure, sample: &Sample, unit_hours: f64) -> Self {
        Self {
            figure,
            value: sample.label("value"),
            state: sample.label("state").unwrap_or_default(),
            resource: sample.label("resource").unwrap_or_default(),
            unit_hours,
        }
    }
}

/// Returns `None` if nothing is known of the month up to `end`.
pub(super) async fn read(
    prometheus: &Prometheus,
    month: Month,
    end: i64,
    key: &str,
) -> anyhow::Result<Option<History>> {
    let source = Source { prometheus, month, end, key: quoted(key) };
    let recorded = source.recorded().await?;
    let sampled_minutes = source.sampled_minutes().await?;
    if sampled_minutes > recorded.as_ref().map_or(0, |recorded| recorded.known_minutes) {
        return Ok(Some(History {
            known_minutes: sampled_minutes,
            readings: source.sampled().await?,
        }));
    }
    Ok(recorded)
}

struct Source<'a> {
    prometheus: &'a Prometheus,
    month: Month,
    end: i64,
    /// As a PromQL string.
    key: String,
}

impl Source<'_> {
    fn recorded_series(&self, name: &str) -> String {
        let Self { key, prometheus: Prometheus { matchers, .. }, .. } = self;
        format!(
            r#"label_propagator:{name}:month{{{matchers}key={key},month="{}"}}"#,
            self.month.label()
        )
    }

    /// The rules carry a month's sums on until the next month ends. They are read at their last time.
    async fn recorded(&self) -> anyhow::Result<Option<History>> {
        let observed = self.recorded_series("observed_hours");
        let latest = if self.end < self.month.end { self.end } else { self.end + 31 * DAY };
        let last_time = format!("max_over_time(timestamp({observed})[63d:5m])");
        let times = self.prometheus.query(&last_time, latest as f64).await?;
        ensure!(times.len() < 2, SEVERAL);
        let Some(time) = times.first() else { return Ok(None) };
        // The rules of one run are written one after another.
        let time = time.value + 30.0;

        let hours = self.prometheus.query(&observed, time).await?;
        let known_minutes = hours.first().map_or(0.0, |hours| hours.value * 60.0).round() as i64;
        let mut readings = Vec::new();
        for (figure, _, name, _) in FIGURES {
            for sample in self.prometheus.query(&self.recorded_series(name), time).await? {
                readings.push(Reading::new(figure, &sample, sample.value));
            }
        }
        Ok((known_minutes > 0).then_some(History { known_minutes, readings }))
    }

    /// Every replica exports the same figures, so only the leader's count.
    fn of_the_leader(&self, metric: &str) -> String {
        let Self { key, prometheus: Prometheus { matchers, .. }, .. } = self;
        format!(
            r#"label_propagator_allocation_{metric}{{{matchers}key={key},state!="waiting"}} and on (job, instance) label_propagator_leader{{{matchers}}} == 1"#
        )
    }

    /// Adds `expression` up over each minute of each day. A whole month would take more samples than
    /// Prometheus allows one query.
    async fn each_day(&self, expression: &str) -> anyhow::Result<Vec<Sample>> {
        let mut samples = Vec::new();
        for start in (self.month.start..self.end).step_by(DAY as usize) {
            let end = self.end.min(start + DAY);
            let query = format!("sum_over_time(({expression})[{}s:1m])", end - start);
            // Just before the full minute, Prometheus 2 and 3 agree on the ends of a range.
            samples.extend(self.prometheus.query(&query, end as f64 - 0.5).await?);
        }
        Ok(samples)
    }

    async fn sampled_minutes(&self) -> anyhow::Result<i64> {
        let cores = self.of_the_leader("cpu_cores");
        let leaders = format!("count(group by (job, instance) ({cores}))");
        let shared = self.each_day(&format!("{leaders} > bool 1")).await?;
        ensure!(shared.iter().all(|day| day.value <= MOST_SHARED_MINUTES_A_DAY), SEVERAL);
        let known = self.each_day(&format!("group({cores})")).await?;
        Ok(known.iter().map(|day| day.value as i64).sum())
    }

    async fn sampled(&self) -> anyhow::Result<Vec<Reading>> {
        let mut readings = Vec::new();
        for (figure, metric, _, unit) in FIGURES {
            let amounts =
                format!("max by (value, state, resource) ({})", self.of_the_leader(metric));
            for sample in self.each_day(&amounts).await? {
                readings.push(Reading::new(figure, &sample, sample.value / unit / 60.0));
            }
        }
        Ok(readings)
    }
}
