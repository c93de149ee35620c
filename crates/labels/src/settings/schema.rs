//! The JSON Schema for editors, and the shapes that are written differently from how they are held.
#![expect(dead_code, reason = "these types exist to be described")]

use std::collections::BTreeMap;

use propagator_admission::targeting::LabelSelector;
use propagator_admission::{ServiceType, schema_of};
use schemars::{JsonSchema, Schema, json_schema};

use super::entry_schema::Key;
use super::exception::Exception;
use super::model::Options;
use super::rule::Rule;

/// A map in which a later file of values can take an entry away with a null.
type Named<T> = BTreeMap<String, Option<T>>;

/// Settings of the namespace-label-propagator policy. Give at least one key or rule.
#[derive(JsonSchema)]
#[schemars(
    title = "namespace-label-propagator settings",
    rename_all = "camelCase",
    deny_unknown_fields
)]
struct Written {
    /// Keys or patterns of the namespace's labels that everything in it gets.
    propagated_labels: Vec<Key>,
    /// Keys or patterns of the namespace's annotations that everything in it gets.
    propagated_annotations: Vec<Key>,
    /// For everything that the two lists cannot say.
    rules: Vec<Rule>,
    /// Tables by name, their rows by name, and their cells by column. kubectl propagate import makes one of a sheet.
    tables: BTreeMap<String, Option<Named<Named<Cell>>>>,
    /// What a Namespace's own labels must be, and who may set them.
    namespace_labels: Vec<NamespaceLabel>,
    /// The label in which a namespace names its parent, for rules with from: parent.
    parent_label: String,
    /// Which cluster this is, for from: cluster and for match.clusters.
    cluster: Cluster,
    /// Objects that are left alone, with all that they own.
    exceptions: Vec<Exception>,
    /// Keys or patterns that no rule writes any more. They are taken off wherever we wrote them.
    retired: Vec<String>,
    /// It has no effect. Stored settings may still have it.
    protect_services: bool,
    #[schemars(flatten)]
    options: Options,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase", deny_unknown_fields)]
struct NamespaceLabel {
    /// The label's exact key.
    key: String,
    /// Refuse a namespace without it.
    required: bool,
    /// The allowed values. Without this, any.
    values: AllowedValues,
    /// Only a member of the row's group may choose a row.
    chosen_by: ChosenBy,
    /// Users or groups, with patterns. Only they may change or remove the label, and they may choose any row.
    #[schemars(length(min = 1))]
    changed_by: Vec<String>,
}

#[derive(JsonSchema)]
#[schemars(untagged, deny_unknown_fields)]
enum AllowedValues {
    /// Values, or patterns with *.
    Listed(#[schemars(length(min = 1))] Vec<String>),
    /// The names of a table's rows.
    Rows { table: String },
}

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
struct ChosenBy {
    /// The column that names each row's groups: as a list, or with commas between them.
    column: String,
}

#[derive(JsonSchema)]
#[schemars(untagged)]
enum Cell {
    Text(String),
    List(Vec<String>),
}

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
struct Cluster {
    /// What match.clusters and exclude.clusters go by.
    name: Option<String>,
    /// What from: cluster copies, and clusterSelector selects by.
    labels: BTreeMap<String, Option<String>>,
}

/// The fields that `match` and `exclude` have only in this policy.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
struct FurtherScope {
    /// Narrows the rule's Services to these types.
    #[schemars(length(min = 1))]
    service_types: Vec<ServiceType>,
    /// Names or patterns of clusters. See cluster.name.
    #[schemars(length(min = 1))]
    clusters: Vec<String>,
    /// Selects by cluster.labels.
    cluster_selector: LabelSelector,
}

/// Matches the labels that belong to controllers, and that no rule may write.
const CONTROLLERS_LABELS: &str = "^((batch|statefulset|apps)\\.kubernetes\\.io/.*|pod-template-hash|\
    controller-revision-hash|pod-template-generation|controller-uid|job-name)$";

/// Returns the JSON Schema of the settings, with the conditions that no derive can express.
pub fn json_schema() -> Schema {
    let has_items =
        |list: &str| json_schema!({"required": [list], "properties": {list: {"minItems": 1}}});
    let has_a_key = json_schema!({"anyOf": [has_items("labels"), has_items("annotations")]});
    let is_not_empty = json_schema!({"minLength": 1});
    let is_writable = json_schema!({"not": {"pattern": CONTROLLERS_LABELS, "type": "string"}});

    let mut schema = schema_of::<Written>();
    let further_scope = schema_of::<FurtherScope>();
    for (from, to) in
        [("properties", "/definitions/Scope/properties"), ("definitions", "/definitions")]
    {
        let members = further_scope.get(from).and_then(|members| members.as_object());
        restrict(&mut schema, to, &members.cloned().unwrap_or_default().into());
    }
    restrict(&mut schema, "/definitions/Rule", &has_a_key);
    restrict(&mut schema, "/definitions/Rule/properties/name", &is_not_empty);
    restrict(&mut schema, "/definitions/Rule/properties/labels/items", &is_writable);
    restrict(&mut schema, "/properties/propagatedLabels/items", &is_writable);
    schema
}

/// Adds the keywords of `condition` to the part of `schema` that `pointer` leads to.
fn restrict(schema: &mut Schema, pointer: &str, condition: &Schema) {
    let Some(part) = schema.pointer_mut(pointer).and_then(|part| part.as_object_mut()) else {
        return;
    };
    // In this draft, whatever stands beside a reference is ignored.
    if let Some(reference) = part.remove("$ref") {
        let wrapped = json_schema!({"$ref": reference});
        part.insert("allOf".into(), vec![wrapped.to_value()].into());
    }
    part.extend(condition.as_object().cloned().unwrap_or_default());
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use propagator_admission::custom_kind;

    use super::super::parse::FIELDS;
    use super::super::{cluster, entry, exception, namespace_label, rule, table, template_owners};

    #[test]
    fn the_schema_has_exactly_the_fields_that_are_read() {
        let schema = super::json_schema().to_value();
        let objects: [(&str, &[&str]); 10] = [
            ("", &FIELDS),
            ("/definitions/Rule", &rule::FIELDS),
            ("/definitions/DetailedEntry", &entry::FIELDS),
            ("/definitions/Scope", &rule::SCOPE_FIELDS),
            ("/definitions/TableSource", &table::SOURCE_FIELDS),
            ("/definitions/NamespaceLabel", &namespace_label::FIELDS),
            ("/definitions/Cluster", &cluster::FIELDS),
            ("/definitions/Exception", &exception::FIELDS),
            ("/definitions/CustomKind", &custom_kind::FIELDS),
            ("/definitions/TemplateOwners", &template_owners::FIELDS),
        ];
        for (pointer, read) in objects {
            let described = schema.pointer(pointer).unwrap()["properties"].as_object().unwrap();
            let described: BTreeSet<_> = described.keys().map(String::as_str).collect();
            assert_eq!(described, read.iter().copied().collect(), "{pointer}");
        }
    }
}
