use std::path::PathBuf;
use std::sync::Arc;

use testhost::cluster::{Client, ControlPlane, Controllers, LiveResources, runtime};
use testhost::module::Module;
use testhost::webhook::{Policy, Webhook};
use tokio::signal::unix::{SignalKind, signal};

#[derive(clap::Args)]
pub struct Arguments {
    /// A cluster whose API server runs on this machine. Without it, one is started
    #[arg(long)]
    kubeconfig: Option<PathBuf>,
    /// Bare settings, or a ClusterAdmissionPolicy, whose mode, rules, selectors and grants count
    #[arg(short, long)]
    settings_path: PathBuf,
    /// 0 takes a free one
    #[arg(long, default_value_t = 0)]
    port: u16,
    /// Save every request in this folder
    #[arg(long, value_name = "FOLDER")]
    record_requests: Option<PathBuf>,
    /// An annotated module: for bare settings, its metadata gives the rules and the grants
    module: PathBuf,
}

pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    let module = Arc::new(Module::load(&arguments.module)?);
    let spec = super::spec_in(&arguments.settings_path, |bare| module.spec_with(bare))?;
    module.validate_settings(&spec["settings"])?;
    if let Some(folder) = &arguments.record_requests {
        std::fs::create_dir_all(folder)?;
    }

    let plane;
    let kubeconfig = match &arguments.kubeconfig {
        Some(given) => given,
        None => {
            plane = ControlPlane::start(Controllers::Running)?;
            &plane.kubeconfig
        }
    };
    let client = Client::new(kubeconfig, None)?;
    let policy = Policy::of(module, &spec, Arc::new(LiveResources::new(client.clone())))?;
    let webhook =
        Webhook::start(Policy { record_in: arguments.record_requests, ..policy }, arguments.port)?;
    let mut terminated = runtime().block_on(async { signal(SignalKind::terminate()) })?;
    let name = format!("label-propagator-{}", std::process::id());
    client.create(&webhook.configuration(&name, &spec))?;

    println!("The policy is serving at {}. In another terminal:\n", webhook.url);
    println!("  export KUBECONFIG={}", kubeconfig.display());
    if let Some(tools) = std::env::var_os("TOOLS_PATH") {
        println!("  export PATH={}:$PATH", tools.display());
    }
    println!("  kubectl create namespace shop && kubectl label namespace shop cost-center=retail");
    println!(
        "  kubectl -n shop create deployment web --image=nginx && kubectl -n shop get all --show-labels"
    );
    println!("\nCtrl-C stops everything.");
    runtime().block_on(async {
        tokio::select! {
            _ = tokio::signal::ctrl_c() => {}
            _ = terminated.recv() => {}
        }
    });
    // A webhook that is registered but gone would refuse every Pod.
    client.send(
        "DELETE",
        &format!("/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/{name}"),
        None,
    )?;
    Ok(())
}
