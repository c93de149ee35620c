//! The public names that `propagator-cluster` has promised. This file is checked by being compiled:
//! the build fails if one of them is gone.
#![allow(dead_code, deprecated, unused_imports)]

use propagator_cluster::access::{Grant, RequiredAccess, required_access};
use propagator_cluster::api::discovery::{Discovered, all, groups, kinds, named};
use propagator_cluster::api::{Api, ApiError, Collection, Connection, Resource, WatchEvent};
use propagator_cluster::coverage::{Coverage, KeyReport, Sample, Samples, ValueCount};
use propagator_cluster::store::{Change, Item, NotCached, ObjectKey, PodSelector, Reader, Store};
use propagator_cluster::write::{
    ADMISSION_CACHE, Written, bring_up_to_date, edited, merge_patch, patch, patch_metadata,
};
use propagator_cluster::{
    Assessment, Cache, Difference, FETCH_LIFETIME, Finding, Informer, Kinds, Loaded, Policy, Role,
    Scope, Session, State, Unlisted, WatchFailure, as_json, settings_document, unpoisoned,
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
    fields!(Api: context is_dry_run);
    items!(Api: connect default_namespace without_retries with_own_throttle get get_value create
        patch is_down call);
    variants!(ApiError: Refused NoAnswer Garbled);
    items!(ApiError: is cause);
    fields!(Assessment: item decision differences is_blocked used_a_fetch has_failed_fetch
        selectable_keys);
    items!(Assessment: state has rule_names hold_reasons errors blocking_failure has_changes prunes
        changes_a_template findings);
    items!(Cache: store store_mut reader read read_body);
    fields!(Change: old new);
    fields!(Collection: path label_selector field_selector);
    fields!(Connection: kubeconfig qps deadline cluster user server certificate_authority token
        impersonate impersonate_groups);
    fields!(Coverage: correct missing wrong unassigned);
    items!(Coverage: parts total add);
    variants!(Difference: Missing Conflicting Stale PendingRollout Held Rejected);
    items!(Difference: state word);
    fields!(Discovered: resource short_names is_stored);
    fields!(Finding: difference place field key current wanted rule reason);
    fields!(Grant: resource verbs);
    items!(Informer: follow has_synced has_tried_all failures);
    fields!(Item: key resource packed resource_version is_finished pod_selectors);
    items!(Item: object is_source path owner);
    fields!(KeyReport: key field pods workloads namespaces_without values has_source nearest_key
        rows);
    items!(KeyReport: look_for_source);
    fields!(Kinds: served consulted undiscovered scope);
    items!(Kinds: listings covers targets);
    fields!(Loaded: targets skipped unlisted unlisted_dependents);
    items!(Loaded: from_cache);
    fields!(ObjectKey: namespace kind name);
    items!(ObjectKey: new of of_namespace first_in namespace is_pod);
    fields!(PodSelector: pods namespaces);
    items!(PodSelector: namespace_names);
    fields!(Policy: settings written manifest namespace_selector only_monitors warnings);
    items!(Policy: read lint for_every_kind from_file from_function_config from_cluster may_write
        serves named_kinds needs_discovery_of selects_object);
    items!(Reader: new suffices_for switch_to read);
    fields!(RequiredAccess: served needs_binding admission controller unknown);
    fields!(Resource: api_version kind plural is_namespaced group_kind);
    items!(Resource: new known named namespaces nodes services pods workloads events policies
        dependents well_known qualified_name version path);
    variants!(Role: New Stored StoredWithTemplates);
    items!(Role: attributes);
    items!(Sample: of);
    items!(Samples: add remove by_key);
    fields!(Scope: namespace label_selector includes_finished);
    fields!(Session: api policy cache protects_dependents draft);
    items!(Session: kinds load new api item assess replicas assess_from_cache is_sent_to_webhook
        refresh refresh_namespace);
    variants!(State: Unaffected UpToDate PendingRollout Held Drifting Failed);
    items!(Store: insert remove set_selected is_selected take_changes stop_journal version get all
        from in_namespace of_kind on_node owned_by owners_of workload_of stage dependents);
    fields!(Unlisted: kind cause);
    fields!(ValueCount: value pods workloads);
    variants!(WatchEvent: Started Applied Deleted);
    fields!(WatchFailure: resource error);
    variants!(Written: NothingToDo Changed Overridden Contradicted Vanished Failed);
}

/// A generic method can be named only by calling it.
fn generic_methods(api: &Api, session: &Session, collection: &Collection) {
    drop(api.list(collection, |_| {}));
    drop(api.watch(collection, &mut String::new(), |_| {}));
    drop(api.follow_object(&Resource::pods(), "name", |_| {}));
    drop(session.ask(|_| {}));
    let _ = Informer::new(session, |_| {});
    let _ = ApiError::garbled("cause");
}
