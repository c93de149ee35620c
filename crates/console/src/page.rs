//! The front end as one page that loads nothing. Its modules are joined here, so that building needs
//! no JavaScript tools; in turn, no two of them may declare the same name.

use propagator_operations::report::Report;
use serde_json::{Value, json};

use super::guard::secret;
use super::view::{
    Link, {self},
};

/// A static page holds so many groups of objects, the worst first.
const MOST_GROUPS: usize = 2_000;

macro_rules! files {
    ($($name:literal),*) => { [$(include_str!(concat!("../web/", $name))),*] };
}

/// Each after those whose constants it needs at the start.
const MODULES: [&str; 16] = files![
    "dom.js",
    "words.js",
    "router.js",
    "data.js",
    "widgets.js",
    "charts.js",
    "filters.js",
    "list.js",
    "overview.js",
    "rules.js",
    "review.js",
    "rule.js",
    "form.js",
    "editor.js",
    "object.js",
    "main.js"
];

pub struct Page {
    pub html: String,
    pub content_security_policy: String,
}

/// `data` is null for the live console.
pub fn page(data: &Value) -> anyhow::Result<Page> {
    let (nonce, [shell, style]) = (secret()?, files!["index.html", "style.css"]);
    let connect = if data.is_null() { "'self'" } else { "'none'" };
    let policy = format!(
        "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; connect-src {connect}; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    );
    let statements = MODULES.iter().flat_map(|module| module.split_inclusive(";\n"));
    let script = String::from_iter(statements.map(|it| match it.find("import {") {
        Some(at) if it.ends_with(".js\";\n") => &it[..at],
        _ => it,
    }));
    let html = shell
        .replace("/*POLICY*/", &policy)
        .replace("/*NONCE*/", &nonce)
        .replace("/*STYLE*/", style)
        .replace("/*SCRIPT*/", &script.replace("\nexport ", "\n"));
    // Last, and without any `<`: nothing in it can be taken for a placeholder or for markup.
    Ok(Page {
        html: html.replacen("/*DATA*/", &data.to_string().replace('<', "\\u003c"), 1),
        content_security_policy: policy + "; frame-ancestors 'none'",
    })
}

pub fn static_page(report: Report) -> anyhow::Result<String> {
    let clusters = Vec::from_iter(report.clusters.iter().map(|it| {
        view::cluster(&it.context, &it.error.clone().map_or(Link::Live, Link::Down), Some(it))
    }));
    let all = view::worst_first(report.clusters.iter(), |group| {
        group.differs() || group.details.state == propagator_operations::State::Unaffected
    });
    let groups = Value::from_iter(
        all.iter().take(MOST_GROUPS).map(|(context, group)| view::group(context, group)),
    );
    let left_out: usize = all.iter().skip(MOST_GROUPS).map(|(_, group)| group.names.len()).sum();
    let overview = json!({"generatedAt": report.generated_at, "readOnly": true, "version": 0, "clusters": clusters});
    Ok(page(&json!({"overview": overview, "groups": groups, "leftOut": left_out}))?.html)
}
