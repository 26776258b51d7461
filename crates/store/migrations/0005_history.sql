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
    causes TEXT NOT NULL
);
CREATE INDEX batches_by_time ON batches (ran_at, output);

INSERT INTO batches
SELECT id, CASE selection WHEN '' THEN digest ELSE selection END, received_at, 1, '', '' FROM outputs;
