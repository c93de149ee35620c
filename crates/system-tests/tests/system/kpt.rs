//! The plugin as a KRM function under kpt, which rewrites a package in place.

use system_tests::program::{Ran, command, run};
use system_tests::read;
use tempfile::TempDir;

const FILES: [&str; 3] = ["Kptfile", "namespace.yaml", "pod.yaml"];

/// A copy of the example.
struct Package(TempDir);

fn example() -> [String; 3] {
    FILES.map(|name| read(&format!("docs/examples/kpt/{name}")))
}

impl Package {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in FILES.iter().zip(example()) {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        Self(folder)
    }

    fn files(&self) -> [String; 3] {
        FILES.map(|name| std::fs::read_to_string(self.0.path().join(name)).unwrap())
    }

    fn render(&self) -> Ran {
        run(command("kpt fn render --allow-exec").arg(self.0.path()), "")
    }

    fn eval(&self, settings: Option<&str>) -> Ran {
        let mut line = command("kpt fn eval --exec kubectl-propagate");
        line.arg(self.0.path()).arg("--").args(settings.map(|text| format!("settings={text}")));
        run(&mut line, "")
    }
}

/// The example's Pod, with the label and its record.
fn labelled(team: &str) -> String {
    let [_, _, pod] = example();
    let record = format!(r#"{{"v":2,"labels":{{"team":{{"wrote":"{team}"}}}}}}"#);
    let annotations = format!("  annotations:\n    label-propagator/managed: {record:?}\n");
    pod.replace("spec:\n", &format!("{annotations}  labels:\n    team: {team}\nspec:\n"))
}

#[test]
fn rendering_adds_the_label_once_and_changes_nothing_else() {
    let package = Package::new();
    let [_, namespace, _] = example();
    for _ in 0..2 {
        package.render().exits(0);
        assert_eq!(package.files()[1..], [namespace.clone(), labelled("checkout")]);
    }
}

#[test]
fn a_rendered_package_follows_its_namespace_until_that_loses_the_label() {
    let package = Package::new();
    let [_, namespace, pod] = example();
    let unlabelled = pod.replace("spec:\n", "  labels: {}\nspec:\n");
    package.render().exits(0);
    for (label, expected) in [("team: web", labelled("web")), ("tier: gold", unlabelled)] {
        let relabelled = namespace.replace("team: checkout", label);
        std::fs::write(package.0.path().join("namespace.yaml"), relabelled).unwrap();
        package.render().exits(0);
        assert_eq!(package.files()[2], expected);
    }
}

#[test]
fn a_pattern_does_not_copy_the_annotations_that_kpt_goes_by() {
    let package = Package::new();
    package.eval(Some("propagatedAnnotations: ['*']")).exits(0);
    assert_eq!(package.files(), example());
}

#[test]
fn a_failure_names_its_cause_and_leaves_the_package_as_it_was() {
    let package = Package::new();
    for (settings, cause) in [
        (None, "put the settings in its spec, or in data.settings"),
        (Some("propagatedLabel: [team]"), "did you mean"),
        (Some("rules: [{name: a, labels: [team, tier], onMissing: reject}]"), "Pod shop/web"),
    ] {
        package.eval(settings).exits(1).says(cause);
        assert_eq!(package.files(), example());
    }
}
