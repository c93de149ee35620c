use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, ensure};
use propagator_documents::read_one;
use serde_json::json;
use testhost::capabilities::{Capabilities, NoCluster, Resources};
use testhost::module::{DEADLINE_SECONDS, Module};
use testhost::replay::Replay;
use testhost::review;

#[derive(clap::Args)]
pub struct Arguments {
    /// An AdmissionRequest or an AdmissionReview; - is standard input
    #[arg(short, long)]
    request_path: PathBuf,
    #[arg(short, long, conflicts_with = "settings_json")]
    settings_path: Option<PathBuf>,
    #[arg(long)]
    settings_json: Option<String>,
    /// Grant the kinds in the module's embedded metadata
    #[arg(long)]
    allow_context_aware: bool,
    /// The host capabilities that the module may use, such as kubernetes/get_resource
    #[arg(long, num_args = 0.., default_value = "*", value_name = "PATTERN")]
    allowed_host_capabilities: Vec<String>,
    #[arg(long, value_name = "FILE")]
    replay_host_capabilities_interactions: Option<PathBuf>,
    module: String,
}

pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    let module = Module::load(arguments.module.trim_start_matches("file://").as_ref())?;
    let settings = match (&arguments.settings_path, &arguments.settings_json) {
        (Some(path), _) => read_one(path)?,
        (_, Some(text)) => serde_json::from_str(text).context("--settings-json is not JSON")?,
        _ => json!({}),
    };
    let request = review::request_in(read_one(&arguments.request_path)?);
    ensure!(
        request["operation"].is_string(),
        "{} is not an AdmissionRequest or an AdmissionReview",
        arguments.request_path.display()
    );

    let replay = arguments
        .replay_host_capabilities_interactions
        .as_deref()
        .map(Replay::open)
        .transpose()?
        .map(Arc::new);
    let resources =
        replay.clone().map_or(Arc::new(NoCluster) as Arc<dyn Resources>, |replay| replay);
    let grants = if arguments.allow_context_aware { module.grants()? } else { Vec::new() };
    let capabilities = Capabilities {
        allowed: arguments.allowed_host_capabilities,
        ..Capabilities::new(grants, resources)
    };
    // As in kwctl, the instance that checked the settings also evaluates the request.
    let instance = module.instantiate(&capabilities, DEADLINE_SECONDS)?;
    instance.validate_settings(&settings)?;
    let reply = instance.call("validate", &review::payload(&request, &settings));
    println!("{}", review::response_to(&request, reply));
    if let Some(unused @ 1..) = replay.map(|replay| replay.unused()) {
        eprintln!("warning: {unused} recorded exchanges were not used");
    }
    Ok(())
}
