//! No format passes a tenant's control characters on to a terminal.

use propagator_admission::text::is_unprintable;
use serde_json::json;
use system_tests::mock_api::MockApi;

const NASTY: &str = "a\u{1b}[2J\u{7}\r\u{7f}\u{9b}31m\u{202e}z";

#[test]
fn every_format_spells_them_out() {
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "annotations": {"note": NASTY}}});
    let owner =
        json!({"apiVersion": "example.com/v1", "kind": "Job", "name": NASTY, "controller": true});
    let metadata = json!({"name": "web", "namespace": "shop", "annotations": {"note": format!("{NASTY}!")}, "ownerReferences": [owner]});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata});
    let api = MockApi::start(vec![namespace, pod], Box::new(|_, _| None));
    let settings = "propagatedAnnotations: [note]";
    for arguments in [
        "status",
        "status -o csv",
        "status -o json",
        "status -o html",
        "sync --dry-run",
        "preview pod/web",
        "preview pod/web -o yaml",
        "preview pod/web -o json",
        "explain pod/web",
        "explain pod/web -o json",
    ] {
        let ran = api.run(arguments, settings).says("[2J");
        let output = ran.stdout + &ran.stderr;
        let passed_on =
            output.chars().find(|character| *character != '\n' && is_unprintable(*character));
        assert_eq!(passed_on, None, "{arguments}");
    }
    let report = api.run("status -o json", settings).json();
    assert_eq!(report["clusters"][0]["objects"][0]["findings"][0]["wanted"], NASTY);
}
