//! Runs the commands of the worked example, and looks for the output that it shows.

use system_tests::program::{command, run};
use system_tests::read;
use testhost::cluster::{ControlPlane, Controllers};

#[test]
fn the_worked_example_runs_as_it_is_written() {
    let (plane, folder) =
        (ControlPlane::start(Controllers::Running).unwrap(), tempfile::tempdir().unwrap());
    let (page, mut output) = (read("docs/tutorial.md"), String::new());
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", script) => {
                let mut bash = command("bash");
                bash.env("KUBECONFIG", &plane.kubeconfig)
                    .env("KUBECACHEDIR", "cache")
                    .current_dir(&folder);
                // Exit code 1 tells of drift.
                let ran = run(&mut bash, format!("trap '[ $? = 1 ] || exit 2' ERR\n{script}true"));
                assert!(ran.code == Some(0) && !ran.stderr.contains("rror"), "{script}{ran:?}");
                output = ran.stdout;
            }
            (_, shown) => shown
                .lines()
                .for_each(|line| assert!(output.contains(line), "no {line:?} in:\n{output}")),
        }
    }
}
