//! `ui` serves the console on this machine.

use propagator_console::{Options, Server};
use propagator_kubernetes::Scope;

use super::Exit;
use crate::arguments::Ui;
use crate::{signals, terminal};

pub async fn run(arguments: Ui) -> anyhow::Result<Exit> {
    let common = &arguments.common;
    // Unlike the other commands, the console shows every namespace unless it is given one.
    let scope = Scope {
        namespace: common.namespace.clone().filter(|_| !common.all_namespaces),
        label_selector: common.selector.clone(),
        includes_finished: common.include_finished,
    };
    let contexts = common.each_context().into_iter();
    let options = Options {
        settings: common.settings.clone(),
        policy: common.policy.clone(),
        connection: common.connection(),
        contexts: contexts.map(|context| context.map(str::to_owned)).collect(),
        scope,
        policy_server: arguments.policy_server.location(),
        listen: arguments.listen,
        is_read_only: arguments.read_only,
    };
    let stop = signals::stop_request()?;
    let server = Server::bind(options).await?;
    terminal::print(&format!("The console is at {}\nCtrl-C stops it.\n", server.address()))?;
    tokio::select! {
        served = server.serve() => served?,
        () = stop => {}
    }
    Ok(Exit::Clean)
}
