-- The files of watched folders that have been taken in, each by a digest of its path, size and
-- time, so that a restart need not read them again.
CREATE TABLE watched_files (
    stamp TEXT PRIMARY KEY
) /* clustered */;

CREATE INDEX selections_by_age ON selections (selected_at);
