//! `report --month`, against a real Prometheus that has April 2026. That month has 720 hours.

use std::fmt::Write;
use std::ops::Range;

use serde_json::{Value, json};
use system_tests::program::{Ran, command, run};
use system_tests::prometheus::Prometheus;
use system_tests::yaml;
use testhost::cluster::free_port;

const APRIL: u64 = 1_775_001_600;
const HOUR: u64 = 60;
const DAY: u64 = 24 * HOUR;
const GIB: u64 = 1 << 30;
/// Nothing was scraped for these ten hours.
const GAP: Range<u64> = 9 * DAY..9 * DAY + 10 * HOUR;
/// The second replica takes over here, and the first seems to lead for five minutes more.
const HANDOVER: u64 = 15 * DAY;

/// Writes one series. `value` gets the minute of April. A sample is taken just before it, and holds for five.
fn scrape(samples: &mut String, series: &str, minutes: Range<u64>, value: impl Fn(u64) -> u64) {
    for minute in minutes.step_by(5).filter(|minute| !GAP.contains(minute)) {
        writeln!(
            samples,
            "label_propagator_{series} {} {}",
            value(minute),
            APRIL + 60 * minute - 20
        )
        .unwrap();
    }
}

/// Both replicas export all figures, from April's start to a day past its end.
fn april(job: &str) -> String {
    let mut samples = String::new();
    for (instance, minutes) in [("first", 0..HANDOVER + 5), ("second", 0..31 * DAY)] {
        let target = format!(r#"job="{job}",instance="{instance}""#);
        let leads = |minute| (instance == "first" || minute >= HANDOVER).into();
        scrape(&mut samples, &format!("leader{{{target}}}"), minutes.clone(), leads);
        let mut add = |metric: &str, row: &str, value: fn(u64) -> u64| {
            let series = format!(r#"allocation_{metric}{{{target},key="cost-center",{row}}}"#);
            scrape(&mut samples, &series, minutes.clone(), value);
        };
        let retail = r#"value="retail",state="allocated""#;
        add("cpu_cores", retail, |_| 2);
        add("memory_bytes", retail, |_| 4 * GIB);
        add("load_balancers", retail, |_| 1);
        // A job that runs for the last hour of each day, and that no snapshot at noon would see.
        let research = r#"value="research",state="allocated""#;
        add("cpu_cores", research, |minute| if minute % DAY >= 23 * HOUR { 16 } else { 0 });
        add("extended", &format!(r#"{research},resource="example.com/gpu""#), |minute| {
            (minute % DAY >= 23 * HOUR).into()
        });
        add("storage_bytes", r#"state="unallocated""#, |_| 10 * GIB);
        add("cpu_cores", r#"value="research",state="waiting""#, |_| 96);
    }
    samples
}

fn report(address: &str, arguments: &str) -> Ran {
    run(&mut command(&format!("kubectl-propagate report --prometheus {address} {arguments}")), "")
}

/// Returns each row's value, and its figures to the nearest hour.
fn rows_of(report: &Value) -> Value {
    let row = |row: &Value| {
        let fields = ["coreHours", "memoryGibHours", "storageGibHours", "loadBalancerHours"];
        let hours = fields
            .iter()
            .map(|field| &row[field])
            .chain([&row["extendedHours"]["example.com/gpu"]]);
        let hours = hours.map(|hours| json!(hours.as_f64().unwrap_or_default().round() as u64));
        Value::from_iter([row["value"].clone()].into_iter().chain(hours))
    };
    report["rows"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn a_month_with_a_gap_and_a_change_of_leader_adds_up() {
    let prometheus = Prometheus::start(&april("labels"));
    let ask = |arguments: &str| report(&prometheus.address, arguments);
    let month = ask("--month 2026-04 --by cost-center -o json").exits(0).json();
    assert_eq!([&month["hours"], &month["unknownHours"]], [720.0, 10.0]);
    let expected =
        "[[retail, 1420, 2840, 0, 710, 0], [research, 480, 0, 0, 0, 30], [null, 0, 0, 7100, 0, 0]]";
    assert_eq!(rows_of(&month), yaml(expected));

    ask("--month 2026-04 --by cost-center")
        .says("Not allocated in 2026-04: 0% of CPU, 0% of memory, 100% of storage")
        .says("Nothing is known of 10.00 of the 720 hours");
    ask("--month 2026-04 --by cost-center -o csv")
        .says("\nresearch,allocated,480.000,0.000,0.000,0.000,0.000,25.2632,0.0000,0.0000,2026-04,720.000,10.000,30.000\n");
    for (arguments, cause) in [
        ("--month 2026-03 --by cost-center", "no figures by cost-center for 2026-03"),
        ("--month 2026-04 --by team", "no figures by team"),
        (r#"--month 2026-04 --by cost-center --match job=a"}or{"#, "no figures"),
        ("--month 2026-04 --by cost-center,team", "one label"),
        ("--month 2999-01 --by cost-center", "has not begun"),
        ("--month 2026-13 --by cost-center", "like 2027-01"),
    ] {
        assert_eq!(ask(&format!("{arguments} -o csv")).exits(2).says(cause).stdout, "");
    }
}

#[test]
fn the_rules_sums_are_taken_where_the_samples_have_expired() {
    let mut samples = String::new();
    for minute in 40 * DAY..40 * DAY + HOUR {
        let labels = r#"job="labels",key="cost-center",month="202604""#;
        let row = r#"value="retail",state="allocated""#;
        let time = APRIL + 60 * minute + 17;
        writeln!(samples, "label_propagator:observed_hours:month{{{labels}}} 718.5 {time}")
            .unwrap();
        writeln!(samples, "label_propagator:core_hours:month{{{labels},{row}}} 1437 {time}")
            .unwrap();
        writeln!(samples, "label_propagator:storage_gib_hours:month{{{labels},{row}}} 50 {time}")
            .unwrap();
    }
    let is_recent = |line: &&str| {
        line.rsplit(' ').next().unwrap().parse::<u64>().unwrap() > APRIL + 60 * 28 * DAY
    };
    samples.extend(april("labels").lines().filter(is_recent).map(|line| format!("{line}\n")));
    let prometheus = Prometheus::start(&samples);
    let month =
        report(&prometheus.address, "--month 2026-04 --by cost-center -o json").exits(0).json();
    assert_eq!(month["unknownHours"], 1.5);
    assert_eq!(rows_of(&month), yaml("[[retail, 1437, 0, 50, 0, 0]]"));
}

#[test]
fn two_clusters_are_never_taken_for_one() {
    let prometheus = Prometheus::start(&(april("east") + &april("west")));
    report(&prometheus.address, "--month 2026-04 --by cost-center")
        .exits(2)
        .says("several controllers");
    let month =
        report(&prometheus.address, "--month 2026-04 --by cost-center --match job=east -o json")
            .exits(0)
            .json();
    assert_eq!(rows_of(&month)[0][1], 1420);
}

#[test]
fn a_prometheus_that_does_not_answer_is_an_error() {
    let address = format!("http://127.0.0.1:{}", free_port().unwrap());
    let ran = report(&address, "--month 2026-04 --by cost-center -o csv")
        .exits(2)
        .says("cannot ask the Prometheus");
    assert_eq!(ran.stdout, "");
}
