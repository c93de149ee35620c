//! Completes the command line, for a shell and for kubectl.

use clap::builder::StyledStr;
use clap::{Arg, Command, CommandFactory};
use clap_complete::Shell;

use super::Exit;
use crate::arguments::Arguments;
use crate::terminal;

/// kubectl takes its answer in the form of Cobra, whose last line says whether to offer files too.
const OFFER_FILES: &str = ":0\n";
const OFFER_NO_FILES: &str = ":4\n";

/// Prints a shell's completion script.
pub fn run(shell: Shell) -> anyhow::Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "kubectl-propagate", &mut script);
    let script = String::from_utf8(script)?;
    // clap_complete's bash script spells a hyphenated name in two ways, and then completes no flag.
    terminal::print(&script.replace("kubectl__subcmd__propagate", "kubectl__propagate"))?;
    Ok(Exit::Clean)
}

/// Answers kubectl. `words` follow `kubectl propagate`, and the last of them is being typed.
pub fn for_kubectl(words: &[String]) -> anyhow::Result<Exit> {
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let (last, before) = words.split_last().unwrap_or((&"", &[]));
    // A flag's value follows an equals sign, or is a word of its own.
    let (flag, typed) = match last.split_once('=') {
        Some((flag, value)) if flag.starts_with('-') => (Some(flag), value),
        _ => (before.last().copied(), *last),
    };

    let root = Arguments::command();
    let offers = match before.first() {
        None => commands_of(&root),
        Some(name) => match (root.find_subcommand(name), flag) {
            (Some(command), _) if typed.starts_with('-') => flags_of(command),
            (Some(command), Some(flag)) => values_of(command, flag),
            _ => Vec::new(),
        },
    };

    let mut answer = String::new();
    for Offer { word, help } in offers.iter().filter(|offer| offer.word.starts_with(typed)) {
        answer.push_str(&format!("{word}\t{help}\n"));
    }
    answer.push_str(if offers.is_empty() { OFFER_FILES } else { OFFER_NO_FILES });
    terminal::print(&answer)?;
    Ok(Exit::Clean)
}

struct Offer {
    word: String,
    help: String,
}

impl Offer {
    fn new(word: &str, help: Option<&StyledStr>) -> Self {
        Self { word: word.to_owned(), help: help.map(ToString::to_string).unwrap_or_default() }
    }
}

fn commands_of(root: &Command) -> Vec<Offer> {
    let shown = root.get_subcommands().filter(|command| !command.is_hide_set());
    shown.map(|command| Offer::new(command.get_name(), command.get_about())).collect()
}

fn flags_of(command: &Command) -> Vec<Offer> {
    let mut offers = Vec::new();
    for argument in command.get_arguments() {
        if let Some(long) = argument.get_long() {
            offers.push(Offer::new(&format!("--{long}"), argument.get_help()));
        }
    }
    offers
}

fn values_of(command: &Command, flag: &str) -> Vec<Offer> {
    let values = match command.get_arguments().find(|argument| is_named(argument, flag)) {
        Some(argument) if argument.get_action().takes_values() => argument.get_possible_values(),
        _ => Vec::new(),
    };
    values.iter().map(|value| Offer::new(value.get_name(), value.get_help())).collect()
}

fn is_named(argument: &Arg, flag: &str) -> bool {
    argument.get_long().is_some_and(|long| flag == format!("--{long}"))
        || argument.get_short().is_some_and(|short| flag == format!("-{short}"))
}
