//! Whatever has happened, the controller brings every key to where the settings want it.

use std::thread::sleep;
use std::time::Duration;

use testhost::cluster::wait_for;

use super::life::Life;

/// Each look runs the plugin, and a silent connection keeps us looking for most of a minute.
const PAUSE_BETWEEN_LOOKS: Duration = Duration::from_secs(2);

impl Life<'_> {
    /// Fails unless `status` comes to find nothing to do, and each Pod's key to be right. Only a
    /// selector of the workload's own excuses another value: what the product calls held does not.
    pub fn comes_to_rest(&self) {
        let mut unrest = None;
        let rested = wait_for("every key to be right", || {
            if unrest.is_some() {
                sleep(PAUSE_BETWEEN_LOOKS);
            }
            unrest = self.unrest();
            unrest.is_none().then_some(())
        });
        rested.unwrap_or_else(|error| panic!("{error}\n{}", unrest.unwrap_or_default()));
    }

    /// Describes what is still to be done, if anything is.
    fn unrest(&self) -> Option<String> {
        let sandbox = &self.with.sandbox;
        let settings = self.settings.to_string();
        let status =
            sandbox.run("kubectl-propagate status -o json --fail-on drift --settings -", &settings);
        let reports = status.json()["clusters"][0]["objects"].take();

        let mut wrong = Vec::new();
        for pod in sandbox.list("pods") {
            let name = &pod["metadata"]["name"];
            let labels = &pod["metadata"]["labels"];
            let found = labels[self.recipe.key].as_str();
            let workload = labels["app"].as_str().and_then(|app| self.workload_named(app));
            let own = workload.and_then(|workload| workload.own_value());
            let is_pinned = workload.is_some_and(|workload| workload.is_pinned());
            let prunes = self.settings["prune"] != false;
            let allowed =
                if is_pinned { vec![own] } else { self.recipe.allowed(self.source, own, prunes) };
            if !allowed.contains(&found) && pod["metadata"]["deletionTimestamp"].is_null() {
                wrong.push(format!("{name} has {found:?}"));
            }
        }
        let is_at_rest = status.code == Some(0) && wrong.is_empty();
        (!is_at_rest).then(|| format!("wrong: {wrong:?}\nstatus: {reports}"))
    }
}
