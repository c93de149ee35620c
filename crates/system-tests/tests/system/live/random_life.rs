//! Plays a seeded random life twice, with the policy and the controller and without, and compares.
//! `make lives` plays many.

use std::thread::sleep;
use std::time::{Duration, Instant};

use propagator_cluster::write::ADMISSION_CACHE;
use serde_json::{Value, json};
use system_tests::backup::Backup;
use system_tests::dice::{Dice, seeds};
use system_tests::installation::Replica;
use system_tests::operator::{self, OPERATED, Operator};
use system_tests::program::Ran;
use system_tests::sandbox::{Sandbox, uids};
use system_tests::witness::{Story, Witness};
use system_tests::{read, until, yaml};
use testhost::cluster::{Watch, wait_for};

const STEPS: usize = 18;
const SERVER_SIDE: &str = "apply --server-side --force-conflicts";
const VALUES: [&str; 3] = ["a", "b", "c"];

struct Recipe {
    name: &'static str,
    /// The label that it writes, and the source's label that it copies there.
    key: &'static str,
    source: &'static str,
}

/// How a workload uses the recipe's key for itself.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Habit {
    Never,
    InItsSelector,
    InItsService,
}

#[derive(Debug, Clone)]
struct Workload {
    kind: &'static str,
    habit: Habit,
    image: usize,
    replicas: usize,
}

#[derive(Debug, Clone)]
enum Step {
    Label(Option<&'static str>),
    /// A verb that sends the whole manifest, and whether that has a new image.
    Send(&'static str, bool),
    Scale(usize),
    RollOut,
    Undo,
    Pause,
    Orphan,
    DeletePod,
    /// The workload is lost with all that it owns, and comes back from a backup.
    Restore,
    /// The operator gives its own StatefulSet a new image, or somebody else edits that.
    Operate {
        is_upgrade: bool,
    },
    Set(&'static str, Value),
}

/// One of the two namespaces.
struct World {
    sandbox: Sandbox<'static>,
    witness: Witness,
    key: &'static str,
    _scheduler: Watch,
}

/// What a step has done in a world.
struct Effect {
    pods: usize,
    revisions: usize,
    /// Before and after.
    templates: [Value; 2],
    output: String,
}

impl Recipe {
    fn settings(&self) -> Value {
        yaml(&read(&format!("docs/recipes/{}.yaml", self.name)))
    }

    /// Whether a Pod may have `found` while the source has `value`.
    fn allows(&self, value: Option<&str>, found: Option<&str>) -> bool {
        match (self.name, value) {
            ("add-only-defaults", _) => found.is_some(),
            (_, Some(_)) => found == value,
            ("priorities", None) => found == Some("30d"),
            ("cost-allocation", None) => found.is_none(),
            (_, None) => {
                self.settings()["prune"] != true || found.is_none_or(|it| !VALUES.contains(&it))
            }
        }
    }
}

impl Workload {
    fn name(&self) -> String {
        self.kind.to_lowercase()
    }

    fn service_selector(&self, key: &str) -> Value {
        match self.habit {
            Habit::InItsService => json!({"app": self.name(), key: "mine"}),
            _ => json!({"app": self.name()}),
        }
    }
}

impl World {
    fn new(name: &str, key: &'static str) -> Self {
        let sandbox = Sandbox::new(name);
        sandbox.add_node();
        Self { witness: Witness::of(&sandbox), _scheduler: sandbox.schedule(), sandbox, key }
    }

    fn manifest(&self, workload: &Workload) -> Value {
        let mut manifest =
            self.sandbox.workload(workload.kind, &format!("{{app: {}}}", workload.name()));
        let spec = &mut manifest["spec"];
        if workload.habit != Habit::Never {
            spec["template"]["metadata"]["labels"][self.key] = "mine".into();
        }
        if workload.habit == Habit::InItsSelector {
            spec["selector"]["matchLabels"][self.key] = "mine".into();
        }
        if workload.kind != "DaemonSet" {
            spec["replicas"] = workload.replicas.into();
        }
        // Its Pods come with their Node. The others get it from the scheduler.
        if workload.kind == "StatefulSet" {
            spec["template"]["spec"]["nodeName"] = self.sandbox.name.as_str().into();
        }
        spec["template"]["spec"]["containers"][0]["image"] =
            format!("app:{}", workload.image).into();
        manifest
    }

    fn template(&self, workload: &Workload) -> Value {
        self.stored(workload)["spec"]["template"].take()
    }

    fn stored(&self, workload: &Workload) -> Value {
        let name = workload.name();
        self.sandbox.of_app(&format!("{name}s"), &name).remove(0)
    }

    /// Whether a server-side apply would be several writes, to take over from a client-side one.
    fn was_applied_client_side(&self, workload: &Workload) -> bool {
        let stored = self.stored(workload);
        let entries = stored["metadata"]["managedFields"].as_array().unwrap();
        entries.iter().any(|entry| entry["manager"] == "kubectl-client-side-apply")
    }

    fn selected(&self, selector: &Value) -> Vec<Value> {
        let fits = |pod: &Value| {
            selector
                .as_object()
                .unwrap()
                .iter()
                .all(|(key, value)| pod["metadata"]["labels"][key] == *value)
        };
        let runs = |pod: &Value| pod["metadata"]["deletionTimestamp"].is_null();
        self.sandbox.list("pods").into_iter().filter(|pod| runs(pod) && fits(pod)).collect()
    }

    /// Fails unless `status` comes to find nothing to do, and each Pod's key to be right or held.
    fn comes_to_rest(&self, recipe: &Recipe, settings: &Value, value: Option<&str>) {
        let mut last = String::new();
        let rested = wait_for("every key to be right or held", || {
            let status = self
                .sandbox
                .run("kubectl-propagate status -o json --settings -", &settings.to_string());
            let reported = status.json()["clusters"][0]["objects"].take();
            let is_held = |pod: &Value| {
                let mut reports = reported.as_array().unwrap().iter();
                reports.any(|it| it["name"] == pod["name"] && it["state"] == "held")
            };
            let pods = self.sandbox.list("pods").into_iter().map(|mut pod| pod["metadata"].take());
            let wrong = Value::from_iter(
                pods.filter(|pod| {
                    !recipe.allows(value, pod["labels"][self.key].as_str()) && !is_held(pod)
                })
                .map(|pod| json!([pod["name"], pod["labels"][self.key]])),
            );
            last = format!("wrong: {wrong}\nstatus: {reported}");
            (status.code == Some(0) && wrong == json!([])).then_some(())
        });
        rested.unwrap_or_else(|error| panic!("{error}\n{last}"));
    }

    /// Fails unless every command is admitted.
    fn take(&self, step: &Step, workload: &Workload) -> Effect {
        let (sandbox, it) = (&self.sandbox, format!("{0}/{0}", workload.name()));
        let revisions =
            || sandbox.list("replicasets").len() + sandbox.list("controllerrevisions").len();
        let (pods, revised, before) =
            (self.witness.pods_made(sandbox), revisions(), self.template(workload));
        let own_pods = || self.selected(&json!({"app": workload.name()}));
        let set_image = || sandbox.kubectl(&format!("set image {it} app=app:{}", workload.image));
        let mut restored = Vec::new();
        let ran: Vec<Ran> = match step {
            Step::Send(verb, _) => vec![sandbox.send(verb, &self.manifest(workload))],
            Step::Scale(count) => vec![sandbox.kubectl(&format!("scale {it} --replicas={count}"))],
            Step::RollOut => vec![set_image()],
            Step::Undo => vec![sandbox.kubectl(&format!("rollout undo {it}"))],
            Step::Pause => {
                vec![
                    sandbox.kubectl(&format!("rollout pause {it}")),
                    set_image(),
                    sandbox.kubectl(&format!("rollout resume {it}")),
                ]
            }
            Step::Orphan => {
                sandbox.kubectl(&format!("delete {it} --cascade=orphan"));
                sandbox.settle();
                vec![sandbox.send("apply", &self.manifest(workload))]
            }
            Step::Restore => {
                restored = Backup::and_delete(sandbox, &workload.name()).restore(sandbox);
                Vec::new()
            }
            _ => vec![sandbox.delete_pod(&own_pods()[0])],
        };
        sandbox.rolled_out();
        until("its Pods, and no others", || {
            let pods = own_pods();
            pods.len() == workload.replicas
                && pods.iter().all(|pod| pod["metadata"]["ownerReferences"].is_array())
        });
        sandbox.rolled_out();
        if !restored.is_empty() {
            assert_eq!(uids(&own_pods()), uids(&restored), "the restored Pods");
        }
        Effect {
            pods: self.witness.pods_made(sandbox) - pods,
            revisions: revisions().saturating_sub(revised),
            templates: [before, self.template(workload)],
            output: ran.into_iter().map(|ran| ran.stderr).collect(),
        }
    }
}

fn next_step(dice: &mut Dice) -> Step {
    match dice.below(16) {
        0 | 1 => Step::Label(Some(dice.pick(&VALUES))),
        2 => Step::Label(None),
        3 | 4 => Step::Send(dice.pick(&["apply", "replace", SERVER_SIDE]), dice.one_in(2)),
        5 => Step::Scale(1 + dice.below(3)),
        6 => Step::RollOut,
        7 | 8 => Step::Undo,
        9 => Step::Pause,
        10 => Step::Orphan,
        11 => Step::DeletePod,
        12 => Step::Restore,
        13 | 14 => Step::Operate { is_upgrade: dice.one_in(2) },
        _ => match dice.below(4) {
            0 => Step::Set("prune", true.into()),
            1 => Step::Set("catchUp", dice.one_in(2).into()),
            _ => Step::Set("templates", dice.pick(&["always", "onRollout", "never"]).into()),
        },
    }
}

/// No more is made than the user asked for, or than a warning or the docs announce.
fn check(
    step: &Step,
    workload: &Workload,
    settings: &Value,
    sent: &Value,
    most_rollouts: usize,
    [with, without]: [&Effect; 2],
) {
    let [before, after] = &with.templates;
    let changes_pods = before["spec"] != after["spec"];
    if before == after {
        assert_eq!(with.revisions, 0, "a revision without a change");
        return assert!(with.pods <= without.pods, "{} Pods against {}", with.pods, without.pods);
    }
    let is_announced = match step {
        // A new workload's template is written, and a rollback is the user's own change.
        Step::Orphan | Step::Undo => true,
        // So is dropping a key that no rule wants in the template.
        Step::Send(..) if has_lost_a_label(before, after, sent) => true,
        _ => with.output.contains("will replace the Pods"),
    };
    assert!(changes_pods || is_announced, "an unannounced rollout: {before} became {after}");
    let reuses = matches!(step, Step::Undo) && settings["templates"] == "onRollout";
    let most_revisions = if reuses { 0 } else { most_rollouts };
    assert!(with.revisions <= most_revisions, "{} new revisions", with.revisions);
    let most_pods = most_rollouts * workload.replicas.max(without.pods);
    assert!(with.pods <= most_pods, "{} new Pods", with.pods);
}

fn has_lost_a_label(before: &Value, after: &Value, sent: &Value) -> bool {
    let mut keys = before["metadata"]["labels"].as_object().unwrap().keys();
    keys.any(|key| {
        after["metadata"]["labels"][key].is_null() && sent["metadata"]["labels"][key].is_null()
    })
}

fn play(recipe: &Recipe, seed: u64) {
    let Recipe { name, key, source } = *recipe;
    let mut dice = Dice::new(seed * 1000 + name.bytes().map(u64::from).sum::<u64>());
    let mut story = Story::new(format!("SEEDS={seed}..{seed} under {name}:"));
    let [mut with, without] =
        ["with", "without"].map(|side| World::new(&format!("{name}-{seed}-{side}"), key));
    let mut settings = recipe.settings();
    settings["protectServices"] = true.into();
    let has_owner = dice.one_in(2);
    if !has_owner {
        settings["templateOwners"] = json!({"fieldManagers": [operator::FIELD_MANAGER]});
    }
    let refuses_holds = settings["rules"][0]["onHeld"] == "reject";
    let label = |world: &World, value: Option<&str>| {
        let holder = if name == "zone" { "nodes" } else { "namespaces" };
        let patch = json!({"metadata": {"labels": {source: value}}});
        let path = format!("/api/v1/{holder}/{}", world.sandbox.name);
        world.sandbox.plane.admin.send("PATCH", &path, Some(&patch)).unwrap();
    };
    let mut value = Some("a");
    label(&with, value);
    let mut labelled = Instant::now();

    let habits = [Habit::Never, Habit::Never, Habit::InItsSelector, Habit::InItsService];
    let mut workloads = ["Deployment", "StatefulSet", "DaemonSet"].map(|kind| Workload {
        kind,
        habit: dice.pick(&habits),
        image: 1,
        replicas: 1,
    });
    story.tell(format!("{workloads:?}"));
    let create = |world: &World, workload: &Workload| {
        world.sandbox.service(&workload.name(), &workload.service_selector(key)).exits(0);
        world.sandbox.send("apply", &world.manifest(workload));
    };
    let (older, newer): (Vec<_>, Vec<_>) =
        workloads.iter().partition(|it| it.habit != Habit::Never || dice.one_in(3));
    older.iter().for_each(|workload| create(&with, workload));
    with.sandbox.rolled_out();
    with.sandbox.admit_more(&settings.to_string());
    newer.iter().for_each(|workload| create(&with, workload));
    workloads.iter().for_each(|workload| create(&without, workload));
    [&with, &without].iter().for_each(|world| world.sandbox.rolled_out());
    let mut operator = if has_owner {
        Operator::with_owner(&with.sandbox)
    } else {
        Operator::without_owner(&with.sandbox)
    };
    operator.install();
    let folder = tempfile::tempdir().unwrap();
    let controller = Replica::beside(&with.sandbox, &settings, folder.path());

    let (mut newest_image, mut has_history) = ([1; 3], [false; 3]);
    for number in 0..STEPS {
        assert!(!operator.replaces(), "the operator found a template that is not its own");
        let (step, index) = (next_step(&mut dice), dice.pick(&[0, 0, 1, 2]));
        let workload = &mut workloads[index];
        match &step {
            Step::Label(new) => {
                value = *new;
                label(&with, value);
                labelled = Instant::now();
                story.tell(format!("{step:?}"));
                // Half of the time, the next step meets admission's cache while it is stale.
                sleep(dice.pick(&[Duration::ZERO, ADMISSION_CACHE]));
                continue;
            }
            Step::Set(field, new) => {
                settings[field] = new.clone();
                with.sandbox.resettle(&settings);
                std::fs::write(folder.path().join("settings.json"), settings.to_string()).unwrap();
                story.tell(format!("{step:?}"));
                continue;
            }
            Step::Operate { is_upgrade } => {
                story.tell(format!("{step:?}"));
                if *is_upgrade {
                    operator.upgrade(&format!("app:step-{number}"));
                } else {
                    with.sandbox
                        .kubectl(&format!("annotate statefulset {OPERATED} step-{number}=yes"));
                }
                continue;
            }
            // A new workload may not bring a value of its own that a selector would hold.
            Step::Orphan | Step::Restore if refuses_holds && workload.habit != Habit::Never => {
                continue;
            }
            Step::Scale(_) if workload.kind == "DaemonSet" => continue,
            Step::Pause if workload.kind != "Deployment" => continue,
            Step::Undo if !has_history[index] => continue,
            Step::Scale(count) => workload.replicas = *count,
            Step::RollOut | Step::Pause | Step::Send(_, true) => {
                newest_image[index] += 1;
                (workload.image, has_history[index]) = (newest_image[index], true);
            }
            _ => {}
        }
        // The one case of two rollouts, which Safety states: the cache expires between two writes.
        let may_roll_twice = matches!(step, Step::Send(SERVER_SIDE, _))
            && settings["templates"].as_str().is_none_or(|mode| mode == "always")
            && labelled.elapsed() < ADMISSION_CACHE
            && with.was_applied_client_side(workload);
        story.tell(format!("{step:?} of the {}", workload.kind));
        let [one, other] = std::thread::scope(|scope| {
            let other = scope.spawn(|| without.take(&step, workload));
            [with.take(&step, workload), other.join().unwrap()]
        });
        check(
            &step,
            workload,
            &settings,
            &with.manifest(workload)["spec"]["template"],
            if may_roll_twice { 2 } else { 1 },
            [&one, &other],
        );
        for selector in workloads.iter().map(|it| it.service_selector(key)) {
            assert_eq!(
                with.selected(&selector).len(),
                without.selected(&selector).len(),
                "Pods of {selector}"
            );
        }
    }

    story.tell(format!("in the end, with the source at {value:?}"));
    with.comes_to_rest(recipe, &settings, value);
    // Without a value, most recipes have nothing to show.
    if value.is_none() {
        story.tell("and once it has a value again".into());
        label(&with, Some("b"));
        with.comes_to_rest(recipe, &settings, Some("b"));
    }
    assert!(!operator.replaces(), "the operator found a template that is not its own");
    controller.terminate();
}

macro_rules! lives {
    ($($test:ident: $name:literal writes $key:literal from $source:literal,)*) => {
        $(#[test]
        fn $test() {
            seeds(1..2).for_each(|seed| play(&Recipe { name: $name, key: $key, source: $source }, seed));
        })*

        #[test]
        fn every_recipe_has_a_life() {
            let mut recipes = crate::recipes::all();
            recipes.sort();
            assert_eq!(recipes, [$(format!("docs/recipes/{}.yaml", $name)),*]);
        }
    };
}

lives! {
    under_add_only_defaults: "add-only-defaults" writes "team" from "team",
    under_cost_allocation: "cost-allocation" writes "cost-center" from "cost-center",
    under_custom_kinds: "custom-kinds" writes "cost-center" from "cost-center",
    under_priorities: "priorities" writes "retention" from "retention",
    under_rancher_projects: "rancher-projects" writes "field.cattle.io/projectId" from "field.cattle.io/projectId",
    under_rename: "rename" writes "example.com/team" from "team",
    under_zone: "zone" writes "instance-type" from "node.kubernetes.io/instance-type",
}
