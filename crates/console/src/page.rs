//! The front end as one page that loads nothing. An import map holds its modules, so that building
//! needs no JavaScript tools.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use propagator_admission::text::printable_json;
use serde_json::{Value, json};

use crate::replies::Embedded;
use crate::secret::secret;

const SHELL: &str = include_str!("../web/index.html");
const STYLE: &str = include_str!("../web/style.css");

macro_rules! modules {
    ($($name:ident)*) => {
        [$((stringify!($name), include_str!(concat!("../web/", stringify!($name), ".js")))),*]
    };
}

/// Each module's name and text. The others import it as `console/NAME`.
const MODULES: &[(&str, &str)] = &modules! {
    allocation charts conditions data dom editor effect filters form frame list main namespaces
    object overview query review router rule rules security source storage widgets words
};

pub struct Page {
    pub html: String,
    pub content_security_policy: String,
}

/// Returns the page that asks its server for the data.
pub fn live_page() -> anyhow::Result<Page> {
    assemble(None)
}

/// Returns the page with its data inside, if there is any.
pub fn assemble(embedded: Option<&Embedded>) -> anyhow::Result<Page> {
    let nonce = secret()?;
    let connect = if embedded.is_some() { "'none'" } else { "'self'" };
    let policy = format!(
        "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; \
         connect-src {connect}; img-src data:; base-uri 'none'; form-action 'none'; \
         require-trusted-types-for 'script'"
    );
    // The data goes in last and has no `<`, so nothing in it is taken for a placeholder or for markup.
    let data = printable_json(&serde_json::to_string(&embedded)?).replace('<', "\\u003c");
    let html = SHELL
        .replace("/*POLICY*/", &policy)
        .replace("/*NONCE*/", &nonce)
        .replace("/*STYLE*/", STYLE)
        .replace("/*IMPORT_MAP*/", &import_map())
        .replacen("/*DATA*/", &data, 1);
    // Browsers take `frame-ancestors` only from a header, not from the page's own copy of the policy.
    Ok(Page { html, content_security_policy: policy + "; frame-ancestors 'none'" })
}

fn import_map() -> String {
    let entry = |(name, text): &(&str, &str)| {
        let address = format!("data:text/javascript;base64,{}", BASE64_STANDARD.encode(text));
        (format!("console/{name}"), address)
    };
    let imports: Value = MODULES.iter().map(entry).collect();
    json!({"imports": imports}).to_string()
}
