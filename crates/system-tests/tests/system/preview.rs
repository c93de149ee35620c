//! `kubectl propagate preview` on files, without a cluster.

use serde_json::{Value, json};
use system_tests::program::{Ran, command, run};
use system_tests::sandbox::{team, template_team};
use system_tests::{documents, project, read, yaml};

use crate::recipes;

const KNOWN: &str = "--settings test_data/settings.json --with test_data/namespace.yaml";

fn preview(arguments: &str, input: impl AsRef<[u8]>) -> Ran {
    run(&mut command(&format!("kubectl-propagate preview -f - {arguments}")), input)
}

fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    folder
}

#[test]
fn the_readme_shows_what_the_diff_prints() {
    let line = "kubectl propagate preview --settings test_data/settings.json -f test_data/namespace.yaml test_data/deployment.yaml";
    let printed = run(&mut command(line), "").exits(1).stdout;
    assert!(read("docs/plugin.md").contains(&format!("$ {line}\n{printed}")), "{printed}");
    assert!(
        run(command(line).env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR"), "")
            .stdout
            .contains("\u{1b}[32m  + team")
    );
}

#[test]
fn a_held_key_is_shown_with_its_rule_and_reason_and_is_no_drift() {
    let pinned = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {team: checkout, cost-center: retail}},
        spec: {selector: {matchLabels: {team: old}}, template: {metadata: {labels: {team: old, cost-center: retail}}}}}";
    preview(KNOWN, pinned).exits(0).says(
        "! team: old  # held, wants checkout; rule propagatedLabels: the workload's selector",
    );
}

#[test]
fn preview_and_the_module_agree_on_every_example() {
    let mut objects = documents(&read("test_data/workloads.yaml"));
    objects.extend(documents(&read("test_data/custom-kinds.yaml").replace("HERE", "null")));
    objects.push(yaml(&read("test_data/deployment.yaml")));
    objects
        .push(yaml("{apiVersion: v1, kind: Pod, metadata: {name: bound}, spec: {nodeName: one}}"));
    objects.push(yaml(
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: pinning}, spec:
          {selector: {matchLabels: {cost-center: mine}}, template: {metadata: {labels: {cost-center: mine}}}}}",
    ));
    let mut rejections = 0;
    for settings in recipes::all().into_iter().chain(["test_data/settings.json".into()]) {
        let is_served = |object: &&Value| {
            settings.contains("custom-kinds") || object["metadata"]["name"] != "example"
        };
        for object in objects.iter().filter(is_served) {
            let previewed = preview(
                &format!(
                    "--settings {settings} --with test_data/recipe-cluster.yaml -n shop -o yaml"
                ),
                object.to_string(),
            );
            match recipes::admitted(&settings, object) {
                Ok(admitted) => {
                    let previewed = yaml(&previewed.exits(0).stdout);
                    assert_eq!(
                        testhost::review::without_records(&previewed),
                        admitted,
                        "{settings}"
                    )
                }
                Err(rejection) => {
                    rejections += usize::from(previewed.exits(2).says(&rejection).stdout.is_empty())
                }
            }
        }
    }
    assert_eq!(rejections, 3, "the three recipes for cost centres refuse the pinned label");
}

#[test]
fn files_as_people_save_them_give_the_same_result() {
    let (namespace, deployment) =
        (read("test_data/namespace.yaml"), read("test_data/deployment.yaml"));
    let clean = format!("{namespace}---\n{deployment}");
    let [namespace_json, deployment_json] = [&namespace, &deployment].map(|text| yaml(text));
    let merged = deployment
        .replace("  labels:\n    app: web\n", "  labels:\n    <<: &app {app: web}\n")
        .replace("matchLabels:\n      app: web", "matchLabels: *app");
    let result =
        |input: &[u8]| preview("--settings test_data/settings.json -o json", input).exits(1).json();
    for saved in [
        format!("---\n# nothing\n---\n{deployment}---\n\n---\n{namespace}---\n").into_bytes(),
        format!("\u{feff}{clean}").replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{clean}")
            .replace('\n', "\r\n")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect(),
        json!({"apiVersion": "v1", "kind": "List", "items": [namespace_json, deployment_json]})
            .to_string()
            .into_bytes(),
        format!("{namespace_json:#}\n{deployment_json}").into_bytes(),
        format!("{namespace}---\n{merged}").into_bytes(),
        clean.replace("  namespace: shop\n", "").into_bytes(),
    ] {
        assert_eq!(result(&saved), result(clean.as_bytes()));
    }
}

#[test]
fn yaml_output_keeps_order_and_comments_and_strings_stay_strings() {
    let input = "# first\napiVersion: v1\nkind: Pod # a Pod\nmetadata:\n  name: a\n---\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: shop\n  labels: {team: 'on', cost-center: '123'}\n";
    let output = preview("--settings test_data/settings.json -o yaml", input).exits(0).stdout;
    assert_eq!(
        output,
        input.replace(
            "  name: a\n",
            r#"  name: a
  labels:
    cost-center: "123"
    team: "on"
  annotations:
    label-propagator/managed: "{\"v\":2,\"labels\":{\"cost-center\":{\"wrote\":\"123\"},\"team\":{\"wrote\":\"on\"}}}"
"#
        )
    );
}

#[test]
fn a_folder_is_read_in_the_order_of_its_names() {
    let pod = |name| format!("{{apiVersion: v1, kind: Pod, metadata: {{name: {name}}}}}");
    let folder = folder_with(&[
        ("b/in.yml", &pod("second")),
        ("a.yaml", &pod("first")),
        ("notes.txt", "{"),
        (".git/c.yaml", "{"),
    ]);
    let output = run(
        command(&format!("kubectl-propagate preview {KNOWN} -o yaml -f")).arg(folder.path()),
        "",
    )
    .exits(0)
    .stdout;
    assert_eq!(
        Vec::from_iter(
            documents(&output).iter().map(|document| document["metadata"]["name"].clone())
        ),
        ["first", "second"]
    );
}

#[test]
fn anything_else_gets_file_line_and_cause_and_no_output() {
    let pod = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n";
    for (input, error) in [
        (
            format!("{pod}---\n{pod}  labels:\n    version: 1.2\n"),
            "standard input:11: metadata.labels.version is not a string",
        ),
        (format!("{pod}---\nreplicas: 2\n"), "standard input:6: this is not a Kubernetes object"),
        (format!("{pod}  labels: [a]\n"), "standard input:3: metadata has labels"),
        (format!("{pod}\tlabels: {{}}\n"), "standard input:5: YAML is indented with spaces"),
        (
            format!("{pod}  namespace: other\n"),
            "standard input:1: Pod other/a: Namespace other is not among the files",
        ),
    ] {
        assert_eq!(preview(&format!("{KNOWN} -o yaml"), input).exits(2).says(error).stdout, "");
    }
}

#[test]
fn a_misspelt_kind_and_an_empty_file_do_not_pass_for_clean() {
    preview(KNOWN, "{apiVersion: apps/v1, kind: Deploymnet}")
        .exits(0)
        .says("does not serve: Deploymnet");
    preview(KNOWN, "# nothing\n").exits(2).says("no objects");
    assert_eq!(preview(&format!("{KNOWN} -o yaml"), "# nothing\n").exits(0).stdout, "# nothing\n");
}

#[test]
fn it_is_a_helm_post_renderer() {
    let chart = "{apiVersion: v2, name: web, version: 1.0.0}";
    let folder = folder_with(&[
        ("Chart.yaml", chart),
        ("templates/web.yaml", &read("test_data/deployment.yaml")),
    ]);
    let mut helm = command("helm template --post-renderer propagate");
    helm.args(KNOWN.split(' ').map(|word| format!("--post-renderer-args={word}")))
        .env("HELM_PLUGINS", project("packaging"));
    assert_eq!(
        template_team(&yaml(&run(helm.arg(folder.path()), "").exits(0).stdout)),
        Some("checkout")
    );
}

#[test]
fn it_is_a_krm_function() {
    let built = run(
        &mut command(
            "kustomize build --enable-alpha-plugins --enable-exec docs/examples/kustomize",
        ),
        "",
    )
    .exits(0)
    .stdout;
    assert_eq!(team(&documents(&built)[1]), Some("checkout"));
}

#[test]
fn bash_completes_a_flag() {
    let script = "source <(kubectl-propagate completion bash); COMP_WORDS=(kubectl-propagate sync --max); COMP_CWORD=2
                  $(complete -p kubectl-propagate | grep -o '_kubectl[^ ]*') kubectl-propagate --max sync; echo \"${COMPREPLY[@]}\"";
    assert_eq!(
        run(&mut command("bash"), script).exits(0).stdout,
        "--max-rollouts --max-removals\n"
    );
}

#[test]
fn items_of_a_typed_list_have_its_kind_and_gain_none() {
    let list = r#"{"apiVersion": "apps/v1", "kind": "DaemonSetList", "items": [{"metadata": {"name": "logs"}, "spec": {"template": {}}}]}"#;
    let item = preview(&format!("{KNOWN} -o yaml"), list).exits(0).json()["items"][0].take();
    assert_eq!((template_team(&item), item.get("kind")), (Some("checkout"), None));
}

#[test]
fn other_yaml_in_a_folder_is_skipped_but_a_broken_manifest_is_not() {
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}}";
    let folder = folder_with(&[
        ("Chart.yaml", "apiVersion: v2\nname: a"),
        ("ci.yml", "- run: {{ a }}: b"),
        ("pod.yaml", pod),
    ]);
    let of = |name: &str| {
        run(
            &mut command(&format!(
                "kubectl-propagate preview -o yaml {KNOWN} -f {}/{name}",
                folder.path().display()
            )),
            "",
        )
    };
    assert_eq!(
        team(&yaml(&of("").exits(0).says("Chart.yaml: skipped").says("ci.yml: skipped").stdout)),
        Some("checkout")
    );
    of("Chart.yaml").exits(2).says("not a Kubernetes object");
    std::fs::write(folder.path().join("cut.yaml"), &pod[..40]).unwrap();
    of("").exits(2).says("cut.yaml:1");
}

#[test]
fn a_kind_that_is_not_served_passes_through_whatever_its_spec_holds() {
    let job = "apiVersion: batch.example.com/v1\nkind: Job\nspec: {template: {metadata: {labels: {retries: 3}}}}\n";
    assert_eq!(preview(&format!("{KNOWN} -o yaml"), job).exits(0).stdout, job);
}
