//! Moves events between RabbitMQ and the ledger, for the command line and for the sidecar.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use testsieve_core::text::count;
use testsieve_eiffel::broker::{Broker, Subscription};
use testsieve_eiffel::{EventsReply, EventsRequest, SetAside};
use testsieve_service::{Caller, Service};
use testsieve_sidecar::{Companion, Host};
use testsieve_system::{random_id, stderr};

use super::Listen;
use super::options::{BrokerOptions, QueueOptions, ServeOptions};
use super::status::describe;
use crate::global::Global;
use crate::terminal;

/// How often an idle loop looks up.
const TICK: Duration = Duration::from_millis(250);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
const REFIT_EVERY: Duration = Duration::from_secs(60);

/// Whoever a loop works for.
trait Owner {
    fn is_stopping(&self) -> bool;
    fn tell(&self, message: &str);
    fn complain(&self, error: &str);
}

struct Terminal;

impl Owner for Terminal {
    /// A signal may end the loop anywhere, since an event is acknowledged only once it is stored.
    fn is_stopping(&self) -> bool {
        false
    }

    fn tell(&self, message: &str) {
        stderr::say(message);
    }

    fn complain(&self, error: &str) {
        stderr::warn(error);
    }
}

impl Owner for Host {
    fn is_stopping(&self) -> bool {
        Host::is_stopping(self)
    }

    fn tell(&self, message: &str) {
        self.info("eiffel", message);
    }

    fn complain(&self, error: &str) {
        self.warn("eiffel", error);
    }
}

fn broker(options: &BrokerOptions) -> Result<Broker> {
    let url = options.broker.as_deref().filter(|url| !url.is_empty());
    let url = url.context(
        "name the broker in TESTSIEVE_EIFFEL_BROKER, such as amqps://user:password@host",
    )?;
    Broker::new(url, &options.exchange)
}

pub fn listen(global: &Global, options: &Listen) -> Result<ExitCode> {
    let (broker, intake) = (broker(&options.broker)?, options.intake.open()?);
    let (backend, workspace) = (super::connect(global)?, global.workspace_if_any()?);
    backend.add_events(&EventsRequest::default())?;
    // A failure to subscribe shows at once. Only a subscription that has worked is tried again.
    let mut first = Some(subscribe(&Terminal, &broker, &options.queue)?);
    let mut fitted = Instant::now();
    let mut store = |request: EventsRequest| {
        if fitted.elapsed() > REFIT_EVERY {
            testsieve_client::refit::if_due(&global.destination, workspace.as_ref());
            fitted = Instant::now();
        }
        request.deliver(&*backend, &intake)
    };
    persist(&Terminal, || {
        let subscription =
            first.take().map_or_else(|| subscribe(&Terminal, &broker, &options.queue), Ok)?;
        receive(&Terminal, subscription, &mut store)
    });
    Ok(ExitCode::SUCCESS)
}

pub fn send(service: &Service, options: &BrokerOptions) -> Result<ExitCode> {
    let (broker, sender, mut sent) = (broker(options)?, random_id()?, 0);
    let failed =
        || format!("cannot publish to {}; what is unsent stays in the outbox", broker.name());
    let mut publisher = broker.publisher().with_context(failed)?;
    while let Some(notice) = service
        .send_next(&sender, |messages, confirmed| publisher.publish(messages, confirmed))
        .with_context(failed)?
    {
        sent += notice.events;
        complain_of(&Terminal, &notice.set_aside);
    }
    if service.store().read(|ledger| ledger.count_outbox())? > 0 {
        stderr::warn("another process is sending the rest; if it has died, try again in 30 s");
    } else if sent == 0 && testsieve_client::publishing::local_domain().is_none() {
        stderr::warn("the outbox fills only while TESTSIEVE_EIFFEL_PUBLISH=1 is set");
    }
    terminal::print_lines([format!("{} sent to {}", count(sent, "event"), broker.name())])
}

pub fn companions(options: &ServeOptions) -> Result<Vec<Companion>> {
    let broker = broker(&options.broker)?;
    let mut companions: Vec<Companion> = Vec::new();
    if options.listens {
        let (broker, queue) = (broker.clone(), options.queue.clone());
        companions.push(Box::new(move |host| {
            let session = host.service().session(Caller::listener());
            persist(host, || {
                receive(host, subscribe(host, &broker, &queue)?, |request| {
                    session.receive_events(request)
                })
            });
        }));
    }
    if options.publishes {
        let sender = random_id()?;
        companions.push(Box::new(move |host| {
            persist(host, || {
                keep_sending(host, &broker, &sender)
                    .with_context(|| format!("cannot publish to {}", broker.name()))
            });
        }));
    }
    Ok(companions)
}

fn subscribe(owner: &dyn Owner, broker: &Broker, options: &QueueOptions) -> Result<Subscription> {
    let subscription = broker.subscribe(&options.queue, &options.bindings);
    let subscription =
        subscription.with_context(|| format!("cannot listen to {}", broker.name()))?;
    owner.tell(&format!("listening to {} with the queue {}", broker.name(), options.queue));
    Ok(subscription)
}

fn receive(
    owner: &dyn Owner,
    mut subscription: Subscription,
    mut store: impl FnMut(EventsRequest) -> testsieve_api::Result<EventsReply>,
) -> Result<()> {
    while !owner.is_stopping() {
        let mut request = EventsRequest::default();
        for (key, body) in
            subscription.receive(TICK).context("the connection to the broker broke")?
        {
            match testsieve_eiffel::read_message(|| format!("a message to {key}"), &body) {
                Ok(event) => request.events.push(event),
                Err(malformed) => request.set_aside.push(malformed),
            }
        }
        let reply = store(request).context("cannot store events, so they stay in the queue")?;
        subscription.acknowledge().context("the connection to the broker broke")?;
        complain_of(owner, &reply.set_aside);
    }
    Ok(())
}

fn complain_of(owner: &dyn Owner, set_aside: &[SetAside]) {
    for event in set_aside {
        owner.complain(&format!("set aside {}", describe(event)));
    }
}

fn keep_sending(host: &Host, broker: &Broker, sender: &str) -> Result<()> {
    let mut publisher = broker.publisher()?;
    host.tell(&format!("publishing to {}", broker.name()));
    while !host.is_stopping() {
        ensure!(publisher.is_connected(), "the connection broke");
        let sent = host.service().send_next(sender, |messages, confirmed| {
            ensure!(!host.is_stopping(), "the sidecar is stopping");
            publisher.publish(messages, confirmed)
        })?;
        match sent {
            Some(notice) => complain_of(host, &notice.set_aside),
            None => std::thread::sleep(TICK),
        }
    }
    Ok(())
}

/// Starts `work` again after each failure, and reports one that repeats only once.
fn persist(owner: &dyn Owner, mut work: impl FnMut() -> Result<()>) {
    let (mut pause, mut reported) = (FIRST_PAUSE, String::new());
    while !owner.is_stopping() {
        let started = Instant::now();
        let Err(error) = work() else { return };
        if started.elapsed() > LONGEST_PAUSE * 2 {
            (pause, reported) = (FIRST_PAUSE, String::new());
        }
        let error = format!("{error:#}");
        if error != reported && !owner.is_stopping() {
            owner.complain(&format!("{error}; trying again"));
            reported = error;
        }
        let until = Instant::now() + pause;
        while Instant::now() < until && !owner.is_stopping() {
            std::thread::sleep(TICK);
        }
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
