//! A month's hours by one label, from the controller's metrics in Prometheus. These types are the JSON
//! of `report --month`: fields may be added, and none may change its meaning.

mod calendar;
mod csv;
mod history;
mod prometheus;

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
pub use calendar::Month;
use k8s_openapi::jiff::Timestamp;
pub use prometheus::Prometheus;
use serde::Serialize;

use self::history::{Figure, Reading};
use super::{State, is_in_bytes, share};
use crate::report;

const GIBIBYTE: f64 = (1 << 30) as f64;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MonthReport {
    pub version: u32,
    pub generated_at: String,
    pub month: String,
    pub by: String,
    /// The hours of the month, or those so far if it is not over.
    pub hours: f64,
    pub is_over: bool,
    /// The hours for which no controller had figures. They are missing from every sum.
    pub unknown_hours: f64,
    /// The row with the most core-hours stands first.
    pub rows: Vec<MonthRow>,
    pub total: Hours,
}

#[derive(Serialize)]
pub struct MonthRow {
    pub value: Option<String>,
    pub state: String,
    #[serde(flatten)]
    pub hours: Hours,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Hours {
    pub core_hours: f64,
    pub memory_gib_hours: f64,
    pub storage_gib_hours: f64,
    pub load_balancer_hours: f64,
    pub ingress_hours: f64,
    /// By resource. One that is measured in bytes has GiB-hours.
    pub extended_hours: BTreeMap<String, f64>,
}

impl Hours {
    fn add(&mut self, reading: &Reading) {
        let hours = reading.unit_hours;
        match reading.figure {
            Figure::Cpu => self.core_hours += hours,
            Figure::Memory => self.memory_gib_hours += hours,
            Figure::Storage => self.storage_gib_hours += hours,
            Figure::LoadBalancers => self.load_balancer_hours += hours,
            Figure::Ingresses => self.ingress_hours += hours,
            Figure::Extended => {
                let unit = if is_in_bytes(&reading.resource) { GIBIBYTE } else { 1.0 };
                *self.extended_hours.entry(reading.resource.clone()).or_default() += hours / unit;
            }
        }
    }
}

impl MonthReport {
    /// # Errors
    ///
    /// Fails if Prometheus does not answer, if it knows nothing of the month under `key`, or if it has
    /// the figures of several clusters.
    pub async fn read(prometheus: &Prometheus, month: Month, key: &str) -> anyhow::Result<Self> {
        let now = Timestamp::now().as_second();
        ensure!(month.start < now, "{month} has not begun");
        // The minute that has just begun may not have been scraped yet.
        let end = month.end.min(now - now % 60);
        let history = history::read(prometheus, month, end, key).await?.with_context(|| {
            format!(
                "Prometheus has no figures by {key} for {month}. It has them from the day on which \
                 the chart's controller.allocateBy names the key, and for as long as it keeps them"
            )
        })?;

        let mut total = Hours::default();
        let mut rows = BTreeMap::<_, Hours>::new();
        for reading in &history.readings {
            total.add(reading);
            rows.entry((&reading.value, &reading.state)).or_default().add(reading);
        }
        let row = |((value, state), hours): ((&Option<String>, &String), Hours)| MonthRow {
            value: value.clone(),
            state: state.clone(),
            hours,
        };
        let mut rows: Vec<MonthRow> = rows.into_iter().map(row).collect();
        rows.sort_by(|one, other| other.hours.core_hours.total_cmp(&one.hours.core_hours));
        let minutes = (end - month.start) / 60;
        Ok(Self {
            version: report::VERSION,
            generated_at: report::now(),
            month: month.to_string(),
            by: key.to_owned(),
            hours: minutes as f64 / 60.0,
            is_over: end == month.end,
            unknown_hours: (minutes - history.known_minutes).max(0) as f64 / 60.0,
            rows,
            total,
        })
    }

    /// Says in one line how much belongs to nobody.
    pub fn headline(&self) -> String {
        let rest = |figure: fn(&Hours) -> f64| {
            let rows = self.rows.iter().filter(|row| row.state != State::Allocated.word());
            let part: f64 = rows.map(|row| figure(&row.hours)).sum();
            // The sum of no number is -0.
            share(part.abs(), figure(&self.total))
        };
        let mut parts = vec![
            format!("{} of CPU", rest(|hours| hours.core_hours)),
            format!("{} of memory", rest(|hours| hours.memory_gib_hours)),
        ];
        if self.total.storage_gib_hours > 0.0 {
            parts.push(format!("{} of storage", rest(|hours| hours.storage_gib_hours)));
        }
        format!("Not allocated in {}: {}", self.month, parts.join(", "))
    }
}
