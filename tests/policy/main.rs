//! The policy's handlers, natively and with a made-up cluster. `e2e.bats` and `crates/system-tests`
//! run the built module.

mod api_server_keys;
mod bad_input;
mod binding;
mod conflicts;
mod conversions;
mod custom_kinds;
mod enforcement;
mod exceptions;
mod fleet;
mod foreign;
mod forgery;
mod generate;
mod guards;
mod kinds;
mod life;
mod limits;
mod lookups;
mod model;
mod namespace_labels;
mod overrides;
mod parents;
mod properties;
mod prune;
mod rollbacks;
mod rollouts;
mod rules;
mod self_service;
mod services;
mod settings;
mod support;
mod tables;
mod tags;
mod taking_back;
mod terminating;
mod wide;
