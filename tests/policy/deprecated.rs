//! Code that was written against the engine's former names still compiles, and gets the same answer.
#![expect(deprecated)]

use propagator_engine::json::Document;
use propagator_engine::*;

struct OneNamespace(Shared);

impl Cluster for OneNamespace {
    fn get(&self, _: &Reference) -> Result<Shared, Cause> {
        Ok(self.0.clone())
    }
}

#[test]
fn a_plan_gives_changes_and_an_edited_object() {
    let texts = [
        r#"{"propagatedLabels":["team"]}"#,
        r#"{"metadata":{"labels":{"team":"a"}}}"#,
        r#"{"metadata":{}}"#,
    ];
    let [settings, namespace, pod] = texts.map(|text| Document::parse(text.as_bytes()).unwrap());
    let settings = Settings::validate(settings.root()).unwrap();
    let cluster = OneNamespace(
        Object::read(namespace.root(), Kind::of("v1", "Namespace"), &settings)
            .unwrap()
            .into_owned()
            .into(),
    );
    let object = Object::read(pod.root(), Kind::of("v1", "Pod"), &settings).unwrap();
    let subject = Subject {
        object: &object,
        namespace: Some("shop"),
        occasion: Occasion::Stored { write_templates: false, dependents: &[] },
    };
    let plan = plan(&settings, subject, &cluster);
    assert_eq!(
        (rejection(&settings, &subject, &plan), warnings(&settings, &object, &plan)),
        (None, Vec::new())
    );
    let mut text = String::new();
    Edited::new(&object, &plan.changes(&settings)).unwrap().write_to(&mut text);
    assert_eq!((text.as_str(), plan.steps[0].place), (texts[1], 0));
}
