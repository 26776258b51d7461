//! Takes logins and tokens out of addresses that are stored or shown. It works on the text, since
//! an address that no parser accepts can still hold a password.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::{Deserialize, Deserializer, Serializer};

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is sound")
}

static SECRET_PARAMETER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i-u)^([\w.%-]*(token|secret|password|passwd|credential|signature|(api|access)[_-]?key)|key|sig|auth|pass|pwd|jwt)=",
    )
});
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| pattern(r#"[a-z]+://[^\s"<>]+"#));

/// Taking one login away may uncover another. An address with more than a few is dropped.
pub fn stripped(address: &str) -> String {
    const MOST_PASSES: usize = 5;
    let mut address = address.to_owned();
    for _ in 0..MOST_PASSES {
        let shorter = stripped_once(&address);
        if shorter == address {
            return address;
        }
        address = shorter;
    }
    String::new()
}

fn stripped_once(address: &str) -> String {
    let scheme = address.find("://").filter(|at| !address[..*at].contains(['/', '@', '?']));
    let (scheme, rest) = address.split_at(scheme.map_or(0, |at| at + "://".len()));
    let rest = &rest[login_length(scheme, rest)..];
    if !rest.contains('=') {
        return [scheme, rest].concat();
    }
    let parts: Vec<String> = rest.split('#').map(without_secret_parameters).collect();
    format!("{scheme}{}", parts.join("#"))
}

/// With each address in it stripped.
pub fn stripped_text(text: &str) -> String {
    ADDRESS.replace_all(text, |found: &Captures| stripped(&found[0])).into()
}

/// The length of the login at the start of `rest`, with its `@`.
fn login_length(scheme: &str, rest: &str) -> usize {
    let is_host = |text: &str| {
        let port = authority(text).rsplit(']').next().and_then(|end| end.split_once(':'));
        port.is_none_or(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()))
    };
    let end = match authority(rest).rfind('@') {
        // A password with a bare `/`, `?` or `#` leaves what looks like a port, and is none.
        None if !scheme.is_empty() && !is_host(rest) => {
            rest.find('@').and_then(|at| Some(at + authority(&rest[at..]).rfind('@')?))
        }
        end => end,
    };
    // On the web a token may stand as the user. Elsewhere that is a name, such as `git`.
    let is_web = scheme.to_ascii_lowercase().contains("http");
    // `image:tag@sha256:…` has no login.
    let is_login =
        |end: &usize| is_web || (rest[..*end].contains(':') && is_host(&rest[end + 1..]));
    end.filter(is_login).map_or(0, |end| end + 1)
}

fn authority(rest: &str) -> &str {
    rest.split(['/', '?', '#']).next().unwrap_or_default()
}

/// A fragment may hold parameters before its own `?`, as in `#token=1&back=/job?tab=2`.
fn without_secret_parameters(part: &str) -> String {
    let kept = |list: &str| {
        let kept = Vec::from_iter(list.split('&').filter(|own| !SECRET_PARAMETER.is_match(own)));
        (!kept.is_empty()).then(|| kept.join("&"))
    };
    let mut lists = part.split('?').map(kept);
    let path = lists.next().flatten().unwrap_or_default();
    lists.flatten().fold(path, |address, list| address + "?" + &list)
}

/// For `#[serde(with)]`: an address is stripped both when it is written and when it is read.
pub fn serialize<S: Serializer>(address: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&stripped(address))
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    String::deserialize(deserializer).map(|address| stripped(&address))
}
