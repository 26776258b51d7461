//! `sslmode` and its kin, against real servers with and without TLS.

use testsieve_test_support::postgres::{Cluster, on_loopback};
use testsieve_test_support::{Project, Ran};

/// Two authorities, and a request for the name `localhost`.
const KEYS: &str = r#"
umask 077
new() { name=$1; shift; openssl req -new -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout $name.key "$@"; }
new ca -x509 -subj /CN=ca -out ca.crt
new other -x509 -subj /CN=other -out other.crt
new data/server -subj /CN=localhost -out server.csr
sign() { openssl x509 -req -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -out data/server.crt "$@"; }
printf 'ssl = on\nlog_connections = on\n' >> data/postgresql.conf
"#;
const SIGNED: &str = "echo subjectAltName=DNS:localhost > names; sign -extfile names";

struct Server {
    cluster: Cluster,
    project: Project,
}

impl Server {
    fn new(preparation: &str) -> Self {
        let (cluster, project) = (on_loopback(&format!("{KEYS}{preparation}")), Project::empty());
        project.testsieve(&["token", "create", "ci", "--database", &cluster.url("postgres")]).ok();
        Self { cluster, project }
    }

    /// `place` is a host with any query, `variables` are as in a shell, and `$D` is the server's folder.
    fn open(&self, variables: &str, place: &str) -> Ran {
        let (host, query) = place.split_once('?').unwrap_or((place, ""));
        let url = format!("postgres://test@{host}:{}/postgres?{query}", self.cluster.port);
        let project = self.project.with_env("D", self.cluster.folder.to_str().unwrap());
        project.try_sh(&format!("{variables} testsieve token list --database \"{url}\""))
    }

    /// By the server's own log.
    #[track_caller]
    fn login(&self, variables: &str, place: &str) -> String {
        self.open(variables, place).ok();
        let log = std::fs::read_to_string(self.cluster.folder.join("log")).unwrap();
        log.lines().rfind(|line| line.contains("connection authorized")).unwrap().into()
    }

    #[track_caller]
    fn encrypts(&self, variables: &str, place: &str) -> bool {
        self.login(variables, place).contains("SSL enabled")
    }

    #[track_caller]
    fn refuses(&self, variables: &str, place: &str, cause: &str) {
        self.open(variables, place).exits(2).says(cause);
    }
}

#[test]
fn each_mode_means_what_it_does_in_libpq() {
    let server = Server::new(SIGNED);
    for (mode, is_encrypted) in
        [("disable", false), ("allow", false), ("prefer", true), ("require", true)]
    {
        assert_eq!(
            server.encrypts(&format!("PGSSLMODE={mode}"), "127.0.0.1"),
            is_encrypted,
            "{mode}"
        );
        assert_eq!(
            server.encrypts("PGSSLMODE=verify-full", &format!("127.0.0.1?sslmode={mode}")),
            is_encrypted,
            "{mode}"
        );
    }
    assert!(server.login("", "127.0.0.1").contains("testsieve SSL enabled (protocol=TLSv1.3"));
    let older =
        server.login("PGSSLMAXPROTOCOLVERSION=TLSv1.2 PGAPPNAME=lab PGSSLSNI=0", "localhost");
    assert!(older.contains("lab SSL enabled (protocol=TLSv1.2"), "{older}");
    assert!(server.encrypts("PGSSLROOTCERT=$D/ca.crt", "127.0.0.1?sslmode=verify-ca"));
    assert!(
        server.encrypts(
            "PGSSLMODE=verify-full",
            "localhost?sslrootcert=$D/ca.crt&application_name=a"
        )
    );
    assert!(server.encrypts("SSL_CERT_FILE=$D/ca.crt", "localhost?sslrootcert=system"));

    server.refuses(
        "PGSSLROOTCERT=$D/ca.crt",
        "127.0.0.1?sslmode=verify-full",
        "not valid for name",
    );
    server.refuses("SSL_CERT_FILE=$D/other.crt", "localhost?sslrootcert=system", "UnknownIssuer");
    for mode in ["require", "verify-ca", "verify-full"] {
        server.refuses(
            "PGSSLROOTCERT=$D/other.crt",
            &format!("localhost?sslmode={mode}"),
            "UnknownIssuer",
        );
    }
    server.refuses("PGSSLMODE=verify-ca", "localhost", "needs root certificates");
    assert!(server.encrypts(
        "mkdir ~/.postgresql; cp $D/ca.crt ~/.postgresql/root.crt;",
        "localhost?sslmode=verify-full"
    ));
    server.refuses(
        "touch ~/.postgresql/root.crl;",
        "localhost?sslmode=verify-full",
        "revocation list",
    );
}

#[test]
fn a_server_without_tls_is_refused_when_tls_is_required() {
    let server = Server::new("echo ssl = off >> data/postgresql.conf");
    assert!(!server.encrypts("", "127.0.0.1"));
    for variables in
        ["PGSSLMODE=require", "PGREQUIRESSL=1", "PGSSLMODE=verify-ca PGSSLROOTCERT=$D/ca.crt"]
    {
        server.refuses(variables, "127.0.0.1", "server does not support TLS");
    }
    let socket = server.cluster.url("postgres");
    server
        .project
        .with_env("PGSSLMODE", "require")
        .testsieve(&["token", "list", "--database", &socket])
        .ok();

    for (variables, place, cause) in [
        ("PGSSLMODE=required", "127.0.0.1", "`required` is no sslmode"),
        ("PGSSLCERT=client.crt", "127.0.0.1", "client.crt"),
        ("PGREQUIREAUTH=md5", "127.0.0.1", "PGREQUIREAUTH is not supported"),
        ("PGSSLNEGOTIATION=direct", "127.0.0.1", "needs sslmode=require"),
        ("PGSSLMAXPROTOCOLVERSION=TLSv1.1", "127.0.0.1", "neither TLSv1.2 nor TLSv1.3"),
        ("PGGSSENCMODE=require", "127.0.0.1", "PGGSSENCMODE is not supported"),
        ("PGCHANNELBINDING=require", "127.0.0.1", "channel binding"),
        ("", "127.0.0.1?sslmode=require&sslrootcert=missing.crt", "missing.crt"),
        ("", "127.0.0.1?sslmode=require&sslrootcert=$D/ca.key", "holds no certificate"),
        ("", "127.0.0.1?sslmode=require&sslrootcert=system", "needs sslmode=verify-full"),
    ] {
        server.refuses(variables, place, cause);
    }
    assert!(!server.encrypts("PGSSLCOMPRESSION=0 PGSSLCERT=", "127.0.0.1?sslnegotiation=postgres"));
}

#[test]
fn the_certificates_of_postgresqls_own_manual_will_do() {
    let only = |kind: &str| {
        format!(
            "printf 'local all all trust\\n{kind} all all 127.0.0.1/32 trust\\n' > data/pg_hba.conf"
        )
    };
    let self_signed = "new data/server -x509 -subj /CN=localhost -out data/server.crt";
    let server = Server::new(&format!("{self_signed}; {}", only("hostssl")));
    assert!(server.encrypts("PGSSLMODE=allow", "127.0.0.1"));
    assert!(server.encrypts("PGSSLROOTCERT=$D/data/server.crt", "localhost?sslmode=verify-full"));
    server.refuses(
        "PGSSLROOTCERT=$D/data/server.crt",
        "127.0.0.1?sslmode=verify-full",
        "not valid for name",
    );
    server.refuses(
        "PGSSLROOTCERT=$D/ca.crt",
        "localhost?sslmode=verify-ca",
        "invalid peer certificate",
    );

    assert!(Server::new("sign").encrypts("PGSSLMODE=require", "127.0.0.1"));

    let server = Server::new(&format!("{SIGNED}; {}", only("hostnossl")));
    assert!(!server.encrypts("", "127.0.0.1"));
    server.refuses("PGSSLMODE=require", "127.0.0.1", "pg_hba.conf");
}

#[test]
fn a_client_certificate_logs_in() {
    let server = Server::new(&format!(
        r#"{SIGNED}
        new client -subj /CN=test -out client.csr
        openssl x509 -req -in client.csr -CA ca.crt -CAkey ca.key -out client.crt
        openssl pkcs8 -topk8 -in client.key -passout pass:opener -out locked.key
        openssl ec -in client.key -aes128 -passout pass:opener -out old.key
        openssl pkey -in client.key -outform DER -out der.key
        cp client.key open.key; chmod 644 open.key
        echo "ssl_ca_file = '../ca.crt'" >> data/postgresql.conf
        printf 'local all all trust\nhostssl all all 127.0.0.1/32 cert\n' > data/pg_hba.conf"#
    ));
    let (certificate, unknown) = ("PGSSLCERT=$D/client.crt", "requires a valid client certificate");
    let with_key = |name: &str| format!("{certificate} PGSSLKEY=$D/{name}.key");
    server.refuses("", "127.0.0.1", unknown);
    assert!(server.encrypts(&with_key("client"), "127.0.0.1?sslcertmode=require"));
    assert!(server.encrypts(&with_key("der"), "127.0.0.1?ssl_max_protocol_version=TLSv1.2"));
    assert!(server.encrypts(&with_key("locked"), "127.0.0.1?sslpassword=opener"));
    assert!(server.encrypts("", "127.0.0.1?sslcert=$D/client.crt&sslkey=$D/client.key"));
    server.refuses(certificate, "127.0.0.1", "has no key");
    for (key, query, cause) in [
        ("client", "sslcertmode=disable", unknown),
        ("client", "sslcertmode=require&sslmode=disable", "did not ask for a certificate"),
        ("other", "", "does not belong"),
        ("open", "", "chmod 600"),
        ("locked", "", "give its password"),
        ("locked", "sslpassword=wrong", "sslpassword is wrong"),
        ("old", "sslpassword=opener", "openssl pkcs8"),
    ] {
        server.refuses(&with_key(key), &format!("127.0.0.1?{query}"), cause);
    }
    let in_home = "mkdir ~/.postgresql; for end in crt key; do cp $D/client.$end ~/.postgresql/postgresql.$end; done;";
    assert!(server.encrypts(in_home, "127.0.0.1"));
}

#[test]
fn a_revoked_server_is_refused() {
    let server = Server::new(&format!(
        r#"{SIGNED}
        printf '[ca]\ndefault_ca=own\n[own]\ndatabase=index\ncrlnumber=number\ndefault_md=sha256\n' > ca.cnf
        touch index; echo 01 > number; mkdir lists
        ca() {{ openssl ca -config ca.cnf -cert ca.crt -keyfile ca.key "$@"; }}
        ca -gencrl -crldays 2 -out before.crl
        ca -gencrl -crl_lastupdate 20200101000000Z -crl_nextupdate 20200102000000Z -out stale.crl
        ca -revoke data/server.crt
        ca -gencrl -crldays 2 -out lists/after.crl; openssl rehash lists"#
    ));
    // Under verify-ca the name does not fit, which must not hide the revocation.
    let place = "127.0.0.1?sslmode=verify-ca&sslrootcert=$D/ca.crt";
    assert!(server.encrypts("PGSSLCRL=$D/before.crl", place));
    server.refuses("PGSSLCRL=$D/lists/after.crl", place, "Revoked");
    server.refuses("PGSSLCRLDIR=$D/lists", place, "Revoked");
    server.refuses("PGSSLCRL=$D/stale.crl", place, "expired");
    server.refuses("PGSSLCRLDIR=$D", place, "openssl rehash");

    let unasked = "PGSSLCERT=$D/ca.crt PGSSLKEY=$D/ca.key PGSSLCERTMODE=require";
    server.refuses(unasked, place, "did not ask for a certificate");
}
