//! The `PG*` variables, the password file and the service file, held against `psql`.

use std::net::TcpListener;

use testsieve_test_support::Project;
use testsieve_test_support::postgres::{Cluster, on_loopback};

const PASSWORD: &str = r"se:c\ret";
const NEEDS_PASSWORDS: &str = "printf 'local all test trust\\nlocal all all scram-sha-256\\nhost all all 127.0.0.1/32 scram-sha-256\\n' > data/pg_hba.conf";

/// The user `ci` has the ledgers `ci`, `lab`, and one in the schema `other` of `lab`. Each has a
/// token of its name.
struct Server {
    cluster: Cluster,
    project: Project,
}

impl Server {
    fn new() -> Self {
        let cluster = on_loopback(NEEDS_PASSWORDS);
        let project = (Project::empty().with_env("PORT", &cluster.port.to_string()))
            .with_env("D", cluster.folder.to_str().unwrap())
            .with_env("SECRET", PASSWORD)
            .with_env("ESCAPED", r"se\:c\\ret");
        cluster.ask("postgres", &format!("CREATE USER ci PASSWORD '{PASSWORD}'"));
        for name in ["ci", "lab"] {
            cluster.ask("postgres", &format!("CREATE DATABASE {name} OWNER ci"));
        }
        cluster.ask("lab", "CREATE SCHEMA other AUTHORIZATION ci");
        project.sh(r#"export PGPASSWORD="$SECRET"; at=postgres://ci@127.0.0.1:$PORT
            testsieve token create ci --database $at/ci
            testsieve token create lab --database $at/lab
            testsieve token create other --database "$at/lab?options=-csearch_path%3Dother""#);
        Self { cluster, project }
    }

    /// After the shell script `setting`, both programs reach this ledger, or both are refused.
    #[track_caller]
    fn reaches(&self, setting: &str, url: &str, expected: Result<&str, &str>) {
        let run = |command: &str| {
            let script = format!(
                "umask 077; rm -f ~/.pg*; set -a; {setting}\n{command} \"postgres://{url}\""
            );
            self.project.try_sh(&script)
        };
        let psql = self.cluster.programs.join("psql");
        let theirs = run(&format!("{} -XAtwc 'SELECT name FROM tokens'", psql.display()));
        let ours = run("testsieve token list --database");
        assert!(!ours.stderr.contains(r"c\ret"), "{}", ours.stderr);
        match expected {
            Ok(ledger) => {
                assert_eq!(theirs.ok().stdout.trim(), ledger);
                assert_eq!(ours.ok().stdout.split_whitespace().next(), Some(ledger));
            }
            Err(cause) => {
                theirs.exits(2);
                ours.exits(2).says(cause);
            }
        }
    }
}

#[test]
fn the_url_comes_before_the_service_and_that_before_the_variables() {
    let server = Server::new();
    let all = "PGHOST=127.0.0.1 PGPORT=$PORT PGUSER=ci PGPASSWORD=$SECRET";
    let with = |more: &str| format!("{all}; {more}");
    server.reaches(all, "", Ok("ci"));
    server.reaches(&with("PGDATABASE=lab"), "", Ok("lab"));
    server.reaches(&with("PGDATABASE=lab"), "/ci", Ok("ci"));
    server.reaches(&with("PGHOST=/nowhere"), "127.0.0.1/ci?dbname=lab", Ok("lab"));
    server.reaches(&with("PGHOST=$D"), "", Ok("ci"));
    server.reaches(&with("PGHOST= PGHOSTADDR=127.0.0.1"), "", Ok("ci"));
    server.reaches(&with("PGHOST=unused.invalid PGHOSTADDR=127.0.0.1"), "", Ok("ci"));
    server.reaches(&with("PGOPTIONS='-c search_path=other'"), "/lab", Ok("other"));
    server.reaches(&with("PGOPTIONS='-c search_path=other'"), "/lab?options=", Ok("lab"));
    server.reaches(&with("PGPASSWORD=wrong"), "ci:se%3Ac%5Cret@", Ok("ci"));
    server.reaches(&with("PGPASSWORD=wrong"), "", Err("password authentication failed"));
    server.reaches(&with("PGCLIENTENCODING=UTF8 PGTZ=UTC PGKRBSRVNAME=x"), "", Ok("ci"));
    server.reaches(all, "?sslmod=require", Err("`sslmod` is no connection parameter"));
    server.reaches(&with("PGPORT=$SECRET"), "", Err("the port is not a number"));
    server.reaches(&with("PGPORT=$PORT,$PORT"), "", Err("one for each host"));
    server.reaches(&with("PGHOST=$D PGREQUIREPEER=stranger"), "", Err("PGREQUIREPEER is not"));

    server.project.write("../pg_service.conf", "[shared]\ndbname=lab\n[a]\ndbname=none\n");
    server.project.write(
        "../services",
        "# Ours\n[a]\n\n  dbname=lab\noptions=-csearch_path=other\n[b]\ndbname=ci\n[bad]\nno value\n",
    );
    let services = |more: &str| with(&format!("PGSYSCONFDIR=~ PGDATABASE=ci; {more}"));
    let own = services("cp ~/services ~/.pg_service.conf; PGSERVICE=a");
    server.reaches(&own, "", Ok("other"));
    server.reaches(&own, "?options=", Ok("lab"));
    server.reaches(&own, "?service=b", Ok("ci"));
    server.reaches(&own, "?service=shared", Ok("lab"));
    server.reaches(&own, "?service=bad", Err("line 9 is not like name=value"));
    server.reaches(&own, "?service=c", Err("no service file defines `c`"));
    server.reaches(&services("PGSERVICEFILE=~/services"), "?service=a", Ok("other"));
}

#[test]
fn the_first_matching_line_of_a_private_password_file_counts() {
    let server = Server::new();
    let file = |lines: &str| format!("printf '%s\\n' {lines} > ~/.pgpass");
    let (url, missing) = ("ci@127.0.0.1:$PORT/lab", Err("password missing"));
    let any = file("\"*:*:*:*:$ESCAPED\"");
    let others = r"'#*:*:*:*:a' 'localhost:*:*:*:b' '*:1:*:*:c' '*:*:ci:*:d' '*:*:*:\*:e' '*:*'";
    let exact = format!("{others} \"127.0.0.1:$PORT:lab:ci:$ESCAPED:more\" '*:*:*:*:f'");
    server.reaches(&file(&exact), url, Ok("lab"));
    server.reaches(&file(others), url, missing);
    server.reaches(&format!("{any}; sed -i 's/$/\\r/' ~/.pgpass"), url, Ok("lab"));
    // psql misreads a byte order mark, so it is not asked.
    let marked = format!("umask 077; {any}; sed -i '1s/^/\u{feff}/' ~/.pgpass");
    let list = format!("{marked}; testsieve token list --database \"postgres://{url}\"");
    assert_eq!(server.project.try_sh(&list).ok().stdout.split_whitespace().next(), Some("lab"));
    server.reaches(&format!("{any}; mv ~/.pgpass ~/moved; PGPASSFILE=~/moved"), url, Ok("lab"));
    server.reaches(&format!("{any}; PGPASSWORD=wrong"), url, Err("authentication failed"));
    server.reaches(&format!("{any}; chmod 640 ~/.pgpass"), url, Err("chmod 600"));
    // The database is named after the user, and each host has its own password.
    let by_host = file("\"$D:*:*:*:wrong\" \"127.0.0.1:*:ci:ci:$ESCAPED\"");
    server.reaches(&by_host, "ci@?host=/nowhere,127.0.0.1&port=$PORT", Ok("ci"));
    server.reaches(&by_host, "ci@?host=$D&port=$PORT", Err("authentication failed"));
}

#[test]
fn hosts_are_tried_until_one_answers_in_time_and_has_the_role() {
    let (server, standby) = (Server::new(), on_loopback("touch data/standby.signal"));
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let silent_port = silent.local_addr().unwrap().port();
    let two = |first: u16, more: &str| {
        format!("PGHOST=127.0.0.1,127.0.0.1 PGPORT={first},$PORT PGPASSWORD=$SECRET {more}")
    };
    server.reaches(&two(silent_port, "PGCONNECT_TIMEOUT=5"), "ci@/lab", Ok("lab"));
    let alone = format!("ci@127.0.0.1:{silent_port}/lab?connect_timeout=2");
    server.reaches("", &alone, Err("did not answer within 2 s"));

    // Only the primary has a ledger.
    let primary = server.cluster.url("postgres");
    server.project.testsieve(&["token", "create", "primary", "--database", &primary]).ok();
    let folders = [&standby, &server.cluster].map(|it| it.folder.to_str().unwrap()).join(",");
    let both = format!("test@/postgres?host={folders}&port={},$PORT", standby.port);
    for role in ["read-write", "primary"] {
        server.reaches(&format!("PGTARGETSESSIONATTRS={role}"), &both, Ok("primary"));
    }
    for role in ["any", "read-only", "standby", "prefer-standby"] {
        let list = format!("testsieve token list --database \"postgres://{both}\"");
        let project = server.project.with_env("PGTARGETSESSIONATTRS", role);
        project.try_sh(&list).exits(2).says("does not exist");
    }
    let only = "test@/postgres?host=$D&port=$PORT";
    server.reaches("PGTARGETSESSIONATTRS=prefer-standby", only, Ok("primary"));
    server.reaches("PGTARGETSESSIONATTRS=standby", only, Err("is not standby"));
}
