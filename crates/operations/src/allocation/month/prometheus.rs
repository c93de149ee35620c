//! Asks a Prometheus.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use propagator_kubernetes::api::Api;
use serde::Deserialize;
use serde_json::Value;

pub struct Prometheus {
    api: Api,
    /// What every series must have, as PromQL. Each matcher ends with a comma.
    pub(super) matchers: String,
}

pub(super) struct Sample {
    labels: BTreeMap<String, String>,
    pub value: f64,
}

#[derive(Deserialize)]
struct Reply {
    data: Data,
    /// Thanos answers with these when one of its stores is down.
    #[serde(default)]
    warnings: Vec<String>,
}

#[derive(Deserialize)]
struct Data {
    result: Vec<Series>,
}

#[derive(Deserialize)]
struct Series {
    metric: BTreeMap<String, String>,
    value: (f64, String),
}

impl Sample {
    /// Prometheus stores no empty label.
    pub fn label(&self, name: &str) -> Option<String> {
        self.labels.get(name).cloned()
    }
}

/// Returns a PromQL string. Its escapes are those of JSON.
pub(super) fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

impl Prometheus {
    /// Only the series that have all of `labels` are read. Each is `NAME=VALUE`.
    ///
    /// # Errors
    ///
    /// Fails if one has another form.
    pub fn new(api: Api, labels: &[String]) -> anyhow::Result<Self> {
        let mut matchers = String::new();
        for label in labels {
            let is_a_name = |name: &str| {
                name.starts_with(|first: char| !first.is_ascii_digit())
                    && name
                        .chars()
                        .all(|character| character.is_ascii_alphanumeric() || character == '_')
            };
            let pair = label.split_once('=').filter(|(name, _)| is_a_name(name));
            let (name, value) = pair.with_context(|| {
                format!("{} is not NAME=VALUE, such as cluster=eu-1", quoted(label))
            })?;
            matchers += &format!("{name}={},", quoted(value.trim_matches('"')));
        }
        Ok(Self { api, matchers })
    }

    /// `time` is in seconds from 1970.
    pub(super) async fn query(&self, expression: &str, time: f64) -> anyhow::Result<Vec<Sample>> {
        let parameters = form_urlencoded::Serializer::new(String::new())
            .append_pair("query", expression)
            .append_pair("time", &time.to_string())
            .finish();
        let address = &self.api.context;
        let body = self.api.get(&format!("/api/v1/query?{parameters}")).await;
        let body = body.with_context(|| format!("cannot ask the Prometheus at {address}"))?;
        let reply: Reply = serde_json::from_slice(&body)
            .with_context(|| format!("what answers at {address} is no Prometheus"))?;
        ensure!(
            reply.warnings.is_empty(),
            "the answer of {address} is partial: {}",
            reply.warnings.join("; ")
        );

        let sample = |Series { metric, value: (_, number) }| {
            let value: f64 = number.parse().ok().filter(|value: &f64| value.is_finite())?;
            Some(Sample { labels: metric, value })
        };
        let samples: Option<Vec<Sample>> = reply.data.result.into_iter().map(sample).collect();
        samples.with_context(|| format!("{address} has a sample that is no number"))
    }
}
