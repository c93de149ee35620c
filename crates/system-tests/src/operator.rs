//! Stands in for an operator that compares its StatefulSet's template and annotations with its own,
//! and makes the StatefulSet again when they differ.

use serde_json::{Value, json};

use crate::cost::RECORD;
use crate::sandbox::Sandbox;
use crate::until;

/// The name of the StatefulSet, and the value of its label `app`.
pub const OPERATED: &str = "operated";
pub const FIELD_MANAGER: &str = "queue-operator";

pub struct Operator<'s> {
    sandbox: &'s Sandbox<'s>,
    wanted: Value,
    flags: String,
}

impl<'s> Operator<'s> {
    /// One that marks its StatefulSet by nothing but its field manager.
    pub fn without_owner(sandbox: &'s Sandbox<'s>) -> Self {
        let mut wanted = sandbox.workload("StatefulSet", &format!("{{app: {OPERATED}}}"));
        wanted["metadata"]["name"] = OPERATED.into();
        Self { sandbox, wanted, flags: format!("--field-manager={FIELD_MANAGER}") }
    }

    /// One that names an owner, but not as the controller.
    pub fn with_owner(sandbox: &'s Sandbox<'s>) -> Self {
        let owner = sandbox.kubectl("create configmap queue -o json").json();
        let uid = &owner["metadata"]["uid"];
        let mut operator = Self::without_owner(sandbox);
        operator.wanted["metadata"]["ownerReferences"] =
            json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "queue", "uid": uid}]);
        operator
    }

    pub fn acting_as(mut self, user: &str) -> Self {
        self.flags += &format!(" --as={user} --as-group=system:masters");
        self
    }

    pub fn install(&self) {
        self.send("create");
    }

    /// Rolls out another image, with a PUT of the whole StatefulSet.
    pub fn upgrade(&mut self, image: &str) {
        self.wanted["spec"]["template"]["spec"]["containers"][0]["image"] = image.into();
        self.send("replace");
    }

    /// Compares once, and returns whether the StatefulSet had to be made again.
    pub fn replaces(&self) -> bool {
        let stored = self.stateful_set();
        let differs = ["labels", "annotations"].into_iter().any(|field| {
            stored["spec"]["template"]["metadata"][field]
                != self.wanted["spec"]["template"]["metadata"][field]
        });
        let differs = differs || stored["metadata"]["annotations"].get(RECORD).is_some();
        if differs {
            self.sandbox.kubectl(&format!("delete statefulset {OPERATED}"));
            until("its Pod to go", || self.sandbox.of_app("pods", OPERATED).is_empty());
            self.install();
        }
        differs
    }

    pub fn stateful_set(&self) -> Value {
        self.sandbox.of_app("statefulsets", OPERATED).remove(0)
    }

    fn send(&self, verb: &str) {
        self.sandbox.send(&format!("{verb} {}", self.flags), &self.wanted);
        self.sandbox.rolled_out();
    }
}
