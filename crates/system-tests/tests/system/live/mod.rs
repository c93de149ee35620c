//! Tests on a real control plane: `make cluster-test`, or `make cluster-test ONLY=guards`.

mod checked_keys;
mod console;
mod controller;
mod dishonest_tenant;
mod forged_record;
mod guards;
mod habits;
mod helm;
mod host;
mod label;
mod life;
mod plugin;
mod pod_security;
mod pod_security_judged;
mod random_life;
mod reports;
mod server_side;
mod settings;
mod template_owners;
mod terminating;
mod terraform;
mod tools;
mod tutorial;
mod workflows;
