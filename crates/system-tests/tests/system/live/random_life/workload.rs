//! A workload as its user wants it, which is the same in both namespaces.

use serde_json::{Value, json};
use system_tests::dice::Dice;
use system_tests::sandbox::Sandbox;

use super::recipe::VALUES;

/// An annotation that some workloads bring, and that edited settings write too.
pub const NOTE: &str = "example.com/note";

/// How a workload uses the recipe's key for itself.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Habit {
    Never,
    /// It brings a value of its own, which nothing selects by.
    OwnValue,
    /// It brings the value that the source has at first.
    SameValue,
    InItsSelector,
    InItsService,
}

#[derive(Debug)]
pub struct Workload {
    pub kind: &'static str,
    pub habit: Habit,
    pub image: usize,
    pub replicas: usize,
}

impl Workload {
    /// Returns a workload of each kind. At least one brings a value that we may overwrite.
    pub fn draw_all(dice: &mut Dice) -> [Self; 3] {
        use Habit::{InItsSelector, InItsService, Never, OwnValue, SameValue};
        let mut workloads = ["Deployment", "StatefulSet", "DaemonSet"].map(|kind| {
            let habit = dice.pick(&[Never, Never, SameValue, InItsSelector, InItsService]);
            Self { kind, habit, image: 1, replicas: 1 }
        });
        workloads[dice.below(3)].habit = OwnValue;
        workloads
    }

    /// The name is also the value of its label `app`, and the name of its Service.
    pub fn name(&self) -> String {
        self.kind.to_lowercase()
    }

    /// The value that its template has under the recipe's key.
    pub fn own_value(&self) -> Option<&'static str> {
        match self.habit {
            Habit::Never => None,
            Habit::SameValue => Some(VALUES[0]),
            Habit::OwnValue | Habit::InItsSelector | Habit::InItsService => Some("mine"),
        }
    }

    /// Whether a selector keeps us from changing that value.
    pub fn is_pinned(&self) -> bool {
        matches!(self.habit, Habit::InItsSelector | Habit::InItsService)
    }

    pub fn has_history(&self) -> bool {
        self.image > 1
    }

    pub fn service_selector(&self, key: &str) -> Value {
        match self.habit {
            Habit::InItsService => json!({"app": self.name(), key: self.own_value()}),
            _ => json!({"app": self.name()}),
        }
    }

    pub fn manifest(&self, sandbox: &Sandbox<'_>, key: &str) -> Value {
        let mut manifest = sandbox.workload(self.kind, &format!("{{app: {}}}", self.name()));
        if let Some(value) = self.own_value() {
            manifest["spec"]["template"]["metadata"]["labels"][key] = value.into();
        }
        match self.habit {
            Habit::OwnValue => {
                // This value changes with the image, so the newest one is what must come back.
                manifest["metadata"]["labels"][key] = format!("mine-{}", self.image).into();
                manifest["metadata"]["annotations"][NOTE] = "mine".into();
                manifest["spec"]["template"]["metadata"]["annotations"][NOTE] = "mine".into();
            }
            Habit::SameValue => manifest["metadata"]["labels"][key] = self.own_value().into(),
            Habit::InItsSelector => {
                manifest["spec"]["selector"]["matchLabels"][key] = self.own_value().into();
            }
            Habit::Never | Habit::InItsService => {}
        }
        if self.kind != "DaemonSet" {
            manifest["spec"]["replicas"] = self.replicas.into();
        }
        let pod = &mut manifest["spec"]["template"]["spec"];
        pod["containers"][0]["image"] = format!("app:{}", self.image).into();
        // A StatefulSet's Pods come with their Node. The others get it from the scheduler.
        if self.kind == "StatefulSet" {
            pod["nodeName"] = sandbox.name.as_str().into();
        }
        manifest
    }
}
