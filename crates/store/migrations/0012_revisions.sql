CREATE TABLE commits (
    id TEXT PRIMARY KEY,
    subject TEXT NOT NULL,
    author TEXT NOT NULL,
    -- Both, as a search compares them.
    folded TEXT NOT NULL
);

-- When each revision was first selected for. Uncommitted changes stand at their latest time.
CREATE TABLE revisions (
    revision TEXT NOT NULL,
    branch TEXT NOT NULL,
    selected_at BIGINT NOT NULL,
    PRIMARY KEY (revision, branch)
) /* clustered */;
CREATE INDEX revisions_by_branch ON revisions (branch, selected_at);
CREATE INDEX revisions_by_time ON revisions (selected_at);

INSERT INTO revisions
SELECT revision, branch, CASE revision WHEN '' THEN max(selected_at) ELSE min(selected_at) END
FROM overviews GROUP BY revision, branch;

DROP INDEX overviews_by_branch;
CREATE INDEX overviews_by_revision ON overviews (revision, selected_at);

-- The tests of a selection that ended with anything but a clean pass.
CREATE TABLE troubles (
    selection TEXT NOT NULL,
    test TEXT NOT NULL,
    -- Empty if it is not known.
    test_set TEXT NOT NULL,
    trouble TEXT NOT NULL,
    message TEXT NOT NULL,
    PRIMARY KEY (selection, test, test_set)
) /* clustered */;

INSERT INTO troubles
SELECT o.selection, r.test, '', CASE min(r.outcome) WHEN 'fail' THEN 'failed' ELSE 'passed-on-retry' END, max(r.message)
FROM batches b JOIN outputs o ON o.id = b.output JOIN results r ON r.output = o.id
WHERE b.failures > 0 AND o.selection <> '' AND r.outcome IN ('fail', 'pass-on-retry') AND length(r.test) <= 400
GROUP BY o.selection, r.test;

-- What a suite takes beside its tests. The empty path stands for the steps of a run.
CREATE TABLE overheads (
    product TEXT NOT NULL,
    environment TEXT NOT NULL,
    path TEXT NOT NULL,
    seconds DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (product, environment, path)
) /* clustered */;
