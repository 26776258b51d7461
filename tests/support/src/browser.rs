//! Headless Chromium, through chromedriver.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";

/// Pages may run no script in it. The driver's own still do.
pub struct Browser {
    driver: Child,
    session: String,
    http: reqwest::blocking::Client,
}

impl Browser {
    pub fn start() -> Self {
        let mut driver =
            Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(driver.stdout.take().unwrap()).lines().map_while(Result::ok);
        let port = lines.find_map(|line| {
            Some(line.split_once("successfully on port ")?.1.trim_end_matches('.').to_owned())
        });
        std::thread::spawn(move || lines.for_each(drop));
        let session = format!("http://127.0.0.1:{}/session", port.unwrap());
        let http =
            testsieve_api::http_client(&session.parse().unwrap()).timeout(None).build().unwrap();
        let mut browser = Self { driver, session, http };
        let options = json!({
            "args": ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-proxy-server"],
            "prefs": { "profile.managed_default_content_settings.javascript": 2 },
        });
        let started = browser.post(
            "",
            json!({ "capabilities": { "alwaysMatch": { "acceptInsecureCerts": true, "goog:chromeOptions": options } } }),
        );
        browser.session += &format!("/{}", started["sessionId"].as_str().unwrap());
        // An element is waited for while its page loads.
        browser.post("/timeouts", json!({ "implicit": 10_000 }));
        browser
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        let reply = self
            .http
            .post(format!("{}{path}", self.session))
            .body(body.to_string())
            .send()
            .unwrap();
        let mut reply: Value = serde_json::from_str(&reply.text().unwrap()).unwrap();
        assert!(
            reply["value"].get("error").is_none(),
            "{path} {body}: {}",
            reply["value"]["message"]
        );
        reply["value"].take()
    }

    pub fn open(&self, url: &str) {
        self.post("/url", json!({ "url": url }));
    }

    #[track_caller]
    pub fn ask(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    /// Waits for a page that is still loading.
    #[track_caller]
    pub fn shows(&self, texts: &[&str]) {
        let page = || self.text();
        let has_all = |page: String| texts.iter().all(|text| page.contains(text));
        let appeared = (0..100).any(|_| {
            has_all(page()) || (std::thread::sleep(std::time::Duration::from_millis(100)), false).1
        });
        assert!(appeared, "{texts:?} are not all in:\n{}", page());
    }

    /// Call [`Self::shows`] first, so that the page has loaded.
    #[track_caller]
    pub fn lacks(&self, texts: &[&str]) {
        let page = self.text();
        assert!(texts.iter().all(|text| !page.contains(text)), "one of {texts:?} is in:\n{page}");
    }

    fn text(&self) -> String {
        self.ask("document.body?.innerText ?? ''").as_str().unwrap().into()
    }

    /// The text of the first table row whose head ends so.
    #[track_caller]
    pub fn row(&self, head: &str) -> String {
        let heads = "[...document.querySelectorAll('tbody th')]";
        let found = format!("{heads}.find(th => th.innerText.endsWith({}))", json!(head));
        self.ask(&format!("{found}.parentNode.innerText")).as_str().unwrap().into()
    }

    /// The texts that reach past the right edge of the screen, or of the box that they scroll in.
    pub fn beyond_the_screen(&self) -> Vec<String> {
        let is_cut = "own => own.checkVisibility() && (own.getBoundingClientRect().right > screen.width
            || own.scrollWidth > own.clientWidth + 1 && getComputedStyle(own).overflowX != 'visible')";
        let cut = format!("[...document.querySelectorAll('body *')].filter({is_cut})");
        serde_json::from_value(self.ask(&format!("{cut}.map(own => own.textContent)"))).unwrap()
    }

    pub fn cookies(&self) -> Value {
        let command = json!({ "cmd": "Network.getCookies", "params": {} });
        self.post("/goog/cdp/execute", command)["cookies"].take()
    }

    #[track_caller]
    pub fn click(&self, xpath: &str) {
        let element = self.post("/element", json!({ "using": "xpath", "value": xpath }));
        let id = element.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.post(&format!("/element/{id}/click"), json!({}));
    }

    pub fn press(&self, keys: &str) {
        let strokes = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key })));
        self.post("/actions", json!({ "actions": [{ "type": "key", "id": "keys", "actions": strokes.collect::<Vec<_>>() }] }));
    }

    pub fn become_a_phone_in_dark_mode(&self) {
        let tell = |command: &str, params: Value| {
            self.post("/goog/cdp/execute", json!({ "cmd": command, "params": params }))
        };
        tell(
            "Emulation.setDeviceMetricsOverride",
            json!({ "width": 390, "height": 700, "deviceScaleFactor": 2, "mobile": true }),
        );
        tell(
            "Emulation.setEmulatedMedia",
            json!({ "features": [{ "name": "prefers-color-scheme", "value": "dark" }] }),
        );
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.http.delete(&self.session).send();
        let _ = self.driver.kill();
        let _ = self.driver.wait();
    }
}
