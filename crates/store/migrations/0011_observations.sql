-- What the tests of an output were seen to use, as a document that names its groups of uses.
CREATE TABLE observations (
    output BIGINT PRIMARY KEY,
    product TEXT NOT NULL,
    document TEXT NOT NULL
);
CREATE INDEX observations_by_product ON observations (product, output);

-- Recent builds show which changes left an image as it was.
CREATE INDEX builds_by_time ON builds (product, component, received_at);

-- The otherwise unclaimed files that tests used.
CREATE TABLE test_claims (
    path TEXT NOT NULL,
    id TEXT NOT NULL,
    used_at BIGINT NOT NULL,
    PRIMARY KEY (path, id)
) /* clustered */;

-- The newest state, on each host and rig, of what tests used outside the checkout's lists.
CREATE TABLE reports (
    product TEXT NOT NULL,
    environment TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    reporter TEXT NOT NULL,
    -- A digest, which is keyed if it may be of a secret.
    value TEXT NOT NULL,
    reported_at BIGINT NOT NULL,
    changed_at BIGINT NOT NULL,
    -- When a test last used it, its value then, and for how many runs in a row that was a new one.
    used_at BIGINT NOT NULL,
    used_value TEXT NOT NULL,
    new_values BIGINT NOT NULL,
    PRIMARY KEY (product, environment, kind, name, reporter)
) /* clustered */;
