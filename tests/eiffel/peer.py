"""The other end of the exchange. eiffellib makes, sends, hears and validates events; pika, on which
it is built, does what it cannot: make the topology, and move raw messages in bulk."""

import json
import os
import queue
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import jsonschema
import pika
from eiffellib import events
from eiffellib.publishers import RabbitMQPublisher
from eiffellib.subscribers import RabbitMQSubscriber

EXCHANGE = os.environ.get("TESTSIEVE_EIFFEL_EXCHANGE", "")
QUEUE = f"{EXCHANGE}-peer"
FROM_TESTSIEVE = "eiffel.*.*.*.example.lab"
PATIENCE_SECONDS = 120


def channel() -> Any:
    url = os.environ["TESTSIEVE_EIFFEL_BROKER"]
    return pika.BlockingConnection(pika.URLParameters(url)).channel()


def login() -> dict[str, Any]:
    url = urlsplit(os.environ["TESTSIEVE_EIFFEL_BROKER"])
    account = {"username": url.username, "password": url.password}
    return {"host": url.hostname, "port": url.port, "ssl": False, "exchange": EXCHANGE, **account}


def prepare() -> None:
    """testsieve's queue comes first too, so that nothing is sent before it exists."""
    line = channel()
    line.exchange_declare(EXCHANGE, "topic", durable=True)
    for name, key in [(QUEUE, FROM_TESTSIEVE), (EXCHANGE, "#")]:
        line.queue_declare(name, durable=True, arguments={"x-max-length": 10**6})
        line.queue_bind(name, EXCHANGE, key)


def send(file: str) -> None:
    line = channel()
    line.tx_select()
    for body in Path(file).read_text().splitlines():
        line.basic_publish(
            EXCHANGE, "eiffel._.raw._._", body, pika.BasicProperties(delivery_mode=2)
        )
    line.tx_commit()


def drain() -> None:
    line = channel()
    waiting = line.queue_declare(QUEUE, passive=True).method.message_count
    for _, (_, _, body) in zip(range(waiting), line.consume(QUEUE, auto_ack=True)):
        print(body.decode())


def tell(commit: str, test: str) -> None:
    """That the test failed on a build of the commit, last event first."""
    made = []

    def make(kind: str, data: dict[str, Any], **links: Any) -> Any:
        event = getattr(events, f"Eiffel{kind}Event")()
        for key, value in data.items():
            event.data.add(key, value)
        for link, target in links.items():
            event.links.add(link, target)
        made.append(event)
        return event

    identifier = {"commitId": commit, "repoUri": "https://example.com/firmware"}
    change = make("SourceChangeSubmitted", {"gitIdentifier": identifier})
    composition = make("CompositionDefined", {"name": "p"}, ELEMENT=change)
    artifact = make("ArtifactCreated", {"identity": "pkg:generic/p@1"}, COMPOSITION=composition)
    lab = make("EnvironmentDefined", {"name": "lab"})
    trigger = make("TestCaseTriggered", {"testCase": {"id": test}}, IUT=artifact)
    make("TestCaseStarted", {}, TEST_CASE_EXECUTION=trigger, ENVIRONMENT=lab)
    outcome = {"verdict": "FAILED", "conclusion": "SUCCESSFUL"}
    make("TestCaseFinished", {"outcome": outcome}, TEST_CASE_EXECUTION=trigger)

    publisher = RabbitMQPublisher(routing_key=None, **login())
    publisher.start()
    for event in reversed(made):
        publisher.send_event(event)
    publisher.wait_for_unpublished_events(timeout=PATIENCE_SECONDS)


def hear(count: str) -> None:
    heard: queue.Queue[Any] = queue.Queue()
    subscriber = RabbitMQSubscriber(
        queue=QUEUE, routing_key=FROM_TESTSIEVE, queue_params={"passive": True}, **login()
    )
    subscriber.subscribe("*", lambda event, _: heard.put(event))
    subscriber.start()
    for _ in range(int(count)):
        event = heard.get(timeout=PATIENCE_SECONDS)
        event.validate()
        print(event.serialized)


def validate(file: str) -> None:
    lines = Path(file).read_text().splitlines()
    for line in lines:
        found = json.loads(line)
        known = getattr(events, found["meta"]["type"])(found["meta"]["version"])
        jsonschema.validate(found, known.schema)
    print(len(lines))


if __name__ == "__main__":
    commands = {it.__name__: it for it in [prepare, send, drain, tell, hear, validate]}
    commands[sys.argv[1]](*sys.argv[2:])
