//! The command line.

mod common;
mod helm;

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
pub use common::Common;
use propagator_operations::allocation::month::Month;
use propagator_operations::gate::Concern;
use propagator_operations::installation;

/// See what namespace-label-propagator does, and bring existing objects up to date.
///
/// Exit codes: 0 for nothing to change, 1 for drift, 2 for an error.
#[derive(Parser)]
#[command(name = "kubectl-propagate", version, mut_subcommands = with_one_source_of_settings)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Read a cluster, and print a values file for the chart. It writes nothing
    Init(Init),
    /// Show each change and each key held back, for files or for live objects
    Preview(Preview),
    /// Report how many Pods have each key, and why the others do not
    Status(Status),
    /// Add up the CPU, memory, storage and load balancers that each value of a label requests
    Report(Report),
    /// Bring existing objects up to date without restarting anything
    Sync(SyncCommand),
    /// Show what new settings would change, compared with the policy in force
    Diff(Diff),
    /// Say why an object has or lacks each key, or who depends on a key
    Explain(Explain),
    /// Validate settings, and print the access that they need
    Check(Check),
    /// Run your own cases against settings, without a cluster
    Test(Test),
    /// Make a table of a sheet, such as finance's list of cost centres
    Import(Import),
    /// Take propagated keys off objects again, and put back what they replaced
    Remove(Remove),
    /// Tell which Pods pass Pod Security Admission, which the defaults will fix, and which not
    Security(Security),
    /// Label a namespace or another source, choose what below it gets the label, and sync
    Label(Label),
    /// Serve the console on this machine
    Ui(Ui),
    /// Do what sync does, continuously
    Controller(Controller),
    /// Print a shell's completion script
    Completion { shell: clap_complete::Shell },
    /// Answer kubectl's completion
    #[command(name = "__complete", hide = true, disable_help_flag = true)]
    Complete {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        words: Vec<String>,
    },
}

/// Only `diff` takes both a file and a policy.
fn with_one_source_of_settings(command: clap::Command) -> clap::Command {
    let takes_a_policy = command.get_arguments().any(|argument| argument.get_id() == "policy");
    if !takes_a_policy || command.get_name() == "diff" {
        return command;
    }
    command.mut_args(|argument| {
        if argument.get_id() == "settings" { argument.conflicts_with("policy") } else { argument }
    })
}

pub fn parse() -> Command {
    // krew links only one program. A link of this name to it completes as the second one would.
    let mut words = std::env::args_os();
    let program = PathBuf::from(words.next().unwrap_or_default());
    if program.file_stem().is_some_and(|name| name == "kubectl_complete-propagate") {
        let words = words.map(|word| word.to_string_lossy().into_owned()).collect();
        return Command::Complete { words };
    }
    // kustomize and kpt start a function without arguments.
    if std::env::args_os().len() == 1 && !std::io::stdin().is_terminal() {
        return Arguments::parse_from(["kubectl-propagate", "preview", "-f", "-", "-o", "yaml"])
            .command;
    }
    let mut command = Arguments::parse().command;
    if let Command::Preview(preview) = &mut command {
        helm::follow(preview);
    }
    command
}

#[derive(Args)]
pub struct Init {
    /// Finance's sheet, to name the values that it lacks
    #[arg(long, value_name = "FILE")]
    pub sheet: Option<PathBuf>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Preview {
    /// Files or folders; - is standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE", num_args = 1.., conflicts_with_all = ["selector", "objects"])]
    pub files: Vec<PathBuf>,
    /// Live objects, such as deployment/web
    #[arg(value_name = "KIND/NAME", required_unless_present = "files", conflicts_with_all = ["selector", "all_namespaces"])]
    pub objects: Vec<String>,
    /// A file that is only looked up in, and never printed: the Namespace, or owners
    #[arg(long = "with", value_name = "FILE", conflicts_with = "objects")]
    pub known: Vec<PathBuf>,
    /// Treat a namespace that neither the files nor a cluster have as one without labels
    #[arg(long)]
    pub allow_missing_namespace: bool,
    /// yaml prints the changed manifests
    #[arg(short, long, default_value = "diff")]
    pub output: PreviewFormat,
    /// What leads to exit code 1, in place of any change. Repeat it for several
    #[arg(long, value_name = "CONCERN", value_delimiter = ',')]
    pub fail_on: Vec<PreviewProblem>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum PreviewFormat {
    Diff,
    Yaml,
    Json,
    Junit,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum PreviewProblem {
    /// Admission would refuse the object
    Rejected,
    /// The object or its Pods would lack a key, because no source has a value
    Unassigned,
    /// The namespace's own labels are not allowed
    Invalid,
    /// A guard would hold a key
    Held,
    /// The manifest states a value that the policy replaces or removes
    Conflict,
    /// The object would be changed
    Change,
}

impl From<PreviewProblem> for Concern {
    fn from(problem: PreviewProblem) -> Self {
        match problem {
            PreviewProblem::Rejected => Self::Rejected,
            PreviewProblem::Unassigned => Self::Unassigned,
            PreviewProblem::Invalid => Self::Invalid,
            PreviewProblem::Held => Self::Held,
            PreviewProblem::Conflict => Self::Conflict,
            PreviewProblem::Change => Self::Change,
        }
    }
}

#[derive(Args)]
pub struct Report {
    /// The labels to group by. namespace and cluster can be among them
    #[arg(long, value_name = "KEY", value_delimiter = ',', required = true)]
    pub by: Vec<String>,
    /// Add up the hours of a month such as 2027-01, in UTC, by one label
    #[arg(long, requires = "prometheus", conflicts_with_all = ["namespace", "selector", "contexts"])]
    pub month: Option<Month>,
    /// The Prometheus that scrapes the controller. --token and --certificate-authority are then for it
    #[arg(long, value_name = "URL", requires = "month")]
    pub prometheus: Option<String>,
    /// Only the series with this label, where Prometheus has several clusters
    #[arg(long = "match", value_name = "NAME=VALUE", requires = "month")]
    pub matchers: Vec<String>,
    #[arg(short, long, default_value = "table")]
    pub output: ReportFormat,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ReportFormat {
    Table,
    Json,
    Csv,
}

#[derive(Args)]
pub struct Status {
    /// html is one self-contained page
    #[arg(short, long, default_value = "table")]
    pub output: StatusFormat,
    /// What leads to exit code 1. Repeat it for several
    #[arg(long, value_name = "PROBLEM", default_value = "drift,pinned", value_delimiter = ',')]
    pub fail_on: Vec<Problem>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum StatusFormat {
    Table,
    Json,
    Csv,
    Html,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Problem {
    /// An object that sync would change
    Drift,
    /// A Pod that a selector keeps at another value than its source has
    Pinned,
    /// A key that a guard holds
    Held,
    /// A Pod or workload with another value than its source, for whatever reason
    Wrong,
    /// A Pod or workload without its source's value, for whatever reason
    Missing,
    /// A Pod or workload whose source has no value
    Unassigned,
    /// A namespace whose own labels are not allowed, or a Pod or workload that would copy one
    Invalid,
    /// A Pod or workload that an exception leaves alone
    Excepted,
    /// A Pod that no rule for one of the keys serves
    Excluded,
}

#[derive(Args)]
pub struct Diff {
    #[arg(short, long, default_value = "text")]
    pub output: Format,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Explain {
    /// Live objects, such as pod/web-0
    #[arg(value_name = "KIND/NAME", required_unless_present_any = ["files", "key"], conflicts_with = "files")]
    pub objects: Vec<String>,
    /// Files or folders; - is standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE", num_args = 1..)]
    pub files: Vec<PathBuf>,
    /// A file that is only looked up in: the Namespace, or owners
    #[arg(long = "with", value_name = "FILE", requires = "files")]
    pub known: Vec<PathBuf>,
    /// Alone, shows the rules that use this key and all that selects on it. With objects, leaves other keys out
    #[arg(long)]
    pub key: Option<String>,
    #[arg(short, long, default_value = "text")]
    pub output: Format,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
#[command(mut_arg("kubeconfig_cluster", |argument| {
    argument.num_args(0..=1).default_missing_value("").help("Also compare the settings with the cluster's grants and its policies")
}))]
pub struct Check {
    /// Wait until Kubewarden has put the release's policies into force, at most this long. It implies --cluster
    #[arg(long, value_name = "DURATION", num_args = 0..=1, require_equals = true, default_missing_value = "5m", value_parser = common::deadline)]
    pub wait: Option<Duration>,
    /// What leads to exit code 1
    #[arg(long, default_value = "problems", value_parser = ["problems", "warnings"])]
    pub fail_on: String,
    #[command(flatten)]
    pub policy_server: PolicyServer,
    #[arg(short, long, default_value = "text")]
    pub output: Format,
    #[command(flatten)]
    pub common: Common,
}

impl Check {
    /// Here `--cluster` needs no name.
    pub fn asks_the_cluster(&self) -> bool {
        self.common.kubeconfig_cluster.is_some() || self.wait.is_some()
    }
}

#[derive(Args, Clone)]
pub struct PolicyServer {
    /// Where Kubewarden's policy server runs
    #[arg(long, value_name = "NAMESPACE", default_value = "kubewarden")]
    pub policy_server_namespace: String,
    /// Its service account, in place of the one that its PolicyServer names
    #[arg(long, value_name = "NAME")]
    pub policy_server_account: Option<String>,
}

impl PolicyServer {
    pub fn location(&self) -> installation::PolicyServer {
        installation::PolicyServer {
            namespace: self.policy_server_namespace.clone(),
            service_account: self.policy_server_account.clone(),
        }
    }
}

#[derive(Args)]
pub struct Test {
    /// Files of cases, or folders of them
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    /// The settings for cases that name none. Repeat it as you would Helm's -f
    #[arg(long, value_name = "FILE")]
    pub settings: Vec<PathBuf>,
    #[arg(short, long, default_value = "text")]
    pub output: TestFormat,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum TestFormat {
    Text,
    Junit,
}

#[derive(Args)]
pub struct Import {
    /// An .xlsx or .ods workbook, or text with commas, semicolons or tabs; - is standard input
    #[arg(value_name = "FILE")]
    pub file: PathBuf,
    /// The table's name
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    pub name: String,
    /// The sheet to read, if the workbook has several
    #[arg(long, value_name = "NAME")]
    pub sheet: Option<String>,
    /// The column that names each row, where the settings leave that open
    #[arg(long, value_name = "HEADING")]
    pub key: Option<String>,
    /// Give a column another key, or leave it out with an empty one. Repeat it for several
    #[arg(long = "column", value_name = "HEADING=KEY")]
    pub columns: Vec<String>,
    /// Put the table into this file of settings, and keep its comments
    #[arg(long, value_name = "FILE")]
    pub into: Option<PathBuf>,
    /// Further settings, whose rules tell which columns are needed. Repeat it for several
    #[arg(long, value_name = "FILE")]
    pub settings: Vec<PathBuf>,
    /// What separates the cells, where the sheet leaves that open: one character, or tab
    #[arg(long, value_name = "CHARACTER", value_parser = delimiter)]
    pub delimiter: Option<u8>,
    /// The line with the headings, where the sheet leaves that open
    #[arg(long, value_name = "NUMBER")]
    pub header_line: Option<usize>,
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        [only] => Ok(*only),
        _ => Err("expected one character, or tab"),
    }
}

#[derive(Args)]
pub struct Security {
    /// The level to try, in place of the one that each namespace enforces
    #[arg(long, value_parser = ["privileged", "baseline", "restricted"])]
    pub level: Option<String>,
    /// Files or folders, in place of the cluster; - is standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE", num_args = 1..)]
    pub files: Vec<PathBuf>,
    /// A file that only holds Namespaces to look up
    #[arg(long = "with", value_name = "FILE", requires = "files")]
    pub known: Vec<PathBuf>,
    /// yaml prints the files, with the additions in their templates
    #[arg(short, long, default_value = "table", requires_if("yaml", "files"))]
    pub output: SecurityFormat,
    /// What leads to exit code 1. Repeat it for several
    #[arg(long, value_name = "PROBLEM", default_value = "cannotBeFixed", value_delimiter = ',')]
    pub fail_on: Vec<SecurityProblem>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum SecurityFormat {
    Table,
    Json,
    Yaml,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "camelCase")]
pub enum SecurityProblem {
    /// A workload whose Pods are refused even with the module
    CannotBeFixed,
    /// A workload whose Pods are refused without the module
    Dependent,
    /// A workload with a container that is made non-root, and has no runAsUser
    NoUid,
}

#[derive(Args)]
pub struct Label {
    /// A namespace, a workload, a Node or a Service, such as namespace/shop. With -l or --all: namespaces
    #[arg(value_name = "KIND/NAME")]
    pub object: String,
    /// KEY=VALUE sets a label, and KEY- removes it
    #[arg(value_name = "CHANGE", required_unless_present = "rename")]
    pub changes: Vec<String>,
    /// Label every namespace that the policy serves
    #[arg(long, conflicts_with = "selector")]
    pub all: bool,
    /// Only these kinds get it, under a self-service rule
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    pub to: Option<Vec<String>>,
    /// Give a label another key
    #[arg(long, value_name = "OLD=NEW")]
    pub rename: Option<String>,
    /// Keep the old key beside the new
    #[arg(long, requires = "rename")]
    pub keep_old: bool,
    /// Do not ask
    #[arg(short, long)]
    pub yes: bool,
    /// Show the effect, and write nothing. With server, admission and validation see each write
    #[arg(long, value_name = "WHERE", num_args = 0..=1, require_equals = true, default_value = "none", default_missing_value = "client")]
    pub dry_run: DryRun,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Ui {
    /// A loopback address; the port 0 takes a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:0")]
    pub listen: SocketAddr,
    /// Refuse every change
    #[arg(long)]
    pub read_only: bool,
    #[command(flatten)]
    pub policy_server: PolicyServer,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct SyncCommand {
    /// Make the values ours that are right already, so that prune and remove take them off
    #[arg(long)]
    pub adopt: bool,
    #[command(flatten)]
    pub sync: Sync,
}

#[derive(Args)]
pub struct Remove {
    /// The annotation that records our keys, in place of the settings' or label-propagator/managed
    #[arg(long, value_name = "KEY")]
    pub record_annotation: Option<String>,
    /// Undo only this label or annotation, and remove it where it is not ours. Repeat it for several
    #[arg(long = "key", value_name = "KEY")]
    pub keys: Vec<String>,
    /// Let --key remove what is not ours, without asking
    #[arg(short, long)]
    pub yes: bool,
    #[command(flatten)]
    pub sync: Sync,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum DryRun {
    #[value(alias = "false")]
    None,
    #[value(alias = "true")]
    Client,
    Server,
}

impl DryRun {
    pub fn is_on(self) -> bool {
        self != Self::None
    }
}

#[derive(Args)]
pub struct Sync {
    /// Show what would change, and write nothing. With server, admission and validation see each write
    #[arg(long, value_name = "WHERE", num_args = 0..=1, require_equals = true, default_value = "none", default_missing_value = "client")]
    pub dry_run: DryRun,
    /// Also update Pod templates. This replaces Pods
    #[arg(long)]
    pub templates: bool,
    /// Roll a workload without first asking the API server whether it would admit the new Pods
    #[arg(long, requires = "templates")]
    pub skip_pod_check: bool,
    /// The most workloads to roll in each cluster; the rest stay pending
    #[arg(long, value_name = "COUNT", default_value_t = 10, requires = "templates")]
    pub max_rollouts: usize,
    /// Remove no key if more objects than this would lose one, in each cluster. Without it, a key stays that most namespaces would lose
    #[arg(long, value_name = "COUNT")]
    pub max_removals: Option<usize>,
    /// Change a key even if that takes a Pod out of a Service, NetworkPolicy or PodDisruptionBudget
    #[arg(long)]
    pub force: bool,
    /// Write even though the policy has mode: monitor
    #[arg(long)]
    pub ignore_mode: bool,
    /// Print each object's changes and held keys, as a dry run does
    #[arg(long)]
    pub diff: bool,
    /// json prints the counts and the failures
    #[arg(short, long, default_value = "text")]
    pub output: Format,
    #[command(flatten)]
    pub common: Common,
}

impl Sync {
    pub fn prints_diffs(&self) -> bool {
        self.output == Format::Text && (self.diff || self.dry_run.is_on())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(Args)]
pub struct Controller {
    /// Where /healthz, /readyz and /metrics are served
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    pub listen: SocketAddr,
    /// The Lease by which replicas choose the one that writes
    #[arg(long, value_name = "NAME", default_value = "label-propagator")]
    pub lease: String,
    /// The Lease's namespace, in place of the context's or the Pod's
    #[arg(long, value_name = "NAMESPACE")]
    pub lease_namespace: Option<String>,
    /// How long the others wait for a leader that has gone silent
    #[arg(long, value_name = "SECONDS", default_value_t = 15, value_parser = value_parser!(u16).range(3..))]
    pub lease_seconds: u16,
    /// Remove no key while more objects than this would lose one. Without it, a key stays that most namespaces would lose
    #[arg(long, value_name = "COUNT")]
    pub max_removals: Option<usize>,
    /// Export what each value of these labels requests, as metrics. It takes list and watch on claims
    #[arg(long, value_name = "KEY", value_delimiter = ',')]
    pub allocate_by: Vec<String>,
    /// Keep an openreports.io Report of this name in each namespace, with its holds and failures
    #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = "label-propagator")]
    pub reports: Option<String>,
    #[command(flatten)]
    pub common: Common,
}
