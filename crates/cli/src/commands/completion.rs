use clap::builder::StyledStr;
use clap::{Arg, CommandFactory};
use clap_complete::Shell;

use super::Exit;
use crate::arguments::Arguments;
use crate::terminal;

pub fn run(shell: Shell) -> anyhow::Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "kubectl-propagate", &mut script);
    // clap_complete's bash script spells a hyphenated name in two ways, and then completes no flag.
    terminal::print(
        &String::from_utf8(script)?.replace("kubectl__subcmd__propagate", "kubectl__propagate"),
    )?;
    Ok(Exit::Clean)
}

/// `words` follow `kubectl propagate`, and the last is being typed. The answer is in Cobra's form.
pub fn for_kubectl(words: &[String]) -> anyhow::Result<Exit> {
    const FILES: &str = ":0";
    const NO_FILES: &str = ":4";
    let (typed, before) = words.split_last().map_or(("", &[][..]), |(last, before)| (last, before));
    let root = Arguments::command();
    let described = |name: String, about: Option<&StyledStr>| {
        (name, about.map(ToString::to_string).unwrap_or_default())
    };
    let (flag, typed) = typed
        .split_once('=')
        .filter(|_| typed.starts_with('-'))
        .map_or((before.last().map(String::as_str), typed), |(flag, value)| (Some(flag), value));
    let is_flag = |it: &&Arg| {
        [
            it.get_long().map(|long| format!("--{long}")),
            it.get_short().map(|short| format!("-{short}")),
        ]
        .iter()
        .any(|name| name.is_some() && name.as_deref() == flag)
    };
    let offers: Vec<_> = match before.first().map(|name| root.find_subcommand(name)) {
        None => root
            .get_subcommands()
            .filter(|it| !it.is_hide_set())
            .map(|it| described(it.get_name().into(), it.get_about()))
            .collect(),
        Some(command) if typed.starts_with('-') => command
            .into_iter()
            .flat_map(|it| it.get_arguments())
            .filter_map(|it| Some(described(format!("--{}", it.get_long()?), it.get_help())))
            .collect(),
        Some(command) => {
            let values = command
                .and_then(|it| it.get_arguments().find(is_flag))
                .filter(|it| it.get_action().takes_values())
                .map(Arg::get_possible_values);
            values
                .into_iter()
                .flatten()
                .map(|it| described(it.get_name().into(), it.get_help()))
                .collect()
        }
    };
    let lines = String::from_iter(
        offers
            .iter()
            .filter(|(name, _)| name.starts_with(typed))
            .map(|(name, about)| format!("{name}\t{about}\n")),
    );
    terminal::print(&format!("{lines}{}\n", if offers.is_empty() { FILES } else { NO_FILES }))?;
    Ok(Exit::Clean)
}
