//! A compiled policy, and its instances. policy-server makes a fresh instance for every call,
//! while kwctl checks the settings and evaluates the request in one.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use serde_json::Value;
use wapc::WapcHost;
use wasmtime_provider::wasmtime::{Cache, CacheConfig, Config, Engine};
use wasmtime_provider::{EpochDeadlines, WasmtimeEngineProviderBuilder, WasmtimeEngineProviderPre};

use crate::capabilities::{Capabilities, Grant, NoCluster};
use crate::metadata;

/// Far above policy-server's 2 s: this ends a hang, and speed is the benchmark's business.
pub const DEADLINE_SECONDS: u64 = 30;

pub struct Module {
    compiled: WasmtimeEngineProviderPre,
    pub bytes: Vec<u8>,
    /// `None` unless the module is annotated.
    pub metadata: Option<Value>,
}

impl Module {
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let bytes = std::fs::read(path)
            .with_context(|| format!("cannot read the module {}", path.display()))?;
        let metadata = metadata::read(&bytes)
            .with_context(|| format!("{} is not a WebAssembly module", path.display()))?;
        let mut config = Config::new();
        config.epoch_interruption(true).cache(compilation_cache());
        let engine = Engine::new(&config).map_err(|error| anyhow!("{error}"))?;
        let clock = engine.weak();
        std::thread::spawn(move || {
            while let Some(engine) = clock.upgrade() {
                engine.increment_epoch();
                std::thread::sleep(Duration::from_secs(1));
            }
        });
        let compiled =
            WasmtimeEngineProviderBuilder::new().engine(engine).module_bytes(&bytes).build_pre()?;
        Ok(Self { compiled, bytes, metadata })
    }

    /// The kinds that the embedded metadata asks for.
    pub fn grants(&self) -> anyhow::Result<Vec<Grant>> {
        self.metadata.as_ref().map_or(Ok(Vec::new()), Grant::listed_in)
    }

    /// The `spec` of a policy with these settings, and the rules and grants of the metadata.
    pub fn spec_with(&self, settings: Value) -> anyhow::Result<Value> {
        let metadata = self.metadata.as_ref().context("the module is not annotated")?;
        let (rules, grants) = (&metadata["rules"], &metadata["contextAwareResources"]);
        Ok(
            serde_json::json!({"settings": settings, "mutating": true, "rules": rules, "contextAwareResources": grants}),
        )
    }

    /// Each call into the instance is interrupted after `deadline_seconds`, or up to 1 s sooner.
    pub fn instantiate(
        &self,
        capabilities: &Capabilities,
        deadline_seconds: u64,
    ) -> anyhow::Result<Instance> {
        let deadlines = EpochDeadlines { wapc_init: deadline_seconds, wapc_func: deadline_seconds };
        let engine = self.compiled.rehydrate(Some(deadlines))?;
        let capabilities = capabilities.clone();
        let host = WapcHost::new(
            Box::new(engine),
            Some(Box::new(move |_, binding, namespace, operation, payload| {
                Ok(capabilities.call(binding, namespace, operation, payload)?)
            })),
        )?;
        Ok(Instance(host))
    }

    /// [`Instance::call`] in a fresh instance.
    pub fn call(
        &self,
        operation: &str,
        payload: &[u8],
        capabilities: &Capabilities,
    ) -> anyhow::Result<Value> {
        self.instantiate(capabilities, DEADLINE_SECONDS)?.call(operation, payload)
    }

    /// A call that may look nothing up.
    pub fn call_alone(&self, operation: &str, payload: &[u8]) -> anyhow::Result<Value> {
        self.instantiate_alone()?.call(operation, payload)
    }

    pub fn validate_settings(&self, settings: &Value) -> anyhow::Result<()> {
        self.instantiate_alone()?.validate_settings(settings)
    }

    fn instantiate_alone(&self) -> anyhow::Result<Instance> {
        self.instantiate(&Capabilities::new(Vec::new(), Arc::new(NoCluster)), DEADLINE_SECONDS)
    }
}

/// A running module, whose memory lasts from one call to the next.
pub struct Instance(WapcHost);

impl Instance {
    /// Fails on a trap, a waPC error, a time-out, or a reply that is not JSON.
    pub fn call(&self, operation: &str, payload: &[u8]) -> anyhow::Result<Value> {
        let reply = self.0.call(operation, payload).map_err(|error| anyhow!("{error}"))?;
        Ok(serde_json::from_slice(&reply)?)
    }

    pub fn validate_settings(&self, settings: &Value) -> anyhow::Result<()> {
        let reply = self.call("validate_settings", settings.to_string().as_bytes())?;
        if reply["valid"] != true {
            bail!(
                "Provided settings are not valid: {}",
                reply["message"].as_str().unwrap_or_default()
            );
        }
        Ok(())
    }
}

/// Beside the executable, so in `target/`: it saves each `run` a compilation.
fn compilation_cache() -> Option<Cache> {
    let mut config = CacheConfig::new();
    config.with_directory(std::env::current_exe().ok()?.with_file_name("wasmtime-cache"));
    Cache::new(config).ok()
}
