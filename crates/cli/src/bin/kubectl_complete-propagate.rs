//! kubectl looks on PATH for this name to complete `kubectl propagate`.

use std::os::unix::process::CommandExt;
use std::process::Command;

fn main() -> std::io::Result<()> {
    Err(Command::new("kubectl-propagate")
        .args(["__complete", "--"])
        .args(std::env::args_os().skip(1))
        .exec())
}
