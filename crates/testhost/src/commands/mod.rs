pub mod annotate;
pub mod demo;
pub mod run;
#[cfg(feature = "cluster")]
pub mod serve;

use std::path::Path;

use serde_json::Value;

/// The `spec` of the policy in a file, or one for the bare settings in it.
fn spec_in(
    path: &Path,
    for_bare: impl FnOnce(Value) -> anyhow::Result<Value>,
) -> anyhow::Result<Value> {
    let file = propagator_documents::File::open(path)?;
    match file.documents.iter().find(|document| document.value["kind"] == "ClusterAdmissionPolicy")
    {
        Some(policy) => Ok(policy.value["spec"].clone()),
        None => for_bare(file.into_only()?),
    }
}
