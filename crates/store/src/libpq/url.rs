//! The parameters in `postgres://user:password@host:port,host:port/dbname?name=value`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use percent_encoding::percent_decode_str;

/// No message quotes the URL, in which a password may have slipped to any place.
const MALFORMED: &str =
    "the URL is not like postgres://user:password@host/name; write special characters as %XX";

pub fn parameters(url: &str) -> Result<BTreeMap<String, String>> {
    let rest = url.split_once("://").context(MALFORMED)?.1;
    let ends_in_query = |text: &str| {
        let query = text.split_once('/').and_then(|(_, path)| path.split_once('?'));
        query.is_some_and(|(_, query)| query.contains('='))
    };
    let (login, rest) =
        rest.split_once('@').filter(|(login, _)| !ends_in_query(login)).unwrap_or(("", rest));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
    ensure!(!place.contains('@'), MALFORMED);
    let (servers, database) = place.split_once('/').unwrap_or((place, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) =
        servers.split(',').map(host_and_port).collect::<Option<_>>().context(MALFORMED)?;
    let (hosts, ports) = (hosts.join(","), ports.join(","));

    let parts = [
        ("user", user),
        ("password", password),
        ("host", &hosts),
        ("port", &ports),
        ("dbname", database),
    ];
    let mut pairs = Vec::from_iter(parts.into_iter().filter(|(_, value)| !value.is_empty()));
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        pairs.push(match parameter.split_once('=').context(MALFORMED)? {
            ("ssl", "true") | ("requiressl", "1") => ("sslmode", "require"),
            ("requiressl", "0") => ("sslmode", "prefer"),
            pair => pair,
        });
    }
    let decoded =
        |text| percent_decode_str(text).decode_utf8().map(String::from).context(MALFORMED);
    pairs.into_iter().map(|(name, value)| Ok((decoded(name)?, decoded(value)?))).collect()
}

fn host_and_port(server: &str) -> Option<(&str, &str)> {
    match server.strip_prefix('[') {
        None => Some(server.split_once(':').unwrap_or((server, ""))),
        Some(address) => match address.split_once(']')? {
            (address, "") => Some((address, "")),
            (address, port) => Some((address, port.strip_prefix(':')?)),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::parameters;

    #[test]
    fn each_part_of_a_url_is_a_parameter() {
        for (url, expected) in [
            ("", ""),
            ("/ledger?host=%2Frun&ssl=true", "dbname=ledger host=/run sslmode=require"),
            ("[::1]:7,b,[::2]/", "host=::1,b,::2 port=7,,"),
            ("me:a?b/c%40@db?port=1&port=2", "host=db password=a?b/c@ port=2 user=me"),
            ("db/ledger?user=me@db", "dbname=ledger host=db user=me@db"),
        ] {
            let found = parameters(&format!("postgres://{url}")).unwrap();
            let found = Vec::from_iter(found.iter().map(|(name, value)| format!("{name}={value}")));
            assert_eq!(found.join(" "), expected);
        }
        for url in ["me:a@secret@db", "me:a@secret/b@db", "me:a@b?secret@db", "[secret"] {
            let error = format!("{:#}", parameters(&format!("postgres://{url}")).unwrap_err());
            assert!(error.contains("%XX") && !error.contains("secret"), "{error}");
        }
    }
}
