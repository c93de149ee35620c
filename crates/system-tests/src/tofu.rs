//! OpenTofu in a folder of its own, with the Kubernetes provider that the Makefile installs.

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::program::{Ran, run};
use crate::project;
use crate::sandbox::Sandbox;

const PREAMBLE: &str = r#"
terraform {
  required_providers {
    kubernetes = { source = "registry.terraform.io/hashicorp/kubernetes" }
  }
}

variable "kubeconfig" {}
variable "namespace" {}
variable "image" {}
"#;

pub struct Tofu {
    folder: TempDir,
    kubeconfig: PathBuf,
    namespace: String,
    /// The value of `var.image`.
    pub image: &'static str,
}

impl Tofu {
    /// `resources` may use `var.namespace` and `var.image`.
    pub fn init(sandbox: &Sandbox<'_>, resources: &str) -> Self {
        let tofu = Self {
            folder: tempfile::tempdir().unwrap(),
            kubeconfig: sandbox.plane.kubeconfig.clone(),
            namespace: sandbox.name.clone(),
            image: "app:1",
        };
        // With a mirror as the only way to install a provider, no registry is asked.
        let mirror = project(".tools/deployers/plugins");
        let installation = format!("filesystem_mirror {{\npath = {mirror:?}\n}}");
        tofu.write("tofurc", &format!("provider_installation {{\n{installation}\n}}\n"));
        tofu.write("main.tf", &format!("{PREAMBLE}{resources}"));
        tofu.configure_provider("");
        tofu.run(&["init"]).exits(0);
        tofu
    }

    /// `arguments` are lines of the provider's block.
    pub fn configure_provider(&self, arguments: &str) {
        let body = format!("config_path = var.kubeconfig\n{arguments}");
        self.write("provider.tf", &format!("provider \"kubernetes\" {{\n{body}\n}}\n"));
    }

    #[track_caller]
    pub fn apply(&self) {
        self.run(&["apply", "-auto-approve"]).exits(0);
    }

    /// Exits with 0 if the plan is empty, and with 2 if it is not.
    pub fn plan(&self) -> Ran {
        self.run(&["plan", "-detailed-exitcode"])
    }

    fn write(&self, name: &str, content: &str) {
        std::fs::write(self.folder.path().join(name), content).unwrap();
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        let mut tofu = Command::new(project(".tools/deployers/bin/tofu"));
        tofu.args(arguments).args(["-input=false", "-no-color"]).current_dir(&self.folder);
        // The provider would take another cluster from the user's KUBE_HOST, and the like.
        tofu.env_clear()
            .env("HOME", self.folder.path())
            .env("TF_CLI_CONFIG_FILE", self.folder.path().join("tofurc"))
            .env("TF_VAR_kubeconfig", &self.kubeconfig)
            .env("TF_VAR_namespace", &self.namespace)
            .env("TF_VAR_image", self.image);
        run(&mut tofu, "")
    }
}
