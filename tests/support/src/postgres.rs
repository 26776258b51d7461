//! Private PostgreSQL clusters, each reached through a socket in its own folder. The shared one
//! starts with the first test that needs it. All go away with this process, however that ends.

use std::net::TcpStream;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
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
const POOLER_KEEPER: &str =
    "PATH=$PATH:/usr/sbin; pgbouncer pooler.ini >pooler.log 2>&1 & cat; kill $!";

pub struct Cluster {
    pub programs: PathBuf,
    pub folder: PathBuf,
    pub port: u16,
    /// Each stops a server when its input closes.
    keepers: Vec<Child>,
}

static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| start("", 5432, ""));

/// One that also listens on the loopback address. `preparation` is a shell script, run in its
/// folder before the server in `data` starts.
pub fn on_loopback(preparation: &str) -> Cluster {
    start("127.0.0.1", crate::free_port(), preparation)
}

fn as_owner_of(folder: &Path, program: PathBuf) -> Command {
    let (mut command, owner) = (Command::new(program), folder.metadata().unwrap());
    command.current_dir(folder).env_clear().env("PATH", "/usr/bin:/bin");
    command.uid(owner.uid()).gid(owner.gid());
    command
}

fn keeper(folder: &Path, script: &str, arguments: &[&Path]) -> Child {
    let mut keeper = as_owner_of(folder, "sh".into());
    keeper.args(["-c", script, "keeper"]).args(arguments).process_group(0);
    keeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

fn start(address: &str, port: u16, preparation: &str) -> Cluster {
    let programs = programs();
    // Not below TMPDIR, which `nobody` may be unable to enter.
    let folder = tempfile::Builder::new().prefix("testsieve-").tempdir_in("/tmp").unwrap().keep();
    // PostgreSQL refuses to run as root.
    if folder.metadata().unwrap().uid() == 0 {
        chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
    }
    let as_owner = |program| as_owner_of(&folder, program);
    let options = "-D data --username test --auth trust --encoding UTF8 --no-sync";
    Ran::of(as_owner(programs.join("initdb")).args(options.split(' '))).ok();
    let settings = format!("listen_addresses = '{address}'\nport = {port}");
    let script = format!("echo \"$0\" >> data/postgresql.conf\n{preparation}");
    Ran::of(as_owner("sh".into()).args(["-ec", &script, &settings])).ok();
    let keepers = vec![keeper(&folder, KEEPER, &[&programs, &folder])];
    let cluster = Cluster { programs, folder, port, keepers };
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

    /// Returns the port of a PgBouncer in front of it. `settings` may name files in its folder.
    pub fn start_pooler(&mut self, settings: &str) -> u16 {
        let (port, folder) = (crate::free_port(), self.folder.display());
        let config = format!(
            "[databases]\n* = host={folder} port={}\n[pgbouncer]\nunix_socket_dir =\n\
             listen_addr = 127.0.0.1\nlisten_port = {port}\n{settings}\n",
            self.port
        );
        std::fs::write(self.folder.join("pooler.ini"), config).unwrap();
        self.keepers.push(keeper(&self.folder, POOLER_KEEPER, &[]));
        crate::eventually(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
        port
    }

    /// As the superuser.
    #[track_caller]
    pub fn ask(&self, database: &str, sql: &str) -> String {
        self.psql(&self.url(database), sql).ok().stdout
    }

    pub fn psql(&self, url: &str, sql: &str) -> Ran {
        Ran::of(Command::new(self.programs.join("psql")).env_clear().args(["-XAt", url, "-c", sql]))
    }
}

/// The URL of an empty database.
pub fn new_database() -> String {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let name = format!("ledger_{}", COUNT.fetch_add(1, Ordering::Relaxed));
    CLUSTER.ask("postgres", &format!("CREATE DATABASE {name}"));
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
