//! The public names that `propagator-engine` has promised. This file is checked by being compiled:
//! the build fails if one of them is gone.
#![allow(dead_code, deprecated, unused_imports)]

use propagator_engine::input::{
    Choice, Input, SettingsError as _, boolean, choice, expected, fields, key, label_value, name,
    not_a_key, string, whole_number,
};
use propagator_engine::json::{
    Document, Json, Members, SyntaxError, write_key, write_separator, write_string,
};
use propagator_engine::kinds::{
    BUILT_IN, BuiltIn, CLUSTER_WIDE, GroupKind as _, Kind as _, OnTemplateChange,
    is_kubernetes_group, is_operators_group,
};
use propagator_engine::limits::{
    ALL_WARNINGS_CHARS, ANNOTATION_BYTES, ANNOTATION_RESERVE, DECISIONS, KEYS, NESTING,
    OWNER_CHAIN, PAYLOAD_BYTES, REMOVED_KEYS, TEMPLATES, WARNING_CHARS,
};
use propagator_engine::self_service::{ANNOTATION, Choice as _, choices as _};
use propagator_engine::settings::{
    Action, Conversion, CustomKind, Entry, FailurePolicy, KindName, OnConflict, OnHeld, OnMissing,
    Options, Origin, Override, Rule, Scope, Settings as _, SettingsError as _, Source, Templates,
};
#[cfg(feature = "schema")]
use propagator_engine::settings::{json_schema, schema_of};
use propagator_engine::targeting::{
    FailurePolicy as _, Fit, KindName as _, Mismatch, Override as _, OverrideKeys, Overrides,
    SCOPE_FIELDS, Scope as _, Surroundings, Targeting, UnknownOverride,
};
use propagator_engine::text::{Clipped, Quoted, digest, fingerprint, fitted, glob, nearest};
use propagator_engine::{
    Attributes, Cause, Change, Cluster, Decision, Dependent, Edited, FIELD_MANAGER, Failure, Field,
    GroupKind, Guard, Interner, Kept, KeyChange, KeyDecision, KeyPattern, Kind, LABEL_VALUE_SYNTAX,
    LookupFailure, Malformed, Map, Metadata, Notice, Object, Occasion, Operation, Operator,
    Outcome, Owner, PackedObject, Place, PlaceId, Plan, Pool, Projection, RecordChange, Reference,
    Refusal, Rejection, Request, Requirement, RuleTrace, Selector, SelectorConflict, Settings,
    SettingsError, Shared, Step, Subject, Trace, Unserved, User, Verdict, Warnings, admit, choices,
    evaluate, is_blocked, is_key, is_label_value, is_trusted, joined_reasons, plan, recorded_keys,
    rejection, trace, warnings,
};

/// Names methods and associated constants.
macro_rules! items {
    ($owner:ty: $($item:ident)+) => { $(let _ = <$owner>::$item;)+ };
}

macro_rules! fields {
    ($owner:ty: $($field:ident)+) => { $(let _ = std::mem::offset_of!($owner, $field);)+ };
}

macro_rules! variants {
    ($owner:ident: $($variant:ident)+) => {
        $(let _ = |value: &$owner| matches!(value, $owner::$variant { .. });)+
    };
}

fn members() {
    fields!(Attributes: object namespace operation user);
    fields!(BuiltIn: group name resource owns);
    variants!(Cause: NotFound KindNotGranted CapabilityDenied NoCluster Forbidden ReplayMismatch
        Replaced EndlessChain Other);
    fields!(Change: place field key value);
    items!(dyn Cluster: get services list_services dependents get_uncached);
    fields!(Conversion: map sanitize);
    items!(Conversion: mapped);
    fields!(CustomKind: group kind immutable);
    fields!(Decision: keys record failures failure_policy matched_rules failed_rules notices
        refusals);
    items!(Decision: empty has_changes changes rejection warnings);
    fields!(Dependent: description selector);
    items!(Document: parse root);
    items!(Edited: new unchanged of put to_text size write_to);
    fields!(Entry: field key origin conversion except);
    items!(Entry: covers source_key is_chosen_as is_constant);
    variants!(Failure: Lookup NotALabelValue TooManyDecisions);
    variants!(FailurePolicy: Fail Ignore);
    variants!(Field: Labels Annotations);
    items!(Field: BOTH plural singular);
    variants!(Fit: Yes No Unknown);
    fields!(GroupKind: group name);
    items!(GroupKind: of is built_in takes_only_constants into_owned);
    variants!(Guard: ImmutableTemplate OwnedTemplate TemplateSelector CopiedAnnotations
        ControllerSelector OwnerUnread SourceUnread Backfill Dependent AnnotationsFull Orphan
        NoCatchUp Service ServicesUnread);
    items!(Guard: is_routine reason failure);
    fields!(Input: name json);
    items!(Input: error flag each room);
    items!(Interner: text pack);
    items!(Json: text is_object is_array non_null as_bool as_i64 as_str members sorted_members items
        member get);
    variants!(Kept: Whole Digest Nothing);
    fields!(KeyChange: place field key value);
    fields!(KeyDecision: place field key rule wanted outcome);
    items!(KeyDecision: change guard current rule_name explain);
    variants!(KeyPattern: Exact Wildcard);
    items!(KeyPattern: as_str covers);
    fields!(KindName: group name);
    items!(KindName: fits as_kind);
    fields!(LookupFailure: target cause);
    fields!(Malformed: path);
    items!(Malformed: new within);
    items!(Map: get iter set);
    fields!(Metadata: labels annotations);
    items!(Metadata: map map_mut get);
    variants!(Mismatch: Kinds Names Namespaces NamespaceSelector ObjectSelector Exclude);
    items!(Mismatch: field);
    variants!(Notice: WillReplacePods UnreadableTemplate UnreadForeignOwner UnknownOverride
        DamagedRecord NewerRecord NoRoomForRecord BadChoice NoNamespace);
    fields!(Object: kind name uid controller node_name is_deleting);
    items!(Object: read plans_like from_json metadata places place_ids template_ids has_templates
        selector is_pod rolls_out into_owned);
    variants!(Occasion: Create Audit Update Backfill Stored);
    variants!(OnConflict: Overwrite Keep Reject);
    variants!(OnHeld: Warn Reject);
    variants!(OnMissing: Ignore Remove Reject);
    variants!(OnTemplateChange: ReplacesPods AffectsNewPods IsRefused);
    variants!(Operation: Create Audit Update Rollback Backfill Stored);
    variants!(Operator: In NotIn Exists DoesNotExist);
    items!(Operator: ALL NAMES);
    fields!(Options: templates prune record_annotation action failure_policy opt_in allow_overrides
        disable_cache custom_kinds trusted_users protect_services catch_up remembers_removed);
    items!(Options: is_record);
    variants!(Origin: Copied Constant);
    variants!(Outcome: Settled Applied Overruled Kept Deferred Held Restored Refused RefusedHold
        Tolerated);
    variants!(Override: Enabled FailurePolicy);
    fields!(OverrideKeys: enabled failure_policy);
    fields!(Overrides: unknown);
    items!(Overrides: new object_opts_out enabled failure_policy);
    fields!(Owner: api_version kind name uid);
    items!(Owner: group_kind);
    items!(PackedObject: unpack is_replica_of uid controller node_name is_deleting has_templates
        labels);
    fields!(Place: name metadata);
    items!(Place: OWN);
    items!(PlaceId: OWN is_template);
    fields!(Plan: steps record failures failure_policy failed_rules notices);
    items!(Plan: empty changes);
    fields!(Projection: annotations node_name custom_kinds);
    items!(Projection: whole custom_kind);
    variants!(RecordChange: Keep Set Remove);
    items!(RecordChange: to change);
    fields!(Reference: api_version kind namespace name);
    items!(Reference: EVERY_NAME core group_kind);
    variants!(Refusal: Failure Key Drift Selector);
    fields!(Rejection: message);
    items!(Request: read);
    fields!(Requirement: key operator values);
    items!(Requirement: equals is_on_a_controllers_key);
    fields!(Rule: targeting from entries on_conflict on_missing on_held self_service);
    items!(Rule: writes_to);
    fields!(RuleTrace: fit source);
    fields!(Scope: kinds names namespaces namespace_selector object_selector);
    items!(Scope: read from_fields has_object_conditions has_namespace_conditions);
    items!(Selector: read matches requirements is_empty keys);
    fields!(SelectorConflict: rule key wanted service);
    items!(SelectorConflict: explain);
    fields!(Settings: rules options projection);
    items!(Settings: validate read custom_kind copies_from rejects_holds entries_for
        reads_annotation);
    fields!(SettingsError: path problem);
    items!(SettingsError: about within);
    variants!(Source: Namespace Owner Node Service);
    items!(Source: noun);
    fields!(Step: place field key rule wanted outcome);
    items!(Step: change current rule_name explain);
    fields!(Subject: object namespace occasion);
    items!(dyn Surroundings: namespace_name namespace owners);
    variants!(SyntaxError: At TooDeep TooLarge);
    fields!(Targeting: name priority suspend cascade r#match exclude);
    items!(Targeting: fit);
    fields!(Trace: unserved rules);
    fields!(UnknownOverride: key value);
    variants!(Unserved: BeingDeleted OptedOut NotOptedIn);
    variants!(User: Trusted Untrusted);
    variants!(Verdict: Accept Reject);
    items!(Warnings: add finish);
    variants!(Action: Mutate Validate);
    variants!(Templates: Always OnRollout Never);
    items!(Action: ALL NAMES);
    fields!(propagator_engine::self_service::Choice: key kinds);
}

/// A generic method can be named only by calling it.
fn generic_methods(json: Json<'_>, input: Input<'_>, pool: &mut Pool<str>) {
    let _ = json.pick(["key"]);
    let _ = json.pick_members(["key"]);
    let _ = input.read(string);
    let _ = input.required(string);
    let _ = input.list(string);
    let _ = input.choice::<Action>();
    let _ = pool.share("text");
    let _ = SettingsError::new("problem");
}
