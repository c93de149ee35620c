//! A namespace that pays under the label `cost-center`.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::{read, yaml};

pub const COST: &str = "cost-center";
/// The annotation that lists the keys that we wrote.
pub const RECORD: &str = "label-propagator/managed";

pub fn recipe() -> Value {
    yaml(&read("docs/recipes/cost-allocation.yaml"))
}

/// A namespace with `cost-center=retail`, which no policy serves yet.
pub fn retail(name: &str) -> Sandbox<'static> {
    let sandbox = Sandbox::new(name);
    sandbox.patch_namespace(&json!({"labels": {COST: "retail"}}));
    sandbox
}

/// Like [`retail`], with a policy for its workloads, claims and Services.
pub fn retail_under(name: &str, settings: &Value) -> Sandbox<'static> {
    let mut sandbox = retail(name);
    sandbox.admit_more(&settings.to_string());
    sandbox
}

pub fn cost(object: &Value) -> Option<&str> {
    object["metadata"]["labels"][COST].as_str()
}

pub fn template_cost(workload: &Value) -> Option<&str> {
    cost(&workload["spec"]["template"])
}
