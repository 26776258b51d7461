//! Every page with months of history: on a phone, behind a proxy, and under Jenkins's policy.

use std::process::Child;

use serde_json::json;
use testsieve_test_support::browser::{Browser, ENTER};
use testsieve_test_support::{Project, Sidecar, eventually, free_port, months};

use crate::http::{Mock, Request, connect, reply};

const JENKINS_POLICY: &str = "sandbox; default-src 'none'; img-src 'self'; style-src 'self';";

fn served(project: &Project, days: i64) -> Sidecar {
    months::generate(&project.outside("sidecar.sqlite"), days);
    Sidecar::start(project)
}

#[test]
fn nothing_is_off_the_screen_of_a_phone() {
    let project = Project::empty();
    let sidecar = served(&project, 60);
    let report = Request::get(&sidecar, "/v1/report").send().json();
    let (newest, browser) = (&report["revisions"][0], Browser::start());
    let failure = &newest["failures"][0];
    let [revision, selection, message] =
        [&newest["revision"], &failure["selection"], &failure["message"]]
            .map(|it| it.as_str().unwrap());
    browser.become_a_phone_in_dark_mode();
    for (page, texts) in [
        ("/", &[message, "Older revisions"][..]),
        ("/revision", &[" team"]),
        (&format!("/revision?id={revision}"), &[message, "Last good", "First bad", "Changed: "]),
        (&format!("/selection?id={selection}"), &[message, "Why it ran: "]),
        ("/test", &["Tests.Boot"]),
        ("/test?name=lost+beacon", &["passed on retry", "bench-1"]),
        ("/fix", &[" min", "src/radio/radio.c"]),
        ("/compare", &["Median"]),
    ] {
        browser.open(&format!("{}{page}", sidecar.url));
        browser.shows(texts);
        assert_eq!(browser.beyond_the_screen(), [""; 0], "{page}");
    }
}

#[test]
fn a_report_keeps_its_charts_under_jenkinss_policy() {
    let project = Project::empty();
    let sidecar = served(&project, 20);
    let page = sidecar.serving(&project).sh("testsieve report --format html").stdout;
    let head =
        format!("200 OK\r\nContent-Type: text/html\r\nContent-Security-Policy: {JENKINS_POLICY}");
    let jenkins = Mock::start(move |_| reply(&head, &page));
    let browser = Browser::start();
    browser.open(&jenkins.url);
    assert_eq!(browser.ask("getComputedStyle(document.body).margin"), "8px");
    let fills = "[...new Set([...document.querySelectorAll('svg rect')].map(bar => getComputedStyle(bar).fill))]";
    let fills = browser.ask(fills);
    let fills = fills.as_array().unwrap();
    assert!(fills.len() >= 2 && !fills.contains(&json!("rgb(0, 0, 0)")), "{fills:?}");
    assert!(browser.ask("document.querySelector('svg').clientWidth").as_u64().unwrap() > 300);
}

struct Nginx(Child);

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn behind_a_proxy_with_tls_and_a_path_the_cookie_is_secure() {
    let project = Project::empty().with_env("TESTSIEVE_TOKEN", "secret");
    let (sidecar, address) = (served(&project, 1), format!("127.0.0.1:{}", free_port()));
    project
        .sh("openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=localhost -keyout key -out crt");
    let folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
    let folders = folders.map(|name| format!("{name}_temp_path .;")).concat();
    let config = format!(
        "daemon off; master_process off; pid pid; events {{}}
        http {{ access_log off; {folders} server {{
            listen {address} ssl; ssl_certificate crt; ssl_certificate_key key;
            location /sieve/ {{ proxy_pass {}/; proxy_set_header X-Forwarded-Proto $scheme; }}
        }} }}",
        sidecar.url
    );
    project.write("nginx.conf", config);
    let mut nginx = project.command("/usr/sbin/nginx");
    nginx.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(&project.root);
    let _nginx = Nginx(nginx.spawn().unwrap());
    eventually(|| connect(&address).is_ok());

    let browser = Browser::start();
    browser.open(&format!("https://{address}/sieve/revision"));
    browser.click("//input[@name='token']");
    browser.press(&format!("secret{ENTER}"));
    browser.shows(&["Revisions", " team"]);
    let cookie = &browser.cookies()[0];
    assert_eq!(
        [&cookie["secure"], &cookie["httpOnly"], &cookie["path"]],
        [&json!(true), &json!(true), &json!("/sieve")]
    );
    browser.click("//tbody//a");
    browser.shows(&["Failed tests"]);
    browser.open(&format!("https://{address}/sieve/no/such/page"));
    browser.click("//a[.='Go to the overview']");
    browser.shows(&["Revisions on main"]);
}
