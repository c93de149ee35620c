//! Runs a program as a user would.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use serde_json::Value;

/// A program that hangs is killed, so that its test fails and the others report.
const LONGEST_RUN: Duration = Duration::from_secs(600);

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// `line` is split at white space. No kubeconfig of the user's is ever read.
pub fn command(line: &str) -> Command {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    command
        .args(words)
        .env("KUBECONFIG", "/nonexistent")
        .env_remove("KUBERNETES_SERVICE_HOST")
        .current_dir(crate::project("."));
    command
}

pub fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Ran {
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.unwrap_or_else(|error| {
        panic!("{command:?}: {error}. `make test` installs what the tests need")
    });
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
    let (id, (running, ended)) = (child.id().to_string(), channel::<()>());
    let (output, hung) = std::thread::scope(|scope| {
        // A program may exit without reading.
        scope.spawn(move || stdin.write_all(input));
        let watchdog = scope.spawn(move || {
            ended.recv_timeout(LONGEST_RUN) == Err(RecvTimeoutError::Timeout)
                && Command::new("kill").args(["-KILL", &id]).status().is_ok()
        });
        let output = child.wait_with_output();
        drop(running);
        (output.unwrap(), watchdog.join().unwrap())
    });
    assert!(!hung, "{command:?} did not end within {LONGEST_RUN:?}");
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    /// On either output.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}
