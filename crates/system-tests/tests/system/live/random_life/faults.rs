//! What goes wrong around the controller while the users carry on.
//!
//! The source's label changes during each fault, so the controller has work that it could miss.

use serde_json::{Value, json};
use system_tests::operator::OPERATED;
use system_tests::until;

use super::life::Life;
use super::recipe::VALUES;
use super::workload::NOTE;

/// How many steps the users take while a fault lasts.
const STEPS_IN_A_FAULT: usize = 2;

/// The label that edited settings write for a while, beside the annotation [`NOTE`].
pub const STAGE: &str = "phase";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    RevokedGrant,
    CutConnections,
    SilentConnections,
    KilledWriter,
    EditedSettings,
    RestartedApiServer,
}

impl Fault {
    /// The faults that no other test on the same control plane notices.
    pub const OF_ONE_NAMESPACE: [Self; 5] = [
        Self::RevokedGrant,
        Self::CutConnections,
        Self::SilentConnections,
        Self::KilledWriter,
        Self::EditedSettings,
    ];
}

impl Life<'_> {
    /// Fails unless the controller recovers, and catches up on all that happened meanwhile.
    pub fn go_through(&mut self, fault: Fault) {
        self.story.tell(format!("{fault:?} begins"));
        match fault {
            Fault::RevokedGrant => self.revoke_a_grant(),
            Fault::CutConnections => self.cut_connections(),
            Fault::SilentConnections => self.silence_connections(),
            Fault::KilledWriter => self.kill_the_controller(),
            Fault::EditedSettings => self.edit_the_settings(),
            Fault::RestartedApiServer => self.restart_the_api_server(),
        }
        self.story.tell(format!("{fault:?} is over"));
        self.comes_to_rest();
        until("the controller to be ready again", || self.controller.is_ready());
    }

    fn revoke_a_grant(&mut self) {
        let resource = self.dice.pick(&["services", "networkpolicies", "pods", "replicasets"]);
        self.story.tell(format!("the controller loses its grant on {resource}"));
        self.controller.revoke(resource);
        // The controller's watches go on until it renews them, so it does not know yet.
        self.change_the_source();
        self.take_steps(STEPS_IN_A_FAULT);
        until("the controller to miss its grant", || !self.controller.is_ready());
        self.change_the_source();
        self.take_steps(STEPS_IN_A_FAULT);
        self.controller.grant_all();
    }

    fn cut_connections(&mut self) {
        self.controller.proxy.cut();
        self.change_the_source();
        self.take_steps(STEPS_IN_A_FAULT);
        until("the controller to miss the API server", || !self.controller.is_ready());
        self.controller.proxy.mend();
    }

    /// Nothing mends these connections. The controller has to give them up by itself.
    fn silence_connections(&mut self) {
        self.controller.proxy.silence();
        self.take_steps(STEPS_IN_A_FAULT);
        self.change_the_source();
    }

    fn kill_the_controller(&mut self) {
        let writes = self.controller.replica().metric("writes_total");
        let evaluations = self.controller.replica().metric("evaluations_total");
        self.change_the_source();
        let replica = self.controller.replica();
        // Under a recipe that keeps what it finds, the change gives the controller nothing to write.
        let has_nothing_to_write = || {
            replica.metric("evaluations_total") > evaluations
                && replica.metric("queued_objects") == 0
                && replica.metric("drifting_objects") == 0
        };
        until("the first write", || {
            replica.metric("writes_total") > writes || has_nothing_to_write()
        });
        self.controller.kill();
        self.take_steps(STEPS_IN_A_FAULT);
        self.controller.start();
    }

    /// The first edit is invalid. The second adds a rule, and the third takes that rule away,
    /// with or without retiring its keys.
    fn edit_the_settings(&mut self) {
        self.controller.write_settings("rules: [");
        until("the refusal", || self.controller.replica().metric("settings_valid") == 0);
        self.change_the_source();

        let former_rules = self.settings["rules"].clone();
        let mut rules = former_rules.as_array().cloned().unwrap_or_default();
        rules.push(json!({
            "name": "for-a-while",
            "labels": [{"key": STAGE, "value": "ours"}],
            "annotations": [{"key": NOTE, "value": "ours"}],
        }));
        self.set("rules", rules.into());
        until("the new rule to reach the operator's workload", || {
            let operated = self.with.sandbox.of_app("statefulsets", OPERATED);
            operated.iter().any(|workload| workload["metadata"]["labels"][STAGE] == "ours")
        });
        self.take_steps(STEPS_IN_A_FAULT);
        self.set("rules", former_rules);
        if self.dice.one_in(2) {
            self.set("retired", json!([STAGE, NOTE]));
            until("the retired label to go", || {
                let pods = self.with.sandbox.list("pods");
                let is_living = |pod: &&Value| pod["metadata"]["deletionTimestamp"].is_null();
                pods.iter().filter(is_living).all(|pod| pod["metadata"]["labels"][STAGE].is_null())
            });
        }
    }

    fn restart_the_api_server(&mut self) {
        self.change_the_source();
        self.with.sandbox.plane.restart_api_server().unwrap();
        self.change_the_source();
        self.take_steps(STEPS_IN_A_FAULT);
    }

    fn change_the_source(&mut self) {
        let mut others = VALUES.to_vec();
        others.retain(|value| Some(*value) != self.source);
        let value = self.dice.pick(&others);
        self.label_source(Some(value));
    }
}
