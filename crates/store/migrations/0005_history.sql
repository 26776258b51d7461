-- The outputs that ranking learns from: no dry runs, and none from a rig that broke.
CREATE TABLE batches (
    output BIGINT PRIMARY KEY,
    build TEXT NOT NULL,
    -- For imported results, when they ran, or else when they were imported.
    ran_at BIGINT NOT NULL,
    has_time BIGINT NOT NULL,
    -- A document: the changed files.
    changes TEXT NOT NULL,
    -- A digit for each result: why its test was selected.
    causes TEXT NOT NULL,
    results BIGINT NOT NULL,
    failures BIGINT NOT NULL
);
CREATE INDEX batches_by_time ON batches (ran_at, output);

INSERT INTO batches
SELECT id, CASE selection WHEN '' THEN digest ELSE selection END, received_at, 1, '', '',
    (SELECT count(*) FROM results WHERE output = id),
    (SELECT count(*) FROM results WHERE output = id AND outcome = 'fail')
FROM outputs;

-- What was last fitted to the history, as JSON.
CREATE TABLE models (
    name TEXT PRIMARY KEY,
    json TEXT NOT NULL
);

-- The first refit makes the tracks of the results that are here.
INSERT INTO models SELECT 'last-fit', '{"disorders": 1}' WHERE EXISTS (SELECT 1 FROM outputs);

-- How often in a row a suite, or an atomic test, was deferred.
CREATE TABLE deferrals (
    product TEXT NOT NULL,
    environment TEXT NOT NULL,
    tests TEXT NOT NULL,
    times BIGINT NOT NULL,
    deferred_at BIGINT NOT NULL,
    PRIMARY KEY (product, environment, tests)
) /* clustered */;
