//! One of the two namespaces of a life, and how an action is carried out in it.

use serde_json::{Value, json};
use system_tests::backup::Backup;
use system_tests::program::Ran;
use system_tests::sandbox::{Sandbox, uids};
use system_tests::until;
use system_tests::witness::Witness;
use testhost::cluster::{ControlPlane, Watch};

use super::recipe::{Recipe, VALUES};
use super::step::Action;
use super::workload::Workload;

pub struct World<'p> {
    pub sandbox: Sandbox<'p>,
    recipe: Recipe,
    witness: Witness,
    _scheduler: Watch,
}

/// What an action has done in one world.
pub struct Effect {
    pub new_pods: usize,
    pub new_revisions: usize,
    pub template_before: Value,
    pub template_after: Value,
    pub warnings: String,
}

impl<'p> World<'p> {
    pub fn new(plane: &'p ControlPlane, name: &str, recipe: Recipe) -> Self {
        let sandbox = Sandbox::on(plane, name);
        sandbox.add_node();
        if recipe.settings()["parentLabel"].is_string() {
            add_parents(plane);
        }
        Self { witness: Witness::of(&sandbox), _scheduler: sandbox.schedule(), sandbox, recipe }
    }

    pub fn label_source(&self, value: Option<&str>) {
        let path = format!("/api/v1/{}/{}", self.recipe.source_resource(), self.sandbox.name);
        let patch = json!({"metadata": {"labels": {self.recipe.source: value}}});
        self.sandbox.plane.admin.send("PATCH", &path, Some(&patch)).unwrap();
    }

    /// Creates the workload and its Service.
    pub fn create(&self, workload: &Workload) {
        let selector = workload.service_selector(self.recipe.key);
        self.sandbox.service(&workload.name(), &selector).exits(0);
        self.sandbox.send("apply", &self.manifest(workload));
    }

    pub fn manifest(&self, workload: &Workload) -> Value {
        workload.manifest(&self.sandbox, self.recipe.key)
    }

    /// Whether a server-side apply would be several writes, to take over from a client-side one.
    pub fn was_applied_client_side(&self, workload: &Workload) -> bool {
        let stored = self.stored(workload);
        let entries = stored["metadata"]["managedFields"].as_array().unwrap();
        entries.iter().any(|entry| entry["manager"] == "kubectl-client-side-apply")
    }

    /// The Pods that have these labels, and are not being deleted.
    pub fn selected(&self, selector: &Value) -> Vec<Value> {
        let mut pods = self.sandbox.list("pods");
        pods.retain(|pod| pod["metadata"]["deletionTimestamp"].is_null());
        for (key, value) in selector.as_object().unwrap() {
            pods.retain(|pod| pod["metadata"]["labels"][key] == *value);
        }
        pods
    }

    /// Fails unless every command is admitted, and the workload comes to have its Pods.
    pub fn carry_out(&self, action: Action, workload: &Workload) -> Effect {
        let pods_before = self.witness.pods_made(&self.sandbox);
        let revisions_before = self.revisions();
        let template_before = self.template(workload);
        let commands = self.run(action, workload);
        self.wait_for_pods(workload);
        Effect {
            new_pods: self.witness.pods_made(&self.sandbox) - pods_before,
            new_revisions: self.revisions().saturating_sub(revisions_before),
            template_before,
            template_after: self.template(workload),
            warnings: commands.into_iter().map(|command| command.stderr).collect(),
        }
    }

    /// Waits until the workload has its Pods, each of them on its Node, and no others.
    pub fn wait_for_pods(&self, workload: &Workload) {
        let is_in_place = |pod: &Value| {
            pod["metadata"]["ownerReferences"].is_array() && pod["spec"]["nodeName"].is_string()
        };
        self.sandbox.rolled_out();
        until("its Pods, and no others", || {
            let pods = self.pods_of(workload);
            pods.len() == workload.replicas && pods.iter().all(is_in_place)
        });
        self.sandbox.rolled_out();
    }

    fn run(&self, action: Action, workload: &Workload) -> Vec<Ran> {
        let sandbox = &self.sandbox;
        let target = format!("{0}/{0}", workload.name());
        let kubectl = |verb: &str, rest: &str| sandbox.kubectl(&format!("{verb} {target} {rest}"));
        let set_image = || kubectl("set image", &format!("app=app:{}", workload.image));
        match action {
            Action::Send { verb, .. } => vec![sandbox.send(verb, &self.manifest(workload))],
            Action::Scale(count) => vec![kubectl("scale", &format!("--replicas={count}"))],
            Action::RollOut => vec![set_image()],
            Action::Undo => vec![kubectl("rollout undo", "")],
            Action::Pause => {
                vec![kubectl("rollout pause", ""), set_image(), kubectl("rollout resume", "")]
            }
            Action::Orphan => {
                kubectl("delete", "--cascade=orphan");
                // kubectl has waited for the garbage collector, which lets go of all else first.
                let owned = ["pods", "replicasets", "controllerrevisions"]
                    .map(|resource| sandbox.of_app(resource, &workload.name()));
                let owners = owned
                    .iter()
                    .flatten()
                    .map(|object| &object["metadata"]["ownerReferences"][0]["kind"]);
                assert!(
                    owners.into_iter().all(|kind| *kind != workload.kind),
                    "it has not let go of all that it owned"
                );
                vec![sandbox.send("apply", &self.manifest(workload))]
            }
            Action::DeletePod => vec![sandbox.delete_pod(&self.pods_of(workload)[0])],
            Action::Restore => {
                self.restore(workload);
                Vec::new()
            }
        }
    }

    /// Fails if a restored Pod is replaced, because its volumes would be lost.
    fn restore(&self, workload: &Workload) {
        let backup = Backup::and_delete(&self.sandbox, &workload.name());
        let restored = backup.restore(&self.sandbox);
        self.wait_for_pods(workload);
        assert_eq!(uids(&self.pods_of(workload)), uids(&restored), "the restored Pods");
    }

    fn pods_of(&self, workload: &Workload) -> Vec<Value> {
        self.selected(&json!({"app": workload.name()}))
    }

    fn revisions(&self) -> usize {
        self.sandbox.list("replicasets").len() + self.sandbox.list("controllerrevisions").len()
    }

    fn template(&self, workload: &Workload) -> Value {
        self.stored(workload)["spec"]["template"].take()
    }

    fn stored(&self, workload: &Workload) -> Value {
        let name = workload.name();
        self.sandbox.of_app(&format!("{name}s"), &name).remove(0)
    }
}

/// Makes a namespace for each of [`VALUES`], whose team has the same name. All lives share them.
fn add_parents(plane: &ControlPlane) {
    for name in VALUES {
        let metadata = json!({"name": name, "labels": {"team": name}});
        let parent = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
        if let Err(error) = plane.admin.create(&parent) {
            assert!(error.to_string().contains("already exists"), "{error}");
        }
    }
}
