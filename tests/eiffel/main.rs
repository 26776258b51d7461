//! Eiffel events: from files, over HTTP, and through a real RabbitMQ.

#[cfg(feature = "amqp")]
mod exchange;
mod fixture;
mod import;
mod order;
mod outbox;
#[cfg(feature = "amqp")]
mod rabbitmq;
mod selection;
mod trace;
