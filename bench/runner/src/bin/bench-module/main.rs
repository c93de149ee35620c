//! `make bench`: the policy against the baseline and the floor, as Markdown.

mod guest;
mod requests;
mod tables;
mod wide;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, ensure};
use guest::{Exchange, Guest};
use requests::Request;
use serde_json::Value;

/// Each request is sampled for this long, and at least [`FEWEST_SAMPLES`] times.
const SAMPLING_TIME: Duration = Duration::from_secs(3);
const FEWEST_SAMPLES: usize = 200;
/// Few, so that the benchmark ends even for a module that takes seconds for each.
const WIDE_SAMPLES: usize = 9;

#[derive(Default)]
struct Samples {
    /// Microseconds.
    in_guest: Vec<f64>,
    with_instantiation: Vec<f64>,
    memory: usize,
}

impl Samples {
    fn add(&mut self, guest: &Guest, exchange: &Arc<Exchange>) -> wasmtime::Result<()> {
        let start = Instant::now();
        let mut instance = guest.instantiate(exchange)?;
        self.in_guest.push(instance.validate()?.as_secs_f64() * 1e6);
        self.with_instantiation.push(start.elapsed().as_secs_f64() * 1e6);
        self.memory = instance.memory_bytes();
        Ok(())
    }

    fn median(&self) -> f64 {
        percentile(&self.in_guest, 50)
    }
}

fn percentile(samples: &[f64], percent: usize) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() * percent / 100]
}

struct Measured {
    payload: usize,
    ours: Samples,
    baseline: Samples,
    floor: Samples,
}

impl Measured {
    fn speedup(&self) -> f64 {
        self.baseline.median() / self.ours.median()
    }
}

/// The three take turns, so that whatever else the machine does falls on all alike.
fn measure([ours, baseline, floor]: &[Guest; 3], request: &Request) -> wasmtime::Result<Measured> {
    let mut samples: [Samples; 3] = Default::default();
    let start = Instant::now();
    while start.elapsed() < SAMPLING_TIME || samples[0].in_guest.len() < FEWEST_SAMPLES {
        samples[0].add(ours, &request.ours)?;
        samples[1].add(baseline, &request.baseline)?;
        samples[2].add(floor, &request.ours)?;
    }
    let [ours, baseline, floor] = samples;
    Ok(Measured { payload: request.ours.payload.len(), ours, baseline, floor })
}

/// A comparison counts only if both did the same job.
fn check([ours, baseline, _]: &[Guest; 3], request: &Request) -> anyhow::Result<()> {
    let response = |guest: &Guest, exchange| {
        let bytes = guest
            .instantiate(exchange)
            .and_then(|mut instance| instance.response())
            .map_err(|error| anyhow!("{error}"))?;
        anyhow::Ok(serde_json::from_slice::<Value>(&bytes)?)
    };
    let (plain, expected) =
        (response(ours, &request.baseline)?, response(baseline, &request.baseline)?);
    ensure!(
        testhost::review::without_records(&plain["mutated_object"])
            == testhost::review::without_records(&expected["mutated_object"]),
        "{}: the two modules disagree",
        request.name
    );
    let own = response(ours, &request.ours)?;
    ensure!(
        own["accepted"] == true
            && own["mutated_object"].is_null() == plain["mutated_object"].is_null(),
        "{}: {own}",
        request.name
    );
    Ok(())
}

/// Guest memory after the first 100 requests and after 10,000.
fn reused_memory(guest: &Guest, request: &Request) -> wasmtime::Result<[usize; 2]> {
    let mut instance = guest.instantiate(&request.ours)?;
    let mut after = |requests| {
        (0..requests)
            .try_for_each(|_| instance.validate().map(drop))
            .map(|()| instance.memory_bytes())
    };
    Ok([after(100)?, after(9_900)?])
}

fn plain(error: wasmtime::Error) -> anyhow::Error {
    anyhow!("{error:?}")
}

fn main() -> anyhow::Result<()> {
    let paths: [String; 5] = Vec::from_iter(std::env::args().skip(1))
        .try_into()
        .ok()
        .context("usage: bench-module POLICY BASELINE FLOOR SECURITY ITS_BASELINE")?;
    let load = |at: usize| Guest::load(paths[at].as_ref()).map_err(plain);
    let guests = [load(0)?, load(1)?, load(2)?];
    let requests = requests::all()?;
    // For `perf record`: the policy alone, on the request of this name.
    if let Ok(name) = std::env::var("BENCH_PROFILE") {
        let request =
            requests.iter().find(|request| request.name == name).context("no such request")?;
        let (mut samples, start) = (Samples::default(), Instant::now());
        while start.elapsed() < SAMPLING_TIME {
            samples.add(&guests[0], &request.ours).map_err(plain)?;
        }
        println!("{name}: {:.0} µs", samples.median());
        return Ok(());
    }

    let results = table(&guests, &requests)?;
    report_targets(&guests, &results, reused_memory(&guests[0], &requests[5]).map_err(plain)?);

    report_wide_requests(&guests[0]).map_err(plain)?;
    tables::report(&guests[0])?;

    println!("\nThe Pod security module:\n");
    let guests = [load(3)?, load(4)?, load(2)?];
    let least =
        table(&guests, &requests::pods()?)?.iter().map(Measured::speedup).fold(f64::MAX, f64::min);
    let [size, baseline_size, _] = guests.each_ref().map(|guest| guest.size.div_ceil(1024));
    print_targets(&[
        ("Every request 3 times faster", format!("{least:.1}, at worst"), least >= 3.0),
        ("Size: under 300 KiB", format!("{size} (baseline {baseline_size})"), size < 300),
    ]);
    Ok(())
}

fn table(guests: &[Guest; 3], requests: &[Request]) -> anyhow::Result<Vec<Measured>> {
    println!(
        "| Request | KiB | Median, µs | p99 | With instantiation | Memory, KiB | Times faster |\n|---|--:|--:|--:|--:|--:|--:|"
    );
    let mut results = Vec::new();
    for request in requests {
        check(guests, request)?;
        let measured = measure(guests, request).map_err(plain)?;
        let row = |figure: fn(&Samples) -> f64| {
            [&measured.ours, &measured.baseline, &measured.floor]
                .map(|samples| format!("{:.0}", figure(samples)))
                .join(" / ")
        };
        println!(
            "| {} | {:.1} | {} | {} | {} | {} | {:.1} |",
            request.name,
            measured.payload as f64 / 1024.0,
            row(Samples::median),
            row(|samples| percentile(&samples.in_guest, 99)),
            row(|samples| percentile(&samples.with_instantiation, 50)),
            row(|samples| samples.memory as f64 / 1024.0),
            measured.speedup(),
        );
        results.push(measured);
    }
    println!();
    Ok(results)
}

fn report_wide_requests(guest: &Guest) -> wasmtime::Result<()> {
    let milliseconds = |exchange: &Arc<Exchange>| -> wasmtime::Result<f64> {
        let mut samples = Samples::default();
        for _ in 0..WIDE_SAMPLES {
            samples.add(guest, exchange)?;
        }
        Ok(samples.median() / 1e3)
    };
    println!("\n| Request | 600 labels, ms | 6,000 labels, ms | Ratio |\n|---|--:|--:|--:|");
    let sizes = wide::requests(600).into_iter().zip(wide::requests(6_000));
    for (name, (narrow, wide)) in wide::NAMES.into_iter().zip(sizes) {
        let narrow = milliseconds(&narrow)?;
        let wide = milliseconds(&wide)?;
        println!("| {name} | {narrow:.1} | {wide:.1} | {:.1} |", wide / narrow);
    }
    Ok(())
}

fn print_targets(targets: &[(&str, String, bool)]) {
    println!("| Target | Measured | |\n|---|---|---|");
    for (target, measured, is_met) in targets {
        println!("| {target} | {measured} | {} |", if *is_met { "met" } else { "**missed**" });
    }
}

fn report_targets(guests: &[Guest; 3], results: &[Measured], [early, late]: [usize; 2]) {
    let speedups = || results[..4].iter().map(Measured::speedup);
    let (mean, least) =
        (speedups().product::<f64>().powf(0.25), speedups().fold(f64::MAX, f64::min));
    let [size, baseline_size, floor_size] =
        guests.each_ref().map(|guest| guest.size.div_ceil(1024));
    let beyond_floor = |measured: &Measured| {
        measured.ours.memory.saturating_sub(measured.floor.memory) as f64 / measured.payload as f64
    };
    let memory = results[..6].iter().map(beyond_floor).fold(0.0, f64::max);
    let [payload, rules] = [(3, 6), (7, 5)]
        .map(|(more, less)| results[more].ours.median() / results[less].ours.median());
    print_targets(&[
        ("First four requests, geometric mean: 5 times faster", format!("{mean:.1}"), mean >= 5.0),
        ("The same, as an aim: 10 times", format!("{mean:.1}"), mean >= 10.0),
        ("None of the four under 3 times", format!("{least:.1}"), least >= 3.0),
        (
            "20 rules: no slower than the baseline's two keys",
            format!("{:.1} times faster", results[5].speedup()),
            results[5].speedup() >= 1.0,
        ),
        (
            "200 rules: the same",
            format!("{:.1} times faster", results[7].speedup()),
            results[7].speedup() >= 1.0,
        ),
        (
            "Size: at most 512 KiB",
            format!("{size} (baseline {baseline_size}, floor {floor_size})"),
            size <= 512,
        ),
        (
            "Memory beyond the floor's: at most 3 payloads",
            format!("{memory:.1}, at worst"),
            memory <= 3.0,
        ),
        (
            "Ten times the payload: at most 12 times the time",
            format!("{payload:.1}"),
            payload <= 12.0,
        ),
        ("Ten times the rules: at most 12 times the time", format!("{rules:.1}"), rules <= 12.0),
        (
            "10,000 requests in one instance: flat memory",
            format!("{} KiB after 100, {} after all", early >> 10, late >> 10),
            early == late,
        ),
    ]);
}
