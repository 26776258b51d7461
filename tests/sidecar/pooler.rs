//! Behind a real PgBouncer in transaction mode.

use testsieve_test_support::postgres::{Cluster, on_loopback};

use crate::firmware::*;
use crate::http::Request;

/// Two sessions, which take turns. PgBouncer is reached over TLS, with a password.
fn start() -> (Cluster, String) {
    let mut cluster = on_loopback(
        "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=localhost -keyout pool.key -out pool.crt
         echo '\"test\" \"secret\"' > users",
    );
    let port = cluster.start_pooler(
        "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n\
         auth_type = scram-sha-256\nauth_file = users\nclient_tls_sslmode = require\n\
         client_tls_key_file = pool.key\nclient_tls_cert_file = pool.crt",
    );
    let root = cluster.folder.join("pool.crt");
    let query = format!("sslmode=verify-full&sslrootcert={}", root.display());
    (
        cluster,
        format!("postgres://test:secret@localhost:{port}/postgres?hostaddr=127.0.0.1&{query}"),
    )
}

#[test]
fn two_sidecars_share_a_ledger_through_two_sessions() {
    let ((cluster, database), firmware) = (start(), Firmware::new());
    let sidecars = [(); 2].map(|()| firmware.serve(&database, &[]));
    Request::post(&sidecars[0], "/v1/builds", firmware.record("gateway")).send().ok();
    std::thread::scope(|scope| {
        for sidecar in sidecars.iter().cycle().take(8) {
            scope.spawn(|| (0..3).for_each(|_| drop(firmware.test(sidecar, PASS))));
        }
    });
    assert_eq!(firmware.owed(&sidecars[1]), NONE);
    firmware.test(&sidecars[0], RADIO_FAILS);
    assert_eq!(firmware.owed(&sidecars[1]), ["radio"]);
    for path in ["/", "/v1/report", "/metrics", "/healthz"] {
        Request::get(&sidecars[1], path).send().ok();
    }

    let project = firmware.project.with_env("TESTSIEVE_DATABASE", &database);
    project.sh("testsieve ledger prune --keep 1d; testsieve ledger backup ../copy.sqlite");
    for ledger in [&database, "../copy.sqlite"] {
        assert_eq!(firmware.results_in(ledger), 2 * 25);
    }

    // Other programs get the same sessions.
    let left_behind = "SELECT name FROM pg_prepared_statements
        UNION SELECT name FROM pg_settings WHERE source = 'session' AND name LIKE '%timeout'
        UNION SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()";
    for _ in 0..4 {
        assert_eq!(cluster.psql(&database, left_behind).ok().stdout, "");
    }
}
