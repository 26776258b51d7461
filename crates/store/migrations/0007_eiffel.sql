-- What is kept of each Eiffel event that bears on tests.
CREATE TABLE eiffel_events (
    id TEXT PRIMARY KEY,
    -- The commit, identity or name by which it is traced.
    name TEXT NOT NULL,
    received_at BIGINT NOT NULL,
    json TEXT NOT NULL
);
CREATE INDEX eiffel_events_by_name ON eiffel_events (name) WHERE name <> '';

-- For following links backwards. The target may never come.
CREATE TABLE eiffel_links (
    target TEXT NOT NULL,
    link TEXT NOT NULL,
    source TEXT NOT NULL,
    PRIMARY KEY (target, link, source)
) /* clustered */;

-- The events, come or not, that an output was made from. When one arrives, it is made again.
CREATE TABLE eiffel_uses (
    output BIGINT NOT NULL,
    event TEXT NOT NULL,
    -- 1 for the events that are its results.
    is_result BIGINT NOT NULL,
    PRIMARY KEY (output, event, is_result)
) /* clustered */;
CREATE INDEX eiffel_uses_by_event ON eiffel_uses (event);

-- Messages that are no sound events.
CREATE TABLE eiffel_set_aside (
    digest TEXT PRIMARY KEY,
    received_at BIGINT NOT NULL,
    place TEXT NOT NULL,
    reason TEXT NOT NULL,
    message TEXT NOT NULL
);

-- Selections and results whose events the broker has not confirmed yet.
CREATE TABLE eiffel_outbox (
    id BIGINT PRIMARY KEY,
    -- How many of its events are confirmed.
    confirmed BIGINT NOT NULL,
    -- One process sends at a time, until its lease ends.
    sender TEXT NOT NULL,
    leased_until BIGINT NOT NULL
);

-- Apart from its progress, which changes often.
CREATE TABLE eiffel_notices (
    id BIGINT PRIMARY KEY,
    json TEXT NOT NULL
);
