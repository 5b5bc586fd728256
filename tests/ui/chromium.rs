//! Headless Chromium, driven through the `chromedriver` on the path.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::site::client;

pub struct Chromium {
    driver: Child,
    session: String,
    profile: TempDir,
}

impl Chromium {
    pub fn start() -> Self {
        let driver = Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()).spawn();
        let (driver, profile) = (driver.expect("chromedriver is on the path"), tempfile::tempdir().unwrap());
        let mut browser = Self { driver, session: String::new(), profile };
        let mut log = BufReader::new(browser.driver.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let port = log.find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', ""))).unwrap();
        browser.session = format!("http://127.0.0.1:{port}/session");

        let profile = format!("--user-data-dir={}", browser.profile.path().display());
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--no-first-run",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--window-size=1300,900",
            &profile,
        ];
        // Chromium refuses to start its sandbox as root.
        #[cfg(unix)]
        flags.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let options = json!({ "goog:chromeOptions": { "args": flags }, "goog:loggingPrefs": { "browser": "ALL" } });
        let session = browser.post("", json!({ "capabilities": { "alwaysMatch": options } }));
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    pub fn open(&self, url: &str) {
        self.post("/url", json!({ "url": url }));
    }

    pub fn click(&self, selector: &str) {
        let found = self.post("/element", json!({ "using": "css selector", "value": selector }));
        let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.post(&format!("/element/{id}/click"), json!({}));
    }

    /// Answers the question that the page is asking with `accept` or `dismiss`.
    pub fn answer(&self, answer: &str) {
        self.post(&format!("/alert/{answer}"), json!({}));
    }

    /// The text of each element that matches.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let script = "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent.trim())";
        serde_json::from_value(self.post("/execute/sync", json!({ "script": script, "args": [selector] }))).unwrap()
    }

    /// The cells under one title, in the table of a section.
    pub fn column(&self, section: &str, title: &str) -> Vec<String> {
        let titles = self.texts(&format!("{section} th"));
        let index = titles.iter().position(|own| own == title).unwrap_or_else(|| panic!("no {title} in {titles:?}"));
        self.texts(&format!("{section} td:nth-child({})", index + 1))
    }

    /// Script errors, broken links to assets, and whatever the content policy blocked.
    pub fn console(&self) -> Value {
        self.post("/se/log", json!({ "type": "browser" }))
    }

    fn post(&self, path: &str, body: Value) -> Value {
        let mut response = client().post(format!("{}{path}", self.session)).send(body.to_string()).unwrap();
        let mut answer: Value = serde_json::from_reader(response.body_mut().as_reader()).unwrap();
        assert_eq!(response.status(), 200, "{path} with {body}: {answer}");
        answer["value"].take()
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        let _ = client().delete(&self.session).call();
        let _ = self.driver.kill().and_then(|()| self.driver.wait());
    }
}
