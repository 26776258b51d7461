-- Summaries for the dashboard, so that no page reads all results. A day counts from 1970, in UTC.

CREATE TABLE days (
    day BIGINT NOT NULL,
    product TEXT NOT NULL,
    selections BIGINT NOT NULL,
    tests_run BIGINT NOT NULL,
    tests_skipped BIGINT NOT NULL,
    tests_skippable BIGINT NOT NULL,
    seconds_saved DOUBLE PRECISION NOT NULL,
    seconds_spent DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (day, product)
) /* clustered */;

INSERT INTO days
SELECT day, product, sum(selections), sum(run), sum(skipped), sum(skippable), sum(saved), sum(spent) FROM (
    SELECT selected_at / 86400000000 AS day, product, 1 AS selections, tests_run AS run, tests_skipped AS skipped,
           tests_skippable AS skippable, seconds_saved AS saved, 0 AS spent FROM selections
    UNION ALL
    SELECT received_at / 86400000000, product, 0, 0, 0, 0, 0, seconds FROM outputs JOIN results ON output = id
) AS each_one GROUP BY day, product;

-- The rig time that each cause took.
CREATE TABLE costs (
    day BIGINT NOT NULL,
    kind TEXT NOT NULL,
    path TEXT NOT NULL,
    seconds DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (day, kind, path)
) /* clustered */;

-- What became of each selection.
CREATE TABLE overviews (
    selection TEXT PRIMARY KEY,
    product TEXT NOT NULL,
    environment TEXT NOT NULL,
    branch TEXT NOT NULL,
    revision TEXT NOT NULL,
    selected_at BIGINT NOT NULL,
    active_at BIGINT NOT NULL,
    -- JSON: each set's counts.
    sets TEXT NOT NULL,
    -- JSON: the indices of the units that have no result yet.
    pending TEXT NOT NULL
);
CREATE INDEX overviews_by_branch ON overviews (branch, selected_at);
CREATE INDEX overviews_by_time ON overviews (selected_at);

-- Each test of a revision, from its first selection to its last result. The subject is a digest of
-- the product, the environment and the revision.
CREATE TABLE turnarounds (
    began_at BIGINT NOT NULL,
    subject TEXT NOT NULL,
    product TEXT NOT NULL,
    branch TEXT NOT NULL,
    ended_at BIGINT NOT NULL,
    -- JSON: the sets that have no result yet.
    waiting TEXT NOT NULL,
    PRIMARY KEY (began_at, subject)
) /* clustered */;
CREATE INDEX turnarounds_by_subject ON turnarounds (subject, began_at);

-- Where a test's last results stand: "output:position," for each, latest first. An index of all
-- results by test would double the cost of booking them.
CREATE TABLE recent_results (
    test TEXT NOT NULL,
    product TEXT NOT NULL,
    places TEXT NOT NULL,
    PRIMARY KEY (test, product)
) /* clustered */;

CREATE INDEX outputs_by_selection ON outputs (selection);
