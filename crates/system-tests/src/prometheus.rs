//! A real Prometheus, which starts with samples of the past.

use std::process::{Child, Stdio};

use tempfile::TempDir;
use testhost::cluster::free_port;

use crate::program::{command, run};
use crate::{browser, project, until};

pub struct Prometheus {
    pub address: String,
    process: Child,
    _folder: TempDir,
}

impl Prometheus {
    /// `samples` are lines of OpenMetrics, each with its time in seconds.
    pub fn start(samples: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("samples"), format!("{samples}# EOF\n")).unwrap();
        std::fs::write(folder.path().join("prometheus.yml"), "{}").unwrap();
        let backfill =
            "promtool tsdb create-blocks-from --max-block-duration 2000h openmetrics samples data";
        run(command(backfill).current_dir(&folder), "").exits(0);

        let host = format!("127.0.0.1:{}", free_port().unwrap());
        let mut server = std::process::Command::new(project(".tools/deployers/bin/prometheus"));
        server.args(["--storage.tsdb.retention.time=100y", "--web.listen-address", &host]);
        let process = server.current_dir(&folder).stderr(Stdio::null()).spawn().unwrap();
        let prometheus = Self { address: format!("http://{host}"), process, _folder: folder };
        until("Prometheus", || browser::get(&format!("{}/-/ready", prometheus.address)).is_some());
        prometheus
    }
}

impl Drop for Prometheus {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}
