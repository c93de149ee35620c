//! Anyone can look like a tool whose templates are left alone. That must not change who pays.

use serde_json::{Value, json};
use system_tests::backup::RESTORE_LABEL;
use system_tests::cost::{COST, cost, recipe, retail_under};
use system_tests::operator;
use system_tests::tenant::{Tenant, claim, collection};
use system_tests::{eventually, yaml};

#[derive(Debug, Clone, Copy)]
pub enum Disguise {
    TerraformManifest,
    TerraformTyped,
    NamedTemplateOwner,
    Owned,
    Restored,
}

/// The setting that [`Disguise::NamedTemplateOwner`] relies on.
pub fn template_owners() -> Value {
    json!({"fieldManagers": [operator::FIELD_MANAGER]})
}

impl Disguise {
    pub const ALL: [Self; 5] = [
        Self::TerraformManifest,
        Self::TerraformTyped,
        Self::NamedTemplateOwner,
        Self::Owned,
        Self::Restored,
    ];

    /// Marks an object or a patch, and returns the query string to send it with.
    pub fn put_on(self, body: &mut Value) -> String {
        let manager = match self {
            Self::TerraformManifest => "Terraform",
            Self::TerraformTyped => "HashiCorp",
            Self::NamedTemplateOwner => operator::FIELD_MANAGER,
            Self::Owned => {
                // The garbage collector cannot resolve this owner, so what it owns stays.
                body["metadata"]["ownerReferences"] =
                    yaml("[{apiVersion: example.com/v1, kind: Queue, name: made-up, uid: a}]");
                "tenant"
            }
            Self::Restored => {
                body["metadata"]["labels"][RESTORE_LABEL] = "made-up".into();
                "tenant"
            }
        };
        format!("?fieldManager={manager}")
    }
}

#[test]
fn whoever_pretends_to_be_a_tool_is_billed_like_anyone_else() {
    let mut settings = recipe();
    settings["templateOwners"] = template_owners();
    let sandbox = retail_under("disguises", &settings);
    let tenant = Tenant::of(&sandbox);
    for (number, disguise) in Disguise::ALL.into_iter().enumerate() {
        let create = |name: &str, mut object: Value| {
            let all = collection(&sandbox, object["kind"].as_str().unwrap());
            object["metadata"]["name"] = name.into();
            let query = disguise.put_on(&mut object);
            let created = tenant.client.send("POST", &format!("{all}{query}"), Some(&object));
            created.map(|text| yaml(&text)).map_err(|error| error.to_string())
        };
        let is_billed = |app: &str| {
            let pod = eventually("its Pod", || sandbox.of_app("pods", app).pop());
            assert_eq!(cost(&pod), Some("retail"), "{disguise:?}: {app}");
        };

        let app = format!("silent-{number}");
        create(&app, sandbox.workload("Deployment", &format!("{{app: {app}}}"))).unwrap();
        is_billed(&app);

        let app = format!("stating-{number}");
        let mut stating = sandbox.workload("Deployment", &format!("{{app: {app}}}"));
        stating["spec"]["template"]["metadata"]["labels"][COST] = "forged".into();
        match create(&app, stating) {
            Ok(_) => is_billed(&app),
            Err(refusal) => assert!(refusal.contains("denied the request"), "{refusal}"),
        }

        let pinning = sandbox.workload("Deployment", "{app: pinning, cost-center: forged}");
        let refusal = create("pinning", pinning).unwrap_err();
        assert!(refusal.contains("denied the request"), "{disguise:?}: {refusal}");

        for stated in [json!({}), json!({COST: "forged"})] {
            for mut object in [sandbox.workload("Pod", "{}"), claim("")] {
                object["metadata"]["labels"] = stated.clone();
                let name = format!("bare-{number}-{}", cost(&object).unwrap_or("silent"));
                let created = create(&name, object).unwrap();
                assert_eq!(cost(&created), Some("retail"), "{disguise:?}: {}", created["kind"]);
            }
        }
    }
}
