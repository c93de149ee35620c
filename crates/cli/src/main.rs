//! `kubectl propagate`: what admission cannot see, on the same engine.

mod arguments;
mod commands;
mod fleet;
mod given_settings;
mod installed;
mod offline;
mod print;
mod signals;
mod terminal;
mod writing;

use std::process::ExitCode;

use arguments::Command;
use commands::Exit;

/// A store is millions of small blocks, which this packs tighter than the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// On one thread, memory that a list has freed is used again by the next write, and the other way round.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let outcome = match arguments::parse() {
        Command::Init(arguments) => commands::init::run(arguments).await,
        Command::Preview(arguments) => commands::preview::run(arguments).await,
        Command::Status(arguments) => commands::status::run(arguments).await,
        Command::Report(arguments) => commands::report::run(arguments).await,
        Command::Sync(arguments) => commands::sync::run(arguments).await,
        Command::Diff(arguments) => commands::diff::run(arguments).await,
        Command::Explain(arguments) => commands::explain::run(arguments).await,
        Command::Check(arguments) => commands::check::run(arguments).await,
        Command::Test(arguments) => commands::test::run(arguments).await,
        Command::Import(arguments) => commands::import::run(arguments),
        Command::Remove(arguments) => commands::remove::run(arguments).await,
        Command::Security(arguments) => commands::security::run(arguments).await,
        Command::Label(arguments) => commands::label::run(arguments).await,
        Command::Ui(arguments) => commands::ui::run(arguments).await,
        Command::Controller(arguments) => commands::controller::run(arguments).await,
        Command::Complete { words } => commands::completion::for_kubectl(&words),
        Command::Completion { shell } => commands::completion::run(shell),
    };
    let exit = outcome.unwrap_or_else(|error| {
        terminal::error(format_args!("{error:#}"));
        Exit::Error
    });
    ExitCode::from(exit as u8)
}
