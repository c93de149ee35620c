mod commands;

use std::process::ExitCode;

use clap::Parser;
use commands::{annotate, demo, run};

/// Runs the built module as Kubewarden does. `run` and `annotate` take kwctl's flags.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Evaluate one request
    Run(run::Arguments),
    /// Embed metadata.yml in a module
    Annotate(annotate::Arguments),
    /// Show an object before and after the policy
    Demo(demo::Arguments),
    /// Be the admission webhook of a cluster on this machine
    #[cfg(feature = "cluster")]
    Serve(commands::serve::Arguments),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Run(arguments) => run::run(arguments),
        Command::Annotate(arguments) => annotate::run(arguments),
        Command::Demo(arguments) => demo::run(arguments),
        #[cfg(feature = "cluster")]
        Command::Serve(arguments) => commands::serve::run(arguments),
    };
    // Returning the error would print a backtrace wherever RUST_BACKTRACE is set.
    outcome
        .inspect_err(|error| eprintln!("Error: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
