//! The course of one life: how it begins, and how each step reaches both namespaces.

use std::thread::sleep;
use std::time::{Duration, Instant};

use propagator_operations::write::ADMISSION_CACHE;
use serde_json::{Value, json};
use system_tests::dice::Dice;
use system_tests::operator::{FIELD_MANAGER, OPERATED, Operator};
use system_tests::witness::Story;
use testhost::cluster::ControlPlane;

use super::controller::Controller;
use super::faults::Fault;
use super::harm::Request;
use super::recipe::{Recipe, VALUES};
use super::step::{Action, SERVER_SIDE, Step};
use super::workload::Workload;
use super::world::World;

/// How many steps a life has, besides those that are taken during a fault.
const STEPS: usize = 16;

pub struct Plan {
    /// The names of the two namespaces begin with this.
    pub name: String,
    pub seed: u64,
    pub recipe: Recipe,
    /// Whether `prune` is on from the start, even if the recipe lacks it.
    pub adds_prune: bool,
    /// Each of them strikes once, at a random moment.
    pub faults: Vec<Fault>,
}

pub struct Life<'w> {
    pub recipe: Recipe,
    pub dice: Dice,
    pub story: Story,
    pub with: &'w World<'w>,
    pub without: &'w World<'w>,
    pub controller: Controller<'w>,
    pub settings: Value,
    pub workloads: [Workload; 3],
    /// The value that the source's label has now.
    pub source: Option<&'static str>,
    labelled_at: Instant,
    operators: [Operator<'w>; 2],
    steps_taken: usize,
}

pub fn play(plane: &ControlPlane, plan: Plan, mut dice: Dice) {
    let Plan { name, seed, recipe, adds_prune, faults } = plan;
    let mut story = Story::new(format!("SEEDS={seed}..{seed}, {name} under {}:", recipe.name));
    let mut with = World::new(plane, &format!("{name}-with"), recipe);
    let without = World::new(plane, &format!("{name}-without"), recipe);
    let source = Some(VALUES[0]);
    with.label_source(source);
    without.label_source(source);
    let labelled_at = Instant::now();

    let operator_names_an_owner = dice.one_in(2);
    let settings = first_settings(recipe, adds_prune, operator_names_an_owner);
    story.tell(format!("prune at the start: {}", settings["prune"]));

    let workloads = Workload::draw_all(&mut dice);
    // Some recipes refuse a new workload whose selector pins another value.
    let (older, newer): (Vec<_>, Vec<_>) =
        workloads.iter().partition(|workload| workload.is_pinned() || dice.one_in(3));
    story.tell(format!("older than the policy: {older:?}"));
    story.tell(format!("newer: {newer:?}"));
    create(&with, older);
    with.sandbox.admit_more(&settings.to_string());
    create(&with, newer);
    create(&without, &workloads);

    let operators = [&with, &without].map(|world| install_operator(world, operator_names_an_owner));
    let mut life = Life {
        recipe,
        dice,
        story,
        with: &with,
        without: &without,
        controller: Controller::install(&with.sandbox, &settings),
        settings,
        workloads,
        source,
        labelled_at,
        operators,
        steps_taken: 0,
    };
    life.go_on(&faults);
    life.end_at_rest();
    life.back_out();
}

fn first_settings(recipe: Recipe, adds_prune: bool, operator_names_an_owner: bool) -> Value {
    let mut settings = recipe.settings();
    if adds_prune {
        settings["prune"] = true.into();
    }
    if !operator_names_an_owner {
        settings["templateOwners"] = json!({"fieldManagers": [FIELD_MANAGER]});
    }
    settings
}

fn create<'a>(world: &World<'_>, workloads: impl IntoIterator<Item = &'a Workload>) {
    for workload in workloads {
        world.create(workload);
    }
    world.sandbox.rolled_out();
}

fn install_operator<'w>(world: &'w World<'w>, names_an_owner: bool) -> Operator<'w> {
    let operator = if names_an_owner {
        Operator::with_owner(&world.sandbox)
    } else {
        Operator::without_owner(&world.sandbox)
    };
    operator.install();
    operator
}

impl Life<'_> {
    fn go_on(&mut self, faults: &[Fault]) {
        let moments: Vec<_> = faults.iter().map(|&fault| (self.dice.below(STEPS), fault)).collect();
        for now in 0..STEPS {
            for &(_, fault) in moments.iter().filter(|(moment, _)| *moment == now) {
                self.go_through(fault);
            }
            self.take_steps(1);
        }
    }

    fn end_at_rest(&mut self) {
        self.story.tell(format!("in the end, with the source at {:?}", self.source));
        self.comes_to_rest();
        // Without a value, most recipes have nothing to show.
        if self.source.is_none() {
            self.label_source(Some(VALUES[1]));
            self.comes_to_rest();
        }
        self.assert_operator_is_content();
    }

    pub fn take_steps(&mut self, count: usize) {
        for _ in 0..count {
            self.assert_operator_is_content();
            let step = Step::draw(&mut self.dice);
            self.steps_taken += 1;
            self.take(step);
        }
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Label(value) => {
                self.label_source(value);
                // Half of the time, the next step meets admission's cache while it is stale.
                sleep(self.dice.pick(&[Duration::ZERO, ADMISSION_CACHE]));
            }
            Step::Set(field, value) => self.set(field, value),
            Step::OperatorUpgrades => {
                self.story.tell(format!("{step:?}"));
                for operator in &mut self.operators {
                    operator.upgrade(&format!("app:step-{}", self.steps_taken));
                }
            }
            Step::AnnotateOperated => {
                self.story.tell(format!("{step:?}"));
                let line = format!("annotate statefulset {OPERATED} step-{}=yes", self.steps_taken);
                self.with.sandbox.kubectl(&line);
                self.without.sandbox.kubectl(&line);
            }
            Step::Act(index, action) if self.is_possible(action, &self.workloads[index]) => {
                self.act(index, action);
            }
            Step::Act(..) => {}
        }
    }

    pub fn label_source(&mut self, value: Option<&'static str>) {
        self.story.tell(format!("Label({value:?})"));
        self.without.label_source(value);
        self.with.label_source(value);
        self.source = value;
        self.labelled_at = Instant::now();
    }

    /// Edits the settings of both the webhook and the controller. A null removes the field.
    pub fn set(&mut self, field: &str, value: Value) {
        self.story.tell(format!("Set({field}, {value})"));
        json_patch::merge(&mut self.settings, &json!({field: value}));
        self.with.sandbox.resettle(&self.settings);
        self.controller.write_settings(&self.settings.to_string());
    }

    pub fn workload_named(&self, name: &str) -> Option<&Workload> {
        self.workloads.iter().find(|workload| workload.name() == name)
    }

    fn is_possible(&self, action: Action, workload: &Workload) -> bool {
        let mut rules = self.settings["rules"].as_array().into_iter().flatten();
        let refuses_holds = rules.any(|rule| rule["onHeld"] == "reject");
        match action {
            // A new workload may not bring a value of its own that a selector would hold.
            Action::Orphan | Action::Restore => !(refuses_holds && workload.is_pinned()),
            Action::Scale(_) => workload.kind != "DaemonSet",
            Action::Pause => workload.kind == "Deployment",
            Action::Undo => workload.has_history(),
            Action::Send { .. } | Action::RollOut | Action::DeletePod => true,
        }
    }

    fn act(&mut self, index: usize, action: Action) {
        let workload = &mut self.workloads[index];
        match action {
            Action::Scale(count) => workload.replicas = count,
            Action::RollOut | Action::Pause | Action::Send { has_new_image: true, .. } => {
                workload.image += 1;
            }
            _ => {}
        }
        let workload = &self.workloads[index];
        self.story.tell(format!("{action:?} of the {}", workload.kind));
        let manifest = self.with.manifest(workload);
        let request = Request {
            action,
            replicas: workload.replicas,
            template: &manifest["spec"]["template"],
            settings: &self.settings,
            most_rollouts: if self.may_roll_twice(action, workload) { 2 } else { 1 },
        };
        let twin = self.without;
        let (effect, twins_effect) = std::thread::scope(|scope| {
            let in_twin = scope.spawn(|| twin.carry_out(action, workload));
            (self.with.carry_out(action, workload), in_twin.join().unwrap())
        });
        request.assert_no_harm(&effect, &twins_effect);
        self.assert_services_have_their_pods();
    }

    /// A first server-side apply is two writes, and `docs/safety.md` states when both can roll out:
    /// admission's cache expires between them.
    fn may_roll_twice(&self, action: Action, workload: &Workload) -> bool {
        let is_two_writes = matches!(action, Action::Send { verb: SERVER_SIDE, .. })
            && self.with.was_applied_client_side(workload);
        let meets_a_stale_cache =
            self.settings["templates"].as_str().is_none_or(|mode| mode == "always")
                && self.labelled_at.elapsed() < ADMISSION_CACHE;
        is_two_writes && meets_a_stale_cache
    }

    pub fn assert_services_have_their_pods(&self) {
        for workload in &self.workloads {
            let selector = workload.service_selector(self.recipe.key);
            let selected = self.with.selected(&selector).len();
            assert_eq!(selected, self.without.selected(&selector).len(), "Pods of {selector}");
        }
    }

    pub fn assert_operator_is_content(&self) {
        let [beside_us, _] = &self.operators;
        assert!(!beside_us.replaces(), "the operator found a template that is not its own");
    }
}
