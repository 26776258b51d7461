-- One row for each coverage run or import. Passes and failures of frames that are known by
-- function also stand in their tables under the frame's family, in place of its key.
CREATE TABLE traces (
    id TEXT PRIMARY KEY,
    product TEXT NOT NULL,
    family TEXT NOT NULL,
    began_at BIGINT NOT NULL,
    traced_at BIGINT NOT NULL,
    rig TEXT NOT NULL,
    recorder TEXT NOT NULL,
    frame TEXT NOT NULL,
    -- A document: each unit's footprint.
    footprints TEXT NOT NULL
);
CREATE INDEX traces_by_time ON traces (product, traced_at);
