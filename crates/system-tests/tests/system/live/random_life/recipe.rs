//! The documented settings that a life is played under.

use serde_json::{Value, json};
use system_tests::dice::Dice;
use system_tests::{read, yaml};

/// The values that the source's label takes.
pub const VALUES: [&str; 3] = ["a", "b", "c"];

#[derive(Clone, Copy)]
pub struct Recipe {
    pub name: &'static str,
    /// The label that the recipe writes.
    pub key: &'static str,
    /// The source's label that it copies there.
    pub source: &'static str,
}

impl Recipe {
    pub fn file(&self) -> String {
        let folder = if self.name == "tags-and-exceptions" { "test_data" } else { "docs/recipes" };
        format!("{folder}/{}.yaml", self.name)
    }

    /// A table gets a row for each of [`VALUES`], so that a Pod's value tells which one it is from.
    pub fn settings(&self) -> Value {
        let mut settings = yaml(&read(&self.file()));
        if let Some(rows) = settings.pointer_mut("/tables/teams") {
            for value in VALUES {
                rows[value] = json!({"cost-center": value, "unit": "any", "group": "anyone"});
            }
        }
        settings
    }

    /// One seed gives each recipe another life.
    pub fn dice(&self, seed: u64) -> Dice {
        let salt: u64 = self.name.bytes().map(u64::from).sum();
        Dice::new(seed * 1000 + salt)
    }

    /// The resource of the object that the recipe copies from.
    pub fn source_resource(&self) -> &'static str {
        if self.name == "zone" { "nodes" } else { "namespaces" }
    }

    /// Returns the values that a Pod may have while the source has `source`. `own` is the value that
    /// the Pod's workload brings.
    pub fn allowed(
        &self,
        source: Option<&'static str>,
        own: Option<&'static str>,
        prunes: bool,
    ) -> Vec<Option<&'static str>> {
        let ever_granted = VALUES.map(Some);
        match (self.name, source) {
            // It keeps whichever value came first, its own default included.
            ("add-only-defaults", _) if own.is_some() => vec![own],
            ("add-only-defaults", _) => [&ever_granted[..], &[Some("unassigned")]].concat(),
            (_, Some(_)) => vec![source],
            ("priorities", None) => vec![Some("30d")],
            ("cost-allocation" | "governed-cost-centers" | "projects", None) => vec![None],
            (_, None) if prunes => vec![own],
            (_, None) => [&ever_granted[..], &[own]].concat(),
        }
    }
}
