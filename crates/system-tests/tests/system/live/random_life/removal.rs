//! The end of a life: the policy and the controller go, and `remove` takes back what they gave.
//! Every label and annotation must then be the twin's, whatever has happened before.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;
use system_tests::program::command;
use system_tests::until;

use super::comparison::{Place, assert_same, places};
use super::faults::STAGE;
use super::life::Life;
use super::workload::NOTE;

impl Life<'_> {
    pub fn back_out(&mut self) {
        self.story.tell("the controller and the policy are uninstalled".into());
        self.controller.uninstall();
        self.with.sandbox.dismiss();

        let expected = places(&self.without.sandbox);
        if self.dice.one_in(2) {
            self.kill_a_removal();
        }
        // New templates replace the Pods, and so would hide what `remove` does to those that run.
        if self.dice.one_in(2) {
            self.remove("");
            let pods = |places: &[Place]| -> Vec<Place> {
                places.iter().filter(|place| place.resource == "pods").cloned().collect()
            };
            assert_same(&pods(&places(&self.with.sandbox)), &pods(&expected));
        }
        self.remove("--templates");
        assert_same(&places(&self.with.sandbox), &expected);
        self.assert_services_have_their_pods();
        self.assert_operator_is_content();
    }

    /// The settings in force, with the keys that they once named.
    fn settings_for_removal(&self) -> String {
        let mut settings = self.settings.clone();
        settings["retired"] = json!([STAGE, NOTE]);
        settings.to_string()
    }

    /// Returns once the rollouts that it has started are over.
    fn remove(&mut self, flags: &str) {
        let line = format!("kubectl-propagate remove --settings - {flags}");
        let removal = self.with.sandbox.run(&line, &self.settings_for_removal());
        self.story.tell(format!("{line}\n{}", removal.stdout));
        removal.exits(0);
        for workload in &self.workloads {
            self.with.wait_for_pods(workload);
        }
    }

    /// Starts a slow `remove`, and kills it after its first few writes.
    fn kill_a_removal(&mut self) {
        let writes = 1 + self.dice.below(6);
        self.story.tell(format!("a remove is killed when {writes} objects have changed"));
        let sandbox = &self.with.sandbox;
        let versions = sandbox.versions();
        let line = format!(
            "kubectl-propagate remove --settings - --templates -n {} --concurrency 1 --qps 5",
            sandbox.name
        );
        let mut removal = command(&line);
        removal.env("KUBECONFIG", &sandbox.plane.kubeconfig);
        removal.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut removal = removal.spawn().unwrap();
        removal.stdin.take().unwrap().write_all(self.settings_for_removal().as_bytes()).unwrap();
        until("the first writes", || {
            let mut changed = sandbox.versions();
            changed.retain(|version| !versions.contains(version));
            // A life may leave fewer objects than that to change.
            changed.len() >= writes || removal.try_wait().unwrap().is_some()
        });
        removal.kill().unwrap();
        removal.wait().unwrap();
        for workload in &self.workloads {
            self.with.wait_for_pods(workload);
        }
    }
}
