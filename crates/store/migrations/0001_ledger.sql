-- The same text runs on SQLite and PostgreSQL. Times are microseconds since 1970. No column is
-- null: an absent text is empty. SQLite stores each table marked "clustered" WITHOUT ROWID.

-- File lists and test plans as JSON, by the digest of that text.
CREATE TABLE documents (
    digest TEXT PRIMARY KEY,
    stored_at BIGINT NOT NULL,
    json TEXT NOT NULL
);

CREATE TABLE builds (
    digest TEXT PRIMARY KEY,
    product TEXT NOT NULL,
    component TEXT NOT NULL,
    revision TEXT NOT NULL,
    received_at BIGINT NOT NULL,
    json TEXT NOT NULL
);
CREATE INDEX builds_by_revision ON builds (product, revision);

CREATE TABLE latest_builds (
    product TEXT NOT NULL,
    component TEXT NOT NULL,
    built_at BIGINT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (product, component)
);

-- The otherwise unclaimed files that builds used.
CREATE TABLE claims (
    path TEXT NOT NULL,
    id TEXT NOT NULL,
    product TEXT NOT NULL,
    component TEXT NOT NULL,
    seen TEXT NOT NULL,
    built_at BIGINT NOT NULL,
    PRIMARY KEY (path, id, product, component)
) /* clustered */;

CREATE TABLE selections (
    id TEXT PRIMARY KEY,
    product TEXT NOT NULL,
    environment TEXT NOT NULL,
    revision TEXT NOT NULL,
    branch TEXT NOT NULL,
    selected_at BIGINT NOT NULL,
    frame_key TEXT NOT NULL,
    tests_run BIGINT NOT NULL,
    tests_skipped BIGINT NOT NULL,
    tests_skippable BIGINT NOT NULL,
    seconds_saved DOUBLE PRECISION NOT NULL,
    frame TEXT NOT NULL,
    -- A document: each unit's reasons, or the output that proves it.
    verdicts TEXT NOT NULL
);
CREATE INDEX selections_by_time ON selections (product, environment, selected_at);

-- The answers for one test set that some selection's totals include already.
CREATE TABLE counted (
    answer TEXT PRIMARY KEY,
    counted_at BIGINT NOT NULL
) /* clustered */;

-- The outputs on whose strength a selection skipped tests.
CREATE TABLE reliances (
    output BIGINT NOT NULL,
    selection TEXT NOT NULL,
    PRIMARY KEY (output, selection)
) /* clustered */;

-- One row for each Robot output that was booked.
CREATE TABLE outputs (
    id BIGINT PRIMARY KEY,
    digest TEXT NOT NULL,
    product TEXT NOT NULL,
    environment TEXT NOT NULL,
    selection TEXT NOT NULL,
    rig TEXT NOT NULL,
    job_url TEXT NOT NULL,
    recorder TEXT NOT NULL,
    robot_version TEXT NOT NULL,
    -- Zero for an output that is history only.
    selected_at BIGINT NOT NULL,
    received_at BIGINT NOT NULL
);
CREATE INDEX outputs_by_digest ON outputs (digest);
CREATE INDEX outputs_by_time ON outputs (product, environment, selected_at);

CREATE TABLE results (
    output BIGINT NOT NULL,
    position BIGINT NOT NULL,
    test TEXT NOT NULL,
    outcome TEXT NOT NULL,
    seconds DOUBLE PRECISION NOT NULL,
    message TEXT NOT NULL,
    PRIMARY KEY (output, position)
) /* clustered */;

-- The tables from here to suites are the summary that selection reads. They are kept in the
-- transaction that books an output.

-- The latest clean pass of a unit on a frame. A variant is a combination of what may later rule
-- one pass out and leave another: leftovers, rig, recorder and Robot version.
CREATE TABLE passes (
    frame_key TEXT NOT NULL,
    unit TEXT NOT NULL,
    variant BIGINT NOT NULL,
    passed_at BIGINT NOT NULL,
    output BIGINT NOT NULL,
    PRIMARY KEY (frame_key, unit, variant)
) /* clustered */;

CREATE TABLE failures (
    frame_key TEXT NOT NULL,
    code TEXT NOT NULL,
    -- The test's index in its suite, or -1 for the whole suite.
    test BIGINT NOT NULL,
    failed_at BIGINT NOT NULL,
    PRIMARY KEY (frame_key, code, test)
) /* clustered */;

-- Failures on a build that is not known.
CREATE TABLE loose_failures (
    product TEXT NOT NULL,
    source TEXT NOT NULL,
    failed_at BIGINT NOT NULL,
    PRIMARY KEY (product, source)
) /* clustered */;

-- A suite's last pass on any frame, to say what changed since, and its duration.
CREATE TABLE suites (
    product TEXT NOT NULL,
    environment TEXT NOT NULL,
    path TEXT NOT NULL,
    selection TEXT NOT NULL,
    passed_at BIGINT NOT NULL,
    seconds_per_test DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (product, environment, path)
) /* clustered */;

CREATE TABLE escapes (
    output BIGINT NOT NULL,
    test TEXT NOT NULL,
    PRIMARY KEY (output, test)
);

CREATE TABLE revocations (
    rig TEXT NOT NULL,
    since BIGINT NOT NULL,
    revoked_at BIGINT NOT NULL,
    reason TEXT NOT NULL,
    revoker TEXT NOT NULL
);

CREATE TABLE tokens (
    name TEXT PRIMARY KEY,
    hash TEXT NOT NULL,
    writes BIGINT NOT NULL,
    created_at BIGINT NOT NULL
);
