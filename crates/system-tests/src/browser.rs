//! Headless Chromium, through its WebDriver.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use testhost::cluster::{Process, ScratchDir, free_port};

use crate::until;

pub const CONTROL_S: &str = "\u{e009}s";
pub const ENTER: &str = "\u{e007}";

pub struct Browser {
    session: String,
    _driver: Process,
    _folder: ScratchDir,
}

/// Fails with the driver's message.
fn try_post(url: &str, body: &Value) -> Result<Value, String> {
    let request = ureq::post(url).config().http_status_as_error(false).proxy(None).build();
    let reply = request.send(body.to_string()).unwrap().body_mut().read_to_string().unwrap();
    let value = serde_json::from_str::<Value>(&reply).unwrap()["value"].take();
    if value["error"].is_null() { Ok(value) } else { Err(format!("{url}: {}", value["message"])) }
}

fn post(url: &str, body: &Value) -> Value {
    try_post(url, body).unwrap()
}

/// The body of a successful GET on this machine.
pub fn get(url: &str) -> Option<String> {
    ureq::get(url).config().proxy(None).build().call().ok()?.body_mut().read_to_string().ok()
}

impl Browser {
    pub fn open(address: &str) -> Self {
        let (folder, port) = (ScratchDir::new().unwrap(), free_port().unwrap());
        let driver =
            Process::start("chromedriver", &[format!("--port={port}")], folder.path().join("log"))
                .unwrap();
        let url = format!("http://127.0.0.1:{port}");
        until("chromedriver", || get(&format!("{url}/status")).is_some());

        let quiet = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync disable-ipc-flooding-protection window-size=1300,950";
        let mut flags: Vec<_> = quiet.split(' ').map(|flag| format!("--{flag}")).collect();
        flags.push(format!("--user-data-dir={}", folder.path().join("profile").display()));
        // Chromium refuses to start its sandbox as root.
        if folder.path().metadata().unwrap().uid() == 0 {
            flags.push("--no-sandbox".into());
        }
        let session = post(
            &format!("{url}/session"),
            &json!({"capabilities": {"alwaysMatch": {"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "SEVERE"}}}}),
        );
        let session = format!("{url}/session/{}", session["sessionId"].as_str().unwrap());
        post(&format!("{session}/url"), &json!({"url": address}));
        Self { session, _driver: driver, _folder: folder }
    }

    /// Waits until the element is there, and takes the action.
    #[track_caller]
    fn act(&self, using: &str, target: &str, action: &str, body: &Value) {
        self.wait(target, || {
            let found = try_post(
                &format!("{}/element", self.session),
                &json!({"using": using, "value": target}),
            )?;
            let id =
                found.as_object().unwrap().values().next().unwrap().as_str().unwrap().to_owned();
            try_post(&format!("{}/element/{id}/{action}", self.session), body).map(drop)
        });
    }

    #[track_caller]
    fn wait(&self, what: &str, mut attempt: impl FnMut() -> Result<(), String>) {
        let mut last = Ok(());
        let waited = testhost::cluster::wait_for(what, || {
            last = attempt();
            last.clone().ok()
        });
        assert!(
            waited.is_ok(),
            "{what}: {last:?}\n{:?}\n{:?}",
            self.texts("main, dialog, #problems"),
            self.errors()
        );
    }

    #[track_caller]
    pub fn click(&self, css: &str) {
        self.act("css selector", css, "click", &json!({}));
    }

    /// The last link or enabled button with this text, which is that of the top-most dialog.
    #[track_caller]
    pub fn press(&self, text: &str) {
        self.act(
            "xpath",
            &format!("(//a[.='{text}'] | //button[.='{text}' and not(@disabled)])[last()]"),
            "click",
            &json!({}),
        );
    }

    #[track_caller]
    pub fn type_into(&self, css: &str, text: &str) {
        self.act("css selector", css, "value", &json!({"text": text}));
    }

    #[track_caller]
    pub fn retype(&self, css: &str, text: &str) {
        self.act("css selector", css, "clear", &json!({}));
        self.type_into(css, text);
    }

    /// Types a new value for a label of the object that is shown, and saves nothing.
    #[track_caller]
    pub fn edit_label(&self, key: &str, value: &str) {
        self.click(&format!("[data-label={key}] button"));
        self.retype("[name=value]", value);
    }

    pub fn back(&self) {
        post(&format!("{}/back", self.session), &json!({}));
    }

    pub fn reload(&self) {
        post(&format!("{}/refresh", self.session), &json!({}));
    }

    /// Opens another page in the same browser.
    pub fn load(&self, address: &str) {
        post(&format!("{}/url", self.session), &json!({"url": address}));
    }

    /// Sends a command of the DevTools protocol.
    pub fn send(&self, command: &str, parameters: &Value) -> Value {
        let url = format!("{}/goog/cdp/execute", self.session);
        post(&url, &json!({"cmd": command, "params": parameters}))
    }

    /// Waits until a JavaScript expression has this value.
    #[track_caller]
    pub fn finds(&self, expression: &str, wanted: &Value) {
        self.wait(expression, || match self.run(&format!("return {expression}"), "") {
            found if found == *wanted => Ok(()),
            found => Err(format!("it is {found}, and should be {wanted}")),
        });
    }

    /// Waits until the list on the screen says that it has so many entries.
    #[track_caller]
    pub fn counts(&self, count: usize) {
        let summary = "document.querySelector('.pager [role=status]')?.textContent";
        let with_address = format!("[location.hash, parseInt({summary}?.replaceAll(',', ''))]");
        self.finds(&with_address, &json!([self.run("return location.hash", ""), count]));
    }

    /// Follows each figure of a screen to its list, checks that the two agree, and returns how many there were.
    #[track_caller]
    pub fn follow_every_figure(&self, screen: &str) -> usize {
        self.run("document.querySelector('main').replaceChildren()", "");
        self.visit("#/object");
        self.visit(screen);
        self.finds(
            "!document.querySelector('.loading') && !!document.querySelector('a[data-count]')",
            &json!(true),
        );
        let script = "return [...document.querySelectorAll('a[data-count]')].map((link) => [link.getAttribute('href'), Number(link.dataset.count)])";
        let links: BTreeSet<(String, usize)> =
            serde_json::from_value(self.run(script, "")).unwrap();
        for (address, count) in &links {
            // The last list may have had the same number.
            self.run("document.querySelector('.pager')?.remove()", "");
            self.visit(address);
            self.counts(*count);
        }
        links.len()
    }

    pub fn run(&self, script: &str, argument: &str) -> Value {
        post(
            &format!("{}/execute/sync", self.session),
            &json!({"script": script, "args": [argument]}),
        )
    }

    /// Goes to an address within the page.
    pub fn visit(&self, hash: &str) {
        self.run("location.hash = arguments[0]", hash);
    }

    /// The text of every element that fits.
    pub fn texts(&self, css: &str) -> Vec<String> {
        serde_json::from_value(self.run(
            "return [...document.querySelectorAll(arguments[0])].map((element) => element.textContent)",
            css,
        ))
        .unwrap()
    }

    /// Waits until some element that fits has this in its text.
    #[track_caller]
    pub fn shows(&self, css: &str, text: &str) {
        self.wait(text, || {
            Some(self.texts(css))
                .filter(|all| !all.iter().any(|shown| shown.contains(text)))
                .map_or(Ok(()), |all| Err(format!("{all:?}")))
        });
    }

    /// Waits until the elements that fit have just these texts.
    #[track_caller]
    pub fn lists(&self, css: &str, texts: &[&str]) {
        self.wait(css, || {
            Some(self.texts(css))
                .filter(|all| all != texts)
                .map_or(Ok(()), |all| Err(format!("{all:?}")))
        });
    }

    /// Exceptions and violations of the content security policy, since the last call.
    pub fn errors(&self) -> Vec<Value> {
        let log = post(&format!("{}/se/log", self.session), &json!({"type": "browser"}));
        log.as_array()
            .unwrap()
            .iter()
            .filter(|entry| entry["source"] != "network")
            .cloned()
            .collect()
    }

    /// Checks that nothing is cut off, on a desk and on a phone in the dark. With `SCREENSHOTS=FOLDER`,
    /// it saves both pictures.
    #[track_caller]
    pub fn look(&self, name: &str) {
        for (width, height, scheme) in [(375, 1400, "dark"), (1300, 950, "light")] {
            self.send(
                "Emulation.setDeviceMetricsOverride",
                &json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}),
            );
            self.send(
                "Emulation.setEmulatedMedia",
                &json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
            );
            if let Some(folder) = std::env::var_os("SCREENSHOTS") {
                let picture = BASE64_STANDARD
                    .decode(
                        self.send("Page.captureScreenshot", &json!({}))["data"].as_str().unwrap(),
                    )
                    .unwrap();
                std::fs::write(
                    std::path::Path::new(&folder).join(format!("{name}-{scheme}.png")),
                    picture,
                )
                .unwrap();
            }
            let too_wide = "return [...document.querySelectorAll('html, .card, dialog')].filter((element) => element.scrollWidth > element.clientWidth + 1).map((element) => element.tagName)";
            assert_eq!(self.run(too_wide, ""), json!([]), "{name} at {width} pixels");
        }
        assert_eq!(self.errors(), [Value::Null; 0]);
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Killing the driver would leave the browser running.
        drop(ureq::delete(&self.session).config().proxy(None).build().call());
    }
}
