//! Real browsers, through the few WebDriver commands that the tests need.

// Not every build of the tests uses every command.
#![allow(dead_code)]

mod chromium;
mod firefox;

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};

use crate::support::{wait_for, wait_until};
use chromium::Chromium;
use firefox::Firefox;

pub const ENTER: &str = "\u{e007}";
pub const TAB: &str = "\u{e004}";

/// Makes a test for each browser, which runs every `fn name(browser: &Browser)` that it is given.
/// They share the browser, because starting one costs more than most of them do.
macro_rules! in_each_browser {
    ($($name:ident),+ $(,)?) => {
        fn run_in(browser: &crate::webdriver::Browser) {$(
            eprintln!("running {}", stringify!($name));
            browser.open("about:blank");
            browser.resize(1280, 900);
            $name(browser);
        )+}

        #[test]
        fn chromium() {
            run_in(&crate::webdriver::Browser::chromium());
        }

        #[test]
        fn firefox() {
            run_in(&crate::webdriver::Browser::firefox());
        }
    };
}
pub(crate) use in_each_browser;

/// A browser is heavy enough that several at once would starve the other tests.
static TURN: Mutex<()> = Mutex::new(());

/// A command's path for chromedriver, and its name for Firefox.
type Command = (&'static str, &'static str);

const EXECUTE: Command = ("/execute/sync", "ExecuteScript");

enum Engine {
    Chromium(Chromium),
    Firefox(Firefox),
}

pub struct Browser {
    engine: Engine,
    _turn: MutexGuard<'static, ()>,
}

impl Browser {
    pub fn chromium() -> Browser {
        Browser { _turn: TURN.lock(), engine: Engine::Chromium(Chromium::start()) }
    }

    pub fn firefox() -> Browser {
        Browser { _turn: TURN.lock(), engine: Engine::Firefox(Firefox::start()) }
    }

    #[track_caller]
    pub fn open(&self, url: &str) {
        self.call(("/url", "Navigate"), json!({"url": url})).unwrap();
    }

    #[track_caller]
    pub fn back(&self) {
        self.call(("/back", "Back"), json!({})).unwrap();
    }

    #[track_caller]
    pub fn reload(&self) {
        self.call(("/refresh", "Refresh"), json!({})).unwrap();
    }

    /// Browsers keep a window about 500 pixels wide at least, which is narrow enough for the
    /// layout of a phone.
    #[track_caller]
    pub fn resize(&self, width: u32, height: u32) {
        let size = json!({"width": width, "height": height});
        self.call(("/window/rect", "SetWindowRect"), size).unwrap();
    }

    /// A screen of any size, whose user prefers `light` or `dark`. Only in Chromium.
    #[track_caller]
    pub fn emulate(&self, width: u32, height: u32, scale: f64, scheme: &str) {
        let screen =
            json!({"width": width, "height": height, "deviceScaleFactor": scale, "mobile": false});
        let media = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        for (command, params) in [("setDeviceMetricsOverride", screen), ("setEmulatedMedia", media)]
        {
            self.devtools(&format!("Emulation.{command}"), params);
        }
    }

    /// As a PNG. Only in Chromium.
    #[track_caller]
    pub fn screenshot(&self) -> Vec<u8> {
        let picture = self.devtools("Page.captureScreenshot", json!({}));
        BASE64_STANDARD.decode(picture["data"].as_str().unwrap()).unwrap()
    }

    #[track_caller]
    fn devtools(&self, command: &str, params: Value) -> Value {
        let Engine::Chromium(chromium) = &self.engine else { panic!("{command} needs Chromium") };
        chromium.call("/goog/cdp/execute", &json!({"cmd": command, "params": params})).unwrap()
    }

    /// Waits for an element that matches, and returns a reference to it.
    #[track_caller]
    pub fn find(&self, xpath: &str) -> Value {
        let query = json!({"using": "xpath", "value": xpath});
        wait_for(xpath, || self.call(("/element", "FindElement"), query.clone()).ok())
    }

    /// How many elements match now.
    #[track_caller]
    pub fn count(&self, xpath: &str) -> u64 {
        let count = "return document.evaluate(`count(${arguments[0]})`, document).numberValue";
        self.run_with(count, json!([xpath])).as_f64().unwrap() as u64
    }

    /// Waits first until the click cannot pass for the second half of a double click.
    #[track_caller]
    pub fn click(&self, xpath: &str) {
        self.find(xpath);
        let script = "const read = performance.getEntriesByType('navigation')[0].domInteractive;
            return read > 0 && performance.now() > read + 650";
        let body = json!({"script": script, "args": []});
        wait_for("the page to settle", || {
            self.call(EXECUTE, body.clone()).ok().filter(|it| it == true)
        });
        self.on_element(xpath, ("/element/{id}/click", "ElementClick"), json!({}));
    }

    /// Two clicks at one point of the screen, whatever is there by the time of the second.
    #[track_caller]
    pub fn double_click(&self, xpath: &str, gap: Duration) {
        let [down, up] =
            ["pointerDown", "pointerUp"].map(|kind| json!({"type": kind, "button": 0}));
        let go = self.move_to(xpath);
        let pause = json!({"type": "pause", "duration": gap.as_millis() as u64});
        // Firefox reports a click that falls between two pages as an error. A person's is lost too.
        let lands = |actions| match self.perform("pointer", actions) {
            Err(error) if error.contains("_dispatchEvent") => false,
            result => result.map(|_| true).unwrap(),
        };
        if !lands(json!([go, down, up, pause, down, up])) {
            wait_until("the button to be released", || lands(json!([up])));
        }
    }

    /// Leaves the pointer at the point of the screen where an element is now.
    #[track_caller]
    pub fn point_at(&self, xpath: &str) {
        self.perform("pointer", json!([self.move_to(xpath)])).unwrap();
    }

    /// Clicks wherever the pointer is.
    #[track_caller]
    pub fn click_here(&self) {
        let click = ["pointerDown", "pointerUp"].map(|kind| json!({"type": kind, "button": 0}));
        self.perform("pointer", json!(click)).unwrap();
    }

    #[track_caller]
    fn move_to(&self, xpath: &str) -> Value {
        let middle = "arguments[0].scrollIntoView({block: 'nearest'});
            const box = arguments[0].getBoundingClientRect();
            return [box.x + box.width / 2, box.y + box.height / 2].map(Math.round)";
        let point = self.run_with(middle, json!([self.find(xpath)]));
        json!({"type": "pointerMove", "x": point[0], "y": point[1], "duration": 0})
    }

    #[track_caller]
    pub fn type_into(&self, xpath: &str, keys: &str) {
        self.on_element(xpath, ("/element/{id}/value", "ElementSendKeys"), json!({"text": keys}));
    }

    /// Presses keys wherever the focus is.
    #[track_caller]
    pub fn press(&self, keys: &str) {
        let stroke = |key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key}));
        self.perform("key", keys.chars().flat_map(stroke).collect()).unwrap();
    }

    #[track_caller]
    pub fn accept(&self) {
        let command = ("/alert/accept", "AcceptAlert");
        wait_for("a question", || self.call(command, json!({})).ok());
    }

    #[track_caller]
    pub fn dismiss(&self) {
        let command = ("/alert/dismiss", "DismissAlert");
        wait_for("a question", || self.call(command, json!({})).ok());
    }

    /// Runs the body of a function in the page, and gives what it returns.
    #[track_caller]
    pub fn run(&self, script: &str) -> Value {
        self.run_with(script, json!([]))
    }

    /// Fails on script errors, failed loads and breaches of the content security policy, which
    /// only Chromium's driver tells of.
    #[track_caller]
    pub fn assert_no_complaints(&self) {
        if let Engine::Chromium(chromium) = &self.engine {
            assert_eq!(chromium.call("/se/log", &json!({"type": "browser"})), Ok(json!([])));
        }
    }

    #[track_caller]
    fn run_with(&self, script: &str, args: Value) -> Value {
        let body = json!({"script": script, "args": args});
        self.call(EXECUTE, body).unwrap()
    }

    fn perform(&self, device: &str, actions: Value) -> Result<Value, String> {
        let body = json!({"actions": [{"type": device, "id": device, "actions": actions}]});
        self.call(("/actions", "PerformActions"), body)
    }

    /// Tries again if the page has replaced the element since it was found.
    #[track_caller]
    fn on_element(&self, xpath: &str, command: Command, mut body: Value) {
        let is_stale = |error: &String| error.contains("stale element");
        let outcome = wait_for(xpath, || {
            body["id"] = self.find(xpath).as_object()?.values().next()?.clone();
            Some(self.call(command, body.clone()))
                .filter(|done| !done.as_ref().is_err_and(is_stale))
        });
        outcome.unwrap();
    }

    fn call(&self, (path, name): Command, body: Value) -> Result<Value, String> {
        match &self.engine {
            Engine::Chromium(chromium) => chromium.call(path, &body),
            Engine::Firefox(firefox) => firefox.call(name, &body),
        }
    }
}
