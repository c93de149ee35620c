//! What the system tests share. They need the programs and the module that the Makefile builds.

pub mod background;
pub mod backup;
pub mod browser;
pub mod console;
pub mod cost;
pub mod dice;
pub mod identity_provider;
pub mod installation;
pub mod kubewarden;
pub mod manual;
pub mod mock_api;
pub mod operator;
pub mod playground;
pub mod program;
pub mod prometheus;
pub mod proxy;
pub mod released;
pub mod sandbox;
pub mod tenant;
pub mod tofu;
pub mod witness;
pub mod workloads;

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use propagator_documents::File;
use serde_json::Value;
use testhost::module::Module;

/// A path in the checkout.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(path)
        .canonicalize()
        .unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// POLICY_MODULE names another build to test, such as one with a guard switched off.
pub fn module() -> Arc<Module> {
    static MODULE: LazyLock<Arc<Module>> = LazyLock::new(|| {
        let path = std::env::var_os("POLICY_MODULE")
            .map_or_else(|| project("annotated-policy.wasm"), PathBuf::from);
        Arc::new(Module::load(&path).unwrap())
    });
    MODULE.clone()
}

/// SECURITY_MODULE names another build of the Pod security module to test.
pub fn security_module() -> Arc<Module> {
    static MODULE: LazyLock<Arc<Module>> = LazyLock::new(|| {
        let path = std::env::var_os("SECURITY_MODULE")
            .map_or_else(|| project("annotated-pod-security.wasm"), PathBuf::from);
        Arc::new(Module::load(&path).unwrap())
    });
    MODULE.clone()
}

pub fn documents(text: &str) -> Vec<Value> {
    File::parse("test", text.as_bytes())
        .unwrap()
        .documents
        .into_iter()
        .map(|document| document.value)
        .collect()
}

pub fn yaml(text: &str) -> Value {
    documents(text).remove(0)
}

pub fn read(path: &str) -> String {
    std::fs::read_to_string(project(path)).unwrap()
}

#[track_caller]
pub fn eventually<T>(what: &str, attempt: impl FnMut() -> Option<T>) -> T {
    testhost::cluster::wait_for(what, attempt).unwrap()
}

#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || holds().then_some(()));
}
