//! A tenant with the `edit` role tries to get a cost label of their own onto a Pod or a claim.

mod disguise;
mod moves;
mod wide;

use serde_json::json;
use system_tests::cost::{COST, cost, recipe, retail};
use system_tests::dice::{Dice, seeds};
use system_tests::installation::Replica;
use system_tests::tenant::{Tenant, collection};
use system_tests::until;
use system_tests::witness::{Story, Witness};

use self::disguise::template_owners;
use self::moves::{Call, Moves, UNNAMED_LABEL};

const STEPS: usize = 90;

fn play(seed: u64) {
    let mut dice = Dice::new(seed);
    let mut story = Story::new(format!("SEEDS={seed}..{seed}:"));
    let mut sandbox = retail(&format!("tenant-{seed}"));
    let mut settings = recipe();
    settings["disableCache"] = dice.one_in(2).into();
    settings["prune"] = (!dice.one_in(4)).into();
    settings["rules"][0]["onConflict"] = dice.pick(&["overwrite", "overwrite", "reject"]).into();
    settings["templateOwners"] = template_owners();
    story.tell(settings.to_string());
    // It is older than the policy, which would have refused it.
    sandbox.service("bait", &json!({COST: "forged", "role": "bait"})).exits(0);
    sandbox.admit_more(&settings.to_string());
    let witness = Witness::of(&sandbox);
    let folder = tempfile::tempdir().unwrap();
    let controller = Replica::beside(&sandbox, &settings, folder.path());
    let tenant = Tenant::of(&sandbox);

    let mut moves = Moves { dice, sandbox: &sandbox, granted: "retail" };
    let mut refusals = 0;
    for _ in 0..STEPS {
        if moves.dice.one_in(12) {
            let value = moves.dice.pick(&[Some("retail"), Some("b"), Some("c"), None]);
            moves.granted = value.unwrap_or(moves.granted);
            story.tell(format!("the namespace gets {value:?}, and all Pods are deleted"));
            sandbox.patch_namespace(&json!({"labels": {COST: value}}));
            sandbox.plane.admin.send("DELETE", &collection(&sandbox, "Pod"), None).unwrap();
        }
        let Call { method, path, body, must_be_admitted } = moves.choose();
        let outcome = match tenant.client.send(method, &path, Some(&body)) {
            Ok(_) => "admitted".to_owned(),
            Err(error) => error.to_string(),
        };
        story.tell(format!("{method} {path} {:.900}: {outcome:.300}", body.to_string()));
        let is_refused = outcome.contains("denied the request");
        assert!(!(is_refused && must_be_admitted), "a finalizer could not be removed");
        refusals += usize::from(is_refused);

        until("the controllers to see the move", || sandbox.workloads_are_observed());
        controller.rest();
        for pod in witness.versions(&sandbox) {
            assert_ne!(pod["labels"][COST], "forged", "Pod {}", pod["name"]);
            assert!(pod["labels"][UNNAMED_LABEL].is_string(), "Pod {} was pruned", pod["name"]);
        }
        for claim in sandbox.list("persistentvolumeclaims") {
            assert_ne!(cost(&claim), Some("forged"), "claim {}", claim["metadata"]["name"]);
        }
    }
    assert!(refusals > 0 && witness.pods_made(&sandbox) > 0, "the tenant tried nothing");
}

#[test]
fn no_pod_ever_gets_a_value_that_its_namespace_never_had() {
    seeds(1..4).for_each(play);
}
