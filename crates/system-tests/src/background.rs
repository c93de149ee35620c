//! A run of the plugin that the test looks at, or kills, before it has ended.

use std::fs::{File, read_to_string};
use std::process::{Child, Stdio};

use tempfile::TempDir;

use crate::eventually;
use crate::program::{Ran, command};
use crate::sandbox::Sandbox;

/// The process is killed when this is dropped.
pub struct Background {
    process: Child,
    folder: TempDir,
}

impl Background {
    /// Starts the plugin in the sandbox's namespace.
    pub fn start(sandbox: &Sandbox<'_>, arguments: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut plugin = command(&format!("kubectl-propagate {arguments} -n {}", sandbox.name));
        plugin.env("KUBECONFIG", &sandbox.plane.kubeconfig);
        plugin.stdin(Stdio::null());
        plugin.stdout(File::create(folder.path().join("stdout")).unwrap());
        plugin.stderr(File::create(folder.path().join("stderr")).unwrap());
        Self { process: plugin.spawn().unwrap(), folder }
    }

    /// Returns what it has written there so far.
    pub fn stderr(&self) -> String {
        self.output("stderr")
    }

    #[track_caller]
    pub fn wait(mut self) -> Ran {
        let status = eventually("the plugin to end", || self.process.try_wait().unwrap());
        Ran { code: status.code(), stdout: self.output("stdout"), stderr: self.stderr() }
    }

    /// Fails if it had ended by itself.
    #[track_caller]
    pub fn kill(mut self) {
        self.process.kill().unwrap();
        assert_eq!(self.wait().code, None, "the plugin ended before it was killed");
    }

    fn output(&self, name: &str) -> String {
        read_to_string(self.folder.path().join(name)).unwrap()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
        if std::thread::panicking() {
            eprintln!("{}", self.stderr());
        }
    }
}
