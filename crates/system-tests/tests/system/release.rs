//! Each file of `make dist`, used outside the checkout: `make release-test`.

use std::path::Path;
use std::process::Command;

use system_tests::program::{command, run};
use system_tests::sandbox::template_team;
use system_tests::{documents, project, read, yaml};
use testhost::cluster::{Process, free_port};
use testhost::review;

#[test]
fn the_released_files_do_the_main_job_outside_the_checkout() {
    let folder = tempfile::tempdir().unwrap();
    let there = |line: &str| -> Command {
        let mut command = command(line);
        command.current_dir(&folder);
        command
    };
    run(there("cp -R").args([project("dist").join("."), project("test_data")]).arg("."), "")
        .exits(0);
    assert_eq!(
        run(&mut there("sha256sum --check --strict SHA256SUMS"), "")
            .exits(0)
            .stdout
            .lines()
            .count(),
        8
    );

    let request = "test_data/requests/deployment-create.json";
    let replay = "--allow-context-aware --replay-host-capabilities-interactions test_data/replay/namespace.yml";
    let response = run(
        &mut there(&format!(
            "testhost run -r {request} -s test_data/settings.json {replay} annotated-policy.wasm"
        )),
        "",
    );
    assert_eq!(
        template_team(
            &review::patched(&yaml(&read(request))["object"], &response.exits(0).json()).unwrap()
        ),
        Some("checkout")
    );

    let chart = format!("namespace-label-propagator-{}.tgz", env!("CARGO_PKG_VERSION"));
    let policy = run(
        &mut there(&format!(
            "helm template labels {chart} --set module=m --set settings.propagatedLabels={{team}}"
        )),
        "",
    )
    .exits(0);

    let krew = &yaml(&std::fs::read_to_string(folder.path().join("propagate.yaml")).unwrap())["spec"]
        ["platforms"][0];
    let archive = Path::new(krew["uri"].as_str().unwrap()).file_name().unwrap();
    run(there("sha256sum").arg(archive), "").says(krew["sha256"].as_str().unwrap());
    run(there("tar -xzf").arg(archive), "").exits(0);
    let mut plugin = Command::new(folder.path().join(krew["bin"].as_str().unwrap()));
    plugin.args(
        "preview --settings - -o yaml -f test_data/namespace.yaml test_data/deployment.yaml"
            .split(' '),
    );
    let previewed = run(plugin.current_dir(&folder).env_clear(), policy.stdout).exits(0).stdout;
    assert_eq!(template_team(&documents(&previewed)[1]), Some("checkout"));
}

#[test]
fn what_is_pushed_can_be_pulled_verified_and_run() {
    let (folder, host) =
        (tempfile::tempdir().unwrap(), format!("127.0.0.1:{}", free_port().unwrap()));
    let _registry = Process::start(
        "crane",
        &["registry", "serve", "--address", &host].map(str::to_owned),
        folder.path().join("log"),
    )
    .unwrap();
    system_tests::until("the registry", || {
        system_tests::browser::get(&format!("http://{host}/v2/")).is_some()
    });
    let (registry, version, there) =
        (format!("{host}/acme"), env!("CARGO_PKG_VERSION"), folder.path().display());
    let sh = |script: &str| {
        let mut bash = command("bash -euo pipefail");
        bash.envs([
            ("COSIGN_PASSWORD", ""),
            ("COSIGN_KEY", &format!("{there}/ours.key")),
            ("DOCKER_CONFIG", &there.to_string()),
        ]);
        run(&mut bash, script)
    };
    sh(&format!("cd {there}; for who in ours theirs; do cosign generate-key-pair --output-key-prefix $who; done")).exits(0);
    sh(&format!("scripts/push {registry}")).exits(0);

    let [labels, security, image] =
        ["namespace-label-propagator", "pod-security-defaults", "kubectl-propagate"]
            .map(|name| format!("{registry}/{name}:v{version}"));
    let chart = format!("{registry}/charts/namespace-label-propagator");
    for pushed in [&labels, &security, &image, &format!("{chart}:{version}")] {
        let verify = |who: &str| {
            sh(&format!(
                "cosign verify --key {there}/{who}.pub --insecure-ignore-tlog --new-bundle-format=false {pushed}"
            ))
        };
        verify("ours").exits(0);
        assert_ne!(verify("theirs").code, Some(0));
    }
    for (module, file, data, added) in [
        (&labels, "policy", "--request test_data/deployment.yaml --settings test_data/settings.json --namespace test_data/namespace.yaml".to_owned(), "team: checkout"),
        (&security, "pod-security", "--request @/pod.yaml --settings @/settings.yaml --namespace @/namespace.yaml".replace('@', "crates/pod-security/test_data"), "runAsNonRoot: true"),
    ] {
        let manifest = sh(&format!("crane manifest {module}")).json();
        assert_eq!([&manifest["config"]["mediaType"], &manifest["layers"][0]["mediaType"]], ["application/vnd.wasm.config.v1+json", "application/vnd.wasm.content.layer.v1+wasm"]);
        let demo = sh(&format!("oras pull --plain-http -o {there} {module} >&2; testhost demo --kwctl testhost {data} {there}/annotated-{file}.wasm")).exits(0);
        assert!(demo.stdout.lines().any(|line| line.starts_with('+') && line.contains(added)), "{}", demo.stdout);
    }

    let config = sh(&format!("crane config {image}")).json();
    assert_eq!(
        (&config["os"], &config["config"]["User"]),
        (&"linux".into(), &"65532:65532".into())
    );
    let values =
        format!("--set module=registry://{labels} --set settings.propagatedLabels={{team}}");
    // Through the image's own loader and libraries.
    let previewed = sh(&format!(
        "root={there}/root; mkdir $root; crane export {image} - | tar -C $root -x
         helm template labels oci://{chart} --version {version} --plain-http {values} | sed -n '/^---/,$p' |
           $(find $root -name 'ld-linux*' | head -n 1) --inhibit-cache --library-path $(dirname $(find $root -name 'libc.so*')) $root{} \
           preview --settings - -o yaml -f test_data/namespace.yaml test_data/deployment.yaml",
        config["config"]["Entrypoint"][0].as_str().unwrap()
    ));
    assert_eq!(template_team(&documents(&previewed.exits(0).stdout)[1]), Some("checkout"));

    for name in ["namespace-label-propagator", "pod-security-defaults"] {
        let package = yaml(
            &sh(&format!(
                "tar -xOzf dist/artifacthub.tar.gz artifacthub/{name}/artifacthub-pkg.yml"
            ))
            .exits(0)
            .stdout,
        );
        assert!(
            yaml(package["annotations"]["kubewarden/questions-ui"].as_str().unwrap())["questions"]
                .is_array()
        );
    }
}
