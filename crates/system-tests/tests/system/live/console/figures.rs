//! The figures on the screen are those that kubectl counts, live and in the static page.

use serde_json::{Value, json};
use system_tests::browser::Browser;
use system_tests::playground::Playground;

const WORKLOADS: &str = "deployments,statefulsets";

const SELECTORS: [&str; 7] = [
    "cost-center=retail",
    "!cost-center",
    "cost-center,team!=checkout",
    "app in (cart, ledger)",
    "team notin (checkout,payments),app",
    " env == prod ",
    "constructor",
];

/// Has what the playground lacks: an exception that ends soon, and Pods that count apart.
fn settled_playground() -> Playground {
    let playground = Playground::start();
    let in_three_days = playground.run("date -u -d +3days +%F", "").exits(0).stdout;
    let exception = json!({"namespace": "sandbox", "keys": ["team"], "reason": "a trial", "until": in_three_days.trim()});
    let patch = json!([{"op": "add", "path": "/spec/settings/exceptions/-", "value": exception}]);
    let line = "kubectl patch clusteradmissionpolicy labels --type json --patch-file /dev/stdin";
    playground.run(line, &patch.to_string()).exits(0);
    playground.kubectl("-n shop run root --image=a --privileged");
    playground.has(24, "pods -A -l cost-center");
    let sync = "kubectl-propagate sync --policy labels -A --selector app!=reports";
    playground.run(sync, "");
    playground
}

fn kubectls_count(playground: &Playground, kinds: &str, selector: &str) -> usize {
    let mut kubectl = system_tests::program::command(&format!("kubectl get {kinds} -A -o name"));
    kubectl.args(["-l", selector]).env("KUBECONFIG", &playground.kubeconfig);
    system_tests::program::run(&mut kubectl, "").exits(0).stdout.lines().count()
}

/// The playground spells each request in cores or in thousandths.
fn cores_of(playground: &Playground, selector: &str) -> f64 {
    let pods = playground.run(&format!("kubectl get pods -A -o json -l {selector}"), "").json();
    let mut millis = 0;
    for pod in pods["items"].as_array().unwrap() {
        let cpu =
            pod["spec"]["containers"][0]["resources"]["requests"]["cpu"].as_str().unwrap_or("0");
        millis += match cpu.strip_suffix('m') {
            Some(thousandths) => thousandths.parse::<u32>().unwrap(),
            None => 1000 * cpu.parse::<u32>().unwrap(),
        };
    }
    f64::from(millis) / 1000.0
}

fn counts_as_kubectl_does(browser: &Browser, playground: &Playground) {
    let pods = |selector| kubectls_count(playground, "pods", selector);
    let bars = "[data-key=cost-center] .bars a";
    browser.shows(bars, &format!("retail{}", pods("cost-center=retail")));
    browser.shows(bars, &format!("None{}", pods("!cost-center")));
    browser.shows("[data-key=team] .bars a", &format!("billing{}", pods("team=billing")));

    browser.visit("#/objects?kind=Pod&search=retail");
    browser.counts(pods("cost-center=retail"));
    browser.visit("#/objects?kind=Pod&state=unassigned&key=cost-center");
    browser.counts(kubectls_count(playground, "pods", "app=prototype"));
    for selector in SELECTORS {
        browser.visit("#/objects?kind=Pod");
        browser.counts(playground.count("pods -A"));
        browser.type_into("[name=selector]", selector);
        browser.counts(pods(selector));
    }
    browser.retype("[name=selector]", "app is cart");
    browser.shows("#objects .error", "is not part of a label selector");

    browser.visit("#/allocation?by=cost-center");
    let report =
        playground.run("kubectl-propagate report --policy labels -A --by cost-center", "").stdout;
    browser.lists("#headline", &[report.lines().next().unwrap()]);
    let in_finance = format!(
        "financeallocated{}{} core",
        pods("cost-center=finance"),
        cores_of(playground, "cost-center=finance")
    );
    browser.shows("#allocation tr", &in_finance);
    browser.visit("#/allocation?by=app");
    browser.shows("#allocation tr", &format!("cartallocated{}", pods("app=cart")));
    browser.visit("#/objects?subject=workload&selector=cost-center=finance");
    browser.counts(kubectls_count(playground, WORKLOADS, "cost-center=finance"));
}

fn downloads_the_allocation(browser: &Browser, playground: &Playground) {
    let folder = tempfile::tempdir().unwrap();
    browser.send(
        "Browser.setDownloadBehavior",
        &json!({"behavior": "allow", "downloadPath": folder.path()}),
    );
    browser.visit("#/allocation?by=cost-center");
    browser.press("Download CSV");
    let file = folder.path().join("allocation-by-cost-center.csv");
    let csv = system_tests::eventually("the download", || std::fs::read_to_string(&file).ok());
    let pods = kubectls_count(playground, "pods", "cost-center=finance");
    let millis = cores_of(playground, "cost-center=finance") * 1000.0;
    assert!(csv.contains(&format!("\nfinance,allocated,{pods},{millis},")), "{csv}");
}

fn answers_the_first_questions(browser: &Browser, name: &str) {
    browser.visit("#/");
    browser.shows("main .warning", "Ending within 14 days: 1 exception");
    browser.look(&format!("{name}-overview"));
    browser.press("Namespaces");
    browser.shows("#namespaces tbody tr:first-child td:first-child", "sandbox");
    browser.shows("#breaches", "old-shop");
    browser.shows("#exceptions li:first-child", "ends in 3 days");
    browser.look(&format!("{name}-namespaces"));
    browser.press("Allocation");
    browser.shows("#headline", "Not allocated: ");
    browser.look(&format!("{name}-allocation"));
    browser.press("Security");
    browser.shows("#security [data-key='admin/shop']", "shopno");
    browser.shows("#security [data-key='admin/payments']", "yes, with the module");
    browser.look(&format!("{name}-security"));
}

fn every_figure_lists_what_it_counts(browser: &Browser) {
    for (screen, at_least) in [
        ("#/", 50),
        ("#/namespaces", 20),
        ("#/allocation?by=team", 5),
        ("#/allocation?by=app", 5),
        ("#/allocation?by=namespace", 4),
        ("#/rules", 15),
        ("#/rule?name=team", 8),
        ("#/rule?name=owner", 8),
        ("#/security", 12),
    ] {
        let followed = browser.follow_every_figure(screen);
        assert!(followed >= at_least, "{screen} has only {followed} figures");
    }
    assert_eq!(browser.errors(), [Value::Null; 0]);
}

#[test]
fn the_console_and_the_static_page_count_as_kubectl_does_and_each_figure_leads_to_its_objects() {
    let playground = settled_playground();
    let page = playground.run("kubectl-propagate status --policy labels -A -o html", "").stdout;
    let file = tempfile::Builder::new().suffix(".html").tempfile().unwrap();
    std::fs::write(&file, page).unwrap();

    let static_page = format!("file://{}", file.path().display());
    for (name, address) in [("live", &playground.address), ("saved", &static_page)] {
        let browser = Browser::open(address);
        counts_as_kubectl_does(&browser, &playground);
        downloads_the_allocation(&browser, &playground);
        answers_the_first_questions(&browser, name);
        every_figure_lists_what_it_counts(&browser);
    }
}
