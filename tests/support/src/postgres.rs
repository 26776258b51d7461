//! Private PostgreSQL clusters, each reached through a socket in its own folder. The shared one
//! starts with the first test that needs it. All go away with this process, however that ends.

use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::Ran;

const NOBODY: u32 = 65534;
const KEEPER: &str = r#"
"$1/postgres" -D data -k "$PWD" -c fsync=off >log 2>&1 &
cat
kill -INT $!
wait
rm -rf "$2"
"#;

pub struct Cluster {
    programs: PathBuf,
    pub folder: PathBuf,
    pub port: u16,
    /// Stops the server when its input closes.
    _keeper: Child,
}

static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| start("", 5432, ""));

/// One that also listens on the loopback address. `preparation` is a shell script, run in its
/// folder before the server in `data` starts.
pub fn on_loopback(preparation: &str) -> Cluster {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    start("127.0.0.1", port, preparation)
}

fn start(address: &str, port: u16, preparation: &str) -> Cluster {
    let programs = programs();
    // Not below TMPDIR, which `nobody` may be unable to enter.
    let folder = tempfile::Builder::new().prefix("testsieve-").tempdir_in("/tmp").unwrap().keep();
    // PostgreSQL refuses to run as root.
    let is_root = folder.metadata().unwrap().uid() == 0;
    if is_root {
        chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
    }
    let as_owner = |program: PathBuf| {
        let mut command = Command::new(program);
        command.current_dir(&folder).env_clear().env("PATH", "/usr/bin:/bin");
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    };
    let options = "-D data --username test --auth trust --encoding UTF8 --no-sync";
    Ran::of(as_owner(programs.join("initdb")).args(options.split(' '))).ok();
    let settings = format!("listen_addresses = '{address}'\nport = {port}");
    let script = format!("echo \"$0\" >> data/postgresql.conf\n{preparation}");
    Ran::of(as_owner("sh".into()).args(["-ec", &script, &settings])).ok();
    let mut keeper = as_owner("sh".into());
    keeper.args(["-c", KEEPER, "keeper"]).args([&programs, &folder]).process_group(0);
    let keeper = keeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let cluster = Cluster { programs, folder, port, _keeper: keeper.unwrap() };
    crate::eventually(|| cluster.psql(&cluster.url("postgres"), "SELECT 1").code == Some(0));
    cluster
}

fn programs() -> PathBuf {
    let debian = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let path = std::env::var_os("PATH").unwrap();
    let mut folders =
        debian.map(|version| version.path().join("bin")).chain(std::env::split_paths(&path));
    let found = folders.find(|folder| folder.join("initdb").is_file());
    found.expect("PostgreSQL is missing: run `sudo apt-get install postgresql`")
}

impl Cluster {
    /// Through its socket.
    pub fn url(&self, database: &str) -> String {
        let folder = self.folder.to_str().unwrap().replace('/', "%2F");
        format!("postgres://test@{folder}:{}/{database}", self.port)
    }

    fn psql(&self, url: &str, sql: &str) -> Ran {
        Ran::of(Command::new(self.programs.join("psql")).env_clear().args(["-XAt", url, "-c", sql]))
    }
}

/// The URL of an empty database.
pub fn new_database() -> String {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let name = format!("ledger_{}", COUNT.fetch_add(1, Ordering::Relaxed));
    CLUSTER.psql(&CLUSTER.url("postgres"), &format!("CREATE DATABASE {name}")).ok();
    CLUSTER.url(&name)
}

/// Runs SQL behind testsieve's back, on either kind of database.
pub fn tamper(url: &str, sql: &str) {
    if url.starts_with("postgres://") {
        CLUSTER.psql(url, sql).ok();
    } else {
        let script = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])";
        Ran::of(Command::new("python3").args(["-c", script, url, sql])).ok();
    }
}
