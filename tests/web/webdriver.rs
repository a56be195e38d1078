//! Headless Chromium, through the few WebDriver calls that the tests need.

use std::net::TcpStream;
use std::os::unix::fs::MetadataExt;
use std::process::Command;
use std::thread;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::client::send;
use crate::support::{Port, Process, wait_for, wait_until};

pub struct Browser {
    session: String,
    port: Port,
    _driver: Process,
    _profile: TempDir,
}

impl Browser {
    pub fn start() -> Browser {
        let (port, profile) = (Port::reserve(), TempDir::with_prefix("reverk-").unwrap());
        let mut command = Command::new("chromedriver");
        let driver = Process::try_spawn(command.arg(format!("--port={}", port.number())))
            .expect("chromedriver is on PATH; scripts/test installs it and Chromium");
        wait_until("chromedriver to listen", || TcpStream::connect(port.address()).is_ok());

        let profile_flag = format!("--user-data-dir={}", profile.path().display());
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--disable-dev-shm-usage",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            // The browser ends with its driver, even if that is killed.
            "--remote-debugging-pipe",
            "--window-size=1280,900",
            &profile_flag,
        ];
        // Chromium will not start as root with its sandbox on.
        if profile.path().metadata().unwrap().uid() == 0 {
            flags.push("--no-sandbox");
        }
        let wanted = json!({
            "goog:chromeOptions": {"args": flags},
            "goog:loggingPrefs": {"browser": "WARNING"},
        });
        let request = json!({"capabilities": {"alwaysMatch": wanted}}).to_string();
        let reply = send(port.address(), "POST", "/session", &[], &request);
        assert_eq!(reply.status, 200, "Chromium did not start: {}", reply.body);
        let reply: Value = serde_json::from_str(&reply.body).unwrap();
        let session = format!("/session/{}", reply["value"]["sessionId"].as_str().unwrap());
        Browser { session, port, _driver: driver, _profile: profile }
    }

    #[track_caller]
    pub fn open(&self, url: &str) {
        self.call("/url", json!({"url": url})).unwrap();
    }

    /// Waits for an element that matches, and returns the path of its commands.
    #[track_caller]
    pub fn find(&self, xpath: &str) -> String {
        let query = json!({"using": "xpath", "value": xpath});
        let found = wait_for(xpath, || self.call("/element", query.clone()).ok());
        let id = found.as_object().and_then(|found| found.values().next()?.as_str());
        format!("/element/{}", id.unwrap())
    }

    #[track_caller]
    pub fn click(&self, xpath: &str) {
        self.call(&format!("{}/click", self.find(xpath)), json!({})).unwrap();
    }

    #[track_caller]
    pub fn type_into(&self, xpath: &str, keys: &str) {
        self.call(&format!("{}/value", self.find(xpath)), json!({"text": keys})).unwrap();
    }

    /// Answers the open question with `accept` or `dismiss`.
    #[track_caller]
    pub fn answer(&self, choice: &str) {
        wait_for("a question", || self.call(&format!("/alert/{choice}"), json!({})).ok());
    }

    /// Script errors, failed loads and breaches of the content security policy.
    pub fn complaints(&self) -> Value {
        self.call("/se/log", json!({"type": "browser"})).unwrap()
    }

    fn call(&self, path: &str, body: Value) -> Result<Value, String> {
        let path = format!("{}{path}", self.session);
        let reply = send(self.port.address(), "POST", &path, &[], &body.to_string());
        match reply.status {
            200 => Ok(serde_json::from_str::<Value>(&reply.body).unwrap()["value"].take()),
            _ => Err(reply.body),
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if !thread::panicking() {
            send(self.port.address(), "DELETE", &self.session, &[], "");
        }
    }
}
