//! A private RabbitMQ on loopback. It starts with the first test that needs it, and goes away with
//! this process, however that ends.

use std::fs;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use testsieve_test_support::eventually;

pub const PASSWORD: &str = "not-for-logs";
pub const MOST_MESSAGE_BYTES: usize = 100_000;
const SERVER: &str = "/usr/lib/rabbitmq/bin/rabbitmq-server";
/// Kills its own process group when its input closes.
const KEEPER: &str = r#"
epmd &
"$1" > log 2>&1 &
cat
kill -KILL 0
"#;

pub struct RabbitMq {
    pub port: u16,
    /// For Erlang's name server and its distribution, which cannot be turned off.
    erlang_ports: [u16; 2],
    folder: PathBuf,
    keeper: Option<Child>,
    _cleaner: Child,
}

/// One test at a time, since one of them restarts it.
pub fn running() -> MutexGuard<'static, RabbitMq> {
    static SHARED: LazyLock<Mutex<RabbitMq>> = LazyLock::new(|| RabbitMq::new().into());
    let mut broker = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
    broker.start();
    broker
}

fn until_input_closes(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script, "sh"]).env_clear().env("PATH", "/usr/bin:/bin").process_group(0);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

impl RabbitMq {
    fn new() -> Self {
        assert!(fs::exists(SERVER).unwrap(), "RabbitMQ is missing: run `cargo xtask test`");
        let folder = tempfile::tempdir().unwrap().keep();
        // Below the ports that the system hands out, so that none is taken during a restart.
        let first = fastrand::u16(10_000..30_000);
        let mut free = (first..).filter(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok());
        let [port, names, distribution] = [(); 3].map(|()| free.next().unwrap());
        let config = format!(
            "listeners.tcp.1 = 127.0.0.1:{port}\ndefault_user = test\ndefault_pass = {PASSWORD}\n\
             max_message_size = {MOST_MESSAGE_BYTES}\n"
        );
        fs::write(folder.join("rabbitmq.conf"), config).unwrap();
        fs::write(folder.join("plugins"), "[].").unwrap();
        let cleaner = until_input_closes(r#"cat; sleep 1; rm -rf "$1""#).arg(&folder).spawn();
        Self {
            port,
            erlang_ports: [names, distribution],
            folder,
            keeper: None,
            _cleaner: cleaner.unwrap(),
        }
    }

    pub fn url(&self) -> String {
        format!("amqp://test:{PASSWORD}@127.0.0.1:{}", self.port)
    }

    pub fn start(&mut self) {
        if self.keeper.is_some() {
            return;
        }
        let log = self.folder.join("log");
        fs::write(&log, "").unwrap();
        let mut keeper = until_input_closes(KEEPER);
        keeper
            .arg(SERVER)
            .current_dir(&self.folder)
            .env("HOME", &self.folder)
            .env("LANG", "C.UTF-8");
        for (variable, name) in [
            ("CONFIG_FILE", "rabbitmq.conf"),
            ("CONF_ENV_FILE", "none"),
            ("ADVANCED_CONFIG_FILE", "none.config"),
            ("ENABLED_PLUGINS_FILE", "plugins"),
            ("MNESIA_BASE", "data"),
            ("LOG_BASE", "logs"),
        ] {
            keeper.env(format!("RABBITMQ_{variable}"), self.folder.join(name));
        }
        keeper
            .env("RABBITMQ_NODENAME", "testsieve@localhost")
            .env("ERL_EPMD_ADDRESS", "127.0.0.1")
            .env("ERL_EPMD_PORT", self.erlang_ports[0].to_string())
            .env("RABBITMQ_DIST_PORT", self.erlang_ports[1].to_string())
            .env(
                "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS",
                "+S 2 -start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
            );
        self.keeper = Some(keeper.spawn().unwrap());
        eventually(|| {
            let said = fs::read_to_string(&log).unwrap();
            assert!(!said.contains("BOOT FAILED"), "{said}");
            said.contains("completed with")
        });
    }

    /// Without warning, as a crash does.
    pub fn kill(&mut self) {
        self.keeper.take().unwrap().wait().unwrap();
    }
}
