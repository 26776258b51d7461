//! Connects to PostgreSQL as libpq would. The driver itself reads no variable and no file, and knows
//! only some of the parameters.

mod files;
mod password_file;
mod service_file;
mod settings;
mod tls;
mod url;

use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use postgres::{Client, Config};
use settings::Settings;

/// Each with the driver's name for it, and a default. A server may be silent for a minute.
const FOR_THE_DRIVER: &[(&str, &str, Option<&str>)] = &[
    ("channel_binding", "channel_binding", None),
    ("keepalives", "keepalives", None),
    ("keepalives_count", "keepalives_retries", None),
    ("keepalives_idle", "keepalives_idle", Some("15")),
    ("keepalives_interval", "keepalives_interval", None),
    ("load_balance_hosts", "load_balance_hosts", None),
    ("options", "options", None),
    ("sslnegotiation", "sslnegotiation", None),
    ("tcp_user_timeout", "tcp_user_timeout", Some("60000")),
];
const CONNECT_SECONDS: u64 = 10;

/// One entry of the lists in `host`, `hostaddr` and `port`.
struct Server<'a> {
    /// A name, an address, or the folder of a socket.
    host: &'a str,
    address: Option<&'a str>,
    port: &'a str,
}

pub fn connect(url: &str) -> Result<Client> {
    let settings = Settings::read(url)?;
    let mut servers = servers(&settings)?;
    if settings.get("load_balance_hosts") == Some("random") {
        fastrand::shuffle(&mut servers);
    }
    let roles = match settings.get("target_session_attrs").unwrap_or("any") {
        "prefer-standby" => vec!["standby", "any"],
        role => vec![role],
    };
    let mut causes = Vec::new();
    for role in roles {
        for server in &servers {
            let error = match connect_to(&settings, server, test_of(role)?) {
                Ok(Some(client)) => return Ok(client),
                Ok(None) => anyhow!("the server is not {role}, as target_session_attrs asks"),
                Err(error) => error,
            };
            causes.push(match servers.len() {
                1 => format!("{error:#}"),
                _ => format!("{}:{}: {error:#}", server.host, server.port),
            });
        }
    }
    causes.dedup();
    bail!(causes.join("; "))
}

fn servers(settings: &Settings) -> Result<Vec<Server<'_>>> {
    let [hosts, addresses, ports] = ["host", "hostaddr", "port"]
        .map(|name| Vec::from_iter(settings.get(name).into_iter().flat_map(|it| it.split(','))));
    let count = hosts.len().max(addresses.len()).max(1);
    ensure!(
        [&hosts, &addresses].iter().all(|list| list.is_empty() || list.len() == count),
        "`host` and `hostaddr` must list the same number of servers"
    );
    ensure!(ports.len() <= 1 || ports.len() == count, "give one port, or one for each host");
    let server = |index: usize| {
        let [host, address, port] =
            [hosts.get(index), addresses.get(index), ports.get(index).or(ports.first())]
                .map(|entry| entry.copied().filter(|entry| !entry.is_empty()));
        let port = port.unwrap_or("5432");
        // In a mistyped URL, the password stands where the port should.
        ensure!(port.parse::<u16>().is_ok(), "the port is not a number up to 65535");
        Ok(Server { host: host.or(address).unwrap_or_else(|| default_host()), address, port })
    };
    (0..count).map(server).collect()
}

/// libpq has it compiled in. Debian and Red Hat choose the first folder.
fn default_host() -> &'static str {
    let mut folders = ["/var/run/postgresql", "/tmp"].into_iter();
    folders.find(|folder| cfg!(unix) && Path::new(folder).is_dir()).unwrap_or("localhost")
}

/// The query that says whether a server has this role.
fn test_of(role: &str) -> Result<Option<&'static str>> {
    Ok(Some(match role {
        "any" => return Ok(None),
        "read-write" => "SELECT current_setting('transaction_read_only') = 'off'",
        "read-only" => "SELECT current_setting('transaction_read_only') = 'on'",
        "primary" => "SELECT NOT pg_is_in_recovery()",
        "standby" => "SELECT pg_is_in_recovery()",
        _ => bail!(
            "`{role}` is no target_session_attrs; write any, read-write, read-only, primary, standby or prefer-standby"
        ),
    }))
}

/// `None` if the server fails the test.
fn connect_to(
    settings: &Settings,
    server: &Server,
    test: Option<&'static str>,
) -> Result<Option<Client>> {
    let mut config = driver_config(settings)?;
    config.host(server.host).port(server.port.parse()?);
    if let Some(address) = server.address {
        config.hostaddr(address.parse().context("`hostaddr` is not a numeric address")?);
    }
    let user = settings.get("user").map_or_else(whoami::username, |user| Ok(user.into()));
    let user = user.context("cannot tell your login name; set PGUSER")?;
    let database = settings.get("dbname").unwrap_or(&user);
    config.user(&user).dbname(database);
    let password = match settings.get("password") {
        Some(password) => Ok(Some(password.into())),
        None => {
            let host = if server.host == default_host() { "localhost" } else { server.host };
            password_file::find(settings.get("passfile"), [host, server.port, database, &user])
        }
    };
    if let Ok(Some(password)) = &password {
        config.password(password);
    }
    let limit = time_limit(settings)?;
    if let Some(limit) = limit {
        config.connect_timeout(limit);
    }
    let is_socket = cfg!(unix) && server.address.is_none() && server.host.starts_with('/');
    let encryption = tls::Encryption::new(settings, is_socket)?;
    let connected = within(limit, move || {
        let mut client = encryption.connect(config)?;
        let Some(test) = test else { return Ok(Some(client)) };
        let suits: bool = client.query_typed_one(test, &[])?.try_get(0)?;
        Ok(suits.then_some(client))
    });
    // The password file matters only if the server asks for a password.
    connected.map_err(|error| match password {
        Err(unused) => anyhow!("{error:#}; {unused:#}"),
        Ok(_) => error,
    })
}

fn driver_config(settings: &Settings) -> Result<Config> {
    let pairs = FOR_THE_DRIVER.iter().filter_map(|(name, own_name, default)| {
        let value = settings.get(name).or(*default)?;
        Some(format!("{own_name}='{}' ", value.replace('\\', r"\\").replace('\'', r"\'")))
    });
    let mut config: Config = pairs.collect::<String>().parse()?;
    let name = settings.get("application_name").or(settings.get("fallback_application_name"));
    config.application_name(name.unwrap_or("testsieve"));
    Ok(config)
}

fn time_limit(settings: &Settings) -> Result<Option<Duration>> {
    let given = settings.get("connect_timeout").map(|seconds| seconds.trim().parse::<i32>());
    let given = given.transpose().context("`connect_timeout` is not a number of seconds")?;
    let seconds = given.map_or(CONNECT_SECONDS, |seconds| seconds.max(0) as u64);
    Ok((seconds > 0).then(|| Duration::from_secs(seconds)))
}

/// The driver's own limit ends where the handshake begins.
fn within<T: Send + 'static>(
    limit: Option<Duration>,
    connect: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let Some(limit) = limit else { return connect() };
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || drop(sender.send(connect())))?;
    let late = |_| anyhow!("the server did not answer within {} s", limit.as_secs());
    receiver.recv_timeout(limit).map_err(late)?
}
