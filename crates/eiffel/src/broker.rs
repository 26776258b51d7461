//! RabbitMQ, behind calls that block. After any error, drop the connection and make another.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use futures_util::StreamExt;
use lapin::message::Delivery;
use lapin::options::*;
use lapin::types::{FieldTable, ShortString};
use lapin::uri::AMQPUri;
use lapin::{BasicProperties, Channel, Connection, ConnectionProperties, Consumer, ExchangeKind};
use tokio::runtime::Runtime;
use tokio::time::{Instant, timeout, timeout_at};

use crate::{Message, TooLarge};

/// For any answer of the broker.
const PATIENCE: Duration = Duration::from_secs(10);
const HEARTBEAT_SECONDS: u16 = 30;
/// These are stored in one transaction.
const MOST_UNACKNOWLEDGED: u16 = 500;
const MOST_BYTES_AT_ONCE: usize = 16 << 20;
/// How long a message waits for others to be stored with.
const GATHERING: Duration = Duration::from_millis(100);
const PERSISTENT: u8 = 2;

/// It holds a password, so it has no `Debug`.
#[derive(Clone)]
pub struct Broker {
    uri: AMQPUri,
    exchange: ShortString,
}

struct Line {
    channel: Channel,
    connection: Connection,
    runtime: Runtime,
}

pub struct Subscription {
    consumer: Consumer,
    /// The tag of the last message that was handed out.
    last: Option<u64>,
    line: Line,
}

pub struct Publisher {
    broker: Broker,
    /// The size of the largest message that the broker has taken.
    accepted_bytes: usize,
    line: Line,
}

impl Broker {
    pub fn new(url: &str, exchange: &str) -> Result<Self> {
        // The parser's own message may quote a part of the password, and so would a host, a port or
        // a virtual host that was cut from the password at a special character.
        let is_whole = url.split_once("://").is_some_and(|(_, rest)| {
            !rest
                .split_once(['/', '?', '#'])
                .is_some_and(|(_, after_host)| after_host.contains('@'))
        });
        let parsed = url.parse::<AMQPUri>().ok().filter(|_| is_whole);
        let mut uri = parsed.context(
            "the broker's address is not a URL such as amqps://user:password@host/vhost; write special characters as %XX",
        )?;
        uri.query.heartbeat.get_or_insert(HEARTBEAT_SECONDS);
        uri.query.connection_timeout.get_or_insert(PATIENCE.as_millis() as u64);
        Ok(Self { uri, exchange: short(exchange)? })
    }

    /// Without user and password.
    pub fn name(&self) -> String {
        let authority = &self.uri.authority;
        format!("the exchange {} at {}:{}", self.exchange, authority.host, authority.port)
    }

    /// The exchange belongs to the site, so it is only checked for.
    fn connect(&self) -> Result<Line> {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let (connection, channel) = within_patience(&runtime, async {
            let properties =
                ConnectionProperties::default().with_connection_name("testsieve".into());
            let connection = Connection::connect_uri(self.uri.clone(), properties).await?;
            let channel = connection.create_channel().await?;
            let passive = ExchangeDeclareOptions { passive: true, ..Default::default() };
            channel
                .exchange_declare(
                    self.exchange.clone(),
                    ExchangeKind::Topic,
                    passive,
                    FieldTable::default(),
                )
                .await?;
            Ok((connection, channel))
        })?;
        Ok(Line { channel, connection, runtime })
    }

    /// Makes the queue unless it exists, in whatever form, and binds it.
    pub fn subscribe(&self, queue: &str, bindings: &[String]) -> Result<Subscription> {
        let (queue, line) = (short(queue)?, self.connect()?);
        let (channel, none) = (&line.channel, FieldTable::default);
        let consumer = within_patience(&line.runtime, async {
            // A refusal closes the channel that asked.
            let probe = line.connection.create_channel().await?;
            let passive = QueueDeclareOptions { passive: true, ..Default::default() };
            if probe.queue_declare(queue.clone(), passive, none()).await.is_err() {
                channel
                    .queue_declare(queue.clone(), QueueDeclareOptions::durable(), none())
                    .await?;
            }
            for key in bindings {
                channel
                    .queue_bind(
                        queue.clone(),
                        self.exchange.clone(),
                        short(key)?,
                        Default::default(),
                        none(),
                    )
                    .await?;
            }
            channel.basic_qos(MOST_UNACKNOWLEDGED, Default::default()).await?;
            Ok(channel.basic_consume(queue, "".into(), Default::default(), none()).await?)
        })?;
        Ok(Subscription { consumer, last: None, line })
    }

    pub fn publisher(&self) -> Result<Publisher> {
        Ok(Publisher { broker: self.clone(), accepted_bytes: 0, line: self.confirming_line()? })
    }

    fn confirming_line(&self) -> Result<Line> {
        let line = self.connect()?;
        within_patience(&line.runtime, async {
            Ok(line.channel.confirm_select(Default::default()).await?)
        })?;
        Ok(line)
    }
}

impl Subscription {
    /// The routing keys and bodies of what comes within `wait`.
    pub fn receive(&mut self, wait: Duration) -> Result<Vec<(String, Vec<u8>)>> {
        self.line.runtime.block_on(async {
            let (mut messages, mut bytes, mut deadline) = (Vec::new(), 0, Instant::now() + wait);
            while messages.len() < MOST_UNACKNOWLEDGED.into() && bytes < MOST_BYTES_AT_ONCE {
                let Ok(next) = timeout_at(deadline, self.consumer.next()).await else { break };
                let Delivery { delivery_tag, routing_key, data, .. } =
                    next.context("the broker ended the subscription")??;
                deadline = deadline.min(Instant::now() + GATHERING);
                (self.last, bytes) = (Some(delivery_tag), bytes + data.len());
                messages.push((routing_key.to_string(), data));
            }
            Ok(messages)
        })
    }

    /// All that was received so far. The broker delivers anything else again.
    pub fn acknowledge(&mut self) -> Result<()> {
        let Some(tag) = self.last.take() else { return Ok(()) };
        let ack = self.line.channel.basic_ack(tag, BasicAckOptions { multiple: true });
        within_patience(&self.line.runtime, async { Ok(ack.await?) })
    }
}

impl Publisher {
    /// Adds each message that the broker has confirmed to `confirmed`, in order, even if a later
    /// one fails. [`TooLarge`] is about the first unconfirmed one, and leaves the publisher usable.
    pub fn publish(&mut self, mut messages: &[Message], confirmed: &mut usize) -> Result<()> {
        while let Some(first) = messages.first() {
            // A refusal names no message, and cancels the confirmations of the earlier ones. So a
            // message of an untried size goes alone.
            let tried =
                messages.iter().take_while(|it| it.body.len() <= self.accepted_bytes).count();
            let (batch, rest) = messages.split_at(tried.max(1));
            match self.publish_together(batch, confirmed) {
                Ok(()) => self.accepted_bytes = self.accepted_bytes.max(first.body.len()),
                Err(error) if tried == 0 && is_about_size(&error) => {
                    self.line = self.broker.confirming_line()?;
                    return Err(TooLarge(error.to_string()).into());
                }
                Err(error) => return Err(error),
            }
            messages = rest;
        }
        Ok(())
    }

    fn publish_together(&self, messages: &[Message], confirmed: &mut usize) -> Result<()> {
        within_patience(&self.line.runtime, async {
            let (mut pending, mut outcome) = (Vec::new(), Ok(()));
            for message in messages {
                let properties = BasicProperties::default()
                    .with_content_type("application/json".into())
                    .with_delivery_mode(PERSISTENT)
                    .with_message_id(short(&message.id)?);
                let (exchange, key) = (self.broker.exchange.clone(), short(&message.routing_key)?);
                let sent = self.line.channel.basic_publish(
                    exchange,
                    key,
                    Default::default(),
                    message.body.as_bytes(),
                    properties,
                );
                outcome = sent.await.map(|confirmation| pending.push(confirmation));
                if outcome.is_err() {
                    break;
                }
            }
            for confirmation in pending {
                ensure!(confirmation.await?.is_ack(), "the broker refused an event");
                *confirmed += 1;
            }
            Ok(outcome?)
        })
    }

    pub fn is_connected(&self) -> bool {
        self.line.channel.status().connected()
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        let close = self.connection.close(200, "done".into());
        let _ = self.runtime.block_on(async { timeout(Duration::from_secs(1), close).await });
    }
}

fn within_patience<T>(runtime: &Runtime, work: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = runtime.block_on(async { timeout(PATIENCE, work).await });
    // Each of the client's errors repeats its cause.
    outcome.context("the broker did not answer in time")?.map_err(|error| anyhow!("{error}"))
}

/// RabbitMQ has no code of its own for this.
fn is_about_size(error: &anyhow::Error) -> bool {
    error.to_string().contains("PRECONDITION_FAILED - message size")
}

fn short(name: &str) -> Result<ShortString> {
    ShortString::try_new(name)
        .map_err(|_| anyhow!("`{name:.40}…` is longer than the 255 bytes that AMQP allows"))
}

#[cfg(test)]
mod tests {
    use super::Broker;

    #[test]
    fn no_part_of_a_password_is_taken_for_the_address() {
        for url in [
            "amqp://user:123/secret@host",
            "amqp://user:123#secret@host",
            "amqp://user:123?secret@host",
            "amqp:/user:secret@host",
            "user:secret@host",
        ] {
            let error = format!("{:#}", Broker::new(url, "x").err().expect(url));
            assert!(error.contains("%XX") && !error.contains("secret"), "{error}");
        }
        let broker = Broker::new("amqps://user:123%23secret@host/a?heartbeat=5", "x").unwrap();
        assert_eq!(broker.name(), "the exchange x at host:5671");
    }
}
