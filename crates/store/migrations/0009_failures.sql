-- Each time that some test code failed on a frame. Repeated failures ask for repeated passes.
CREATE TABLE failed_attempts (
    frame_key TEXT NOT NULL,
    code TEXT NOT NULL,
    selection TEXT NOT NULL,
    -- Tells the attempts of a selection apart; empty if only a pass on retry has told of it.
    started TEXT NOT NULL,
    -- Zero if it is in no output yet.
    output BIGINT NOT NULL,
    PRIMARY KEY (frame_key, code, selection, started)
) /* clustered */;

-- The failures among the results, each by a digest of its test and its start. A failure may arrive
-- both by itself and in an output, and is history only once.
CREATE TABLE known_failures (
    failure TEXT NOT NULL,
    selection TEXT NOT NULL,
    received_at BIGINT NOT NULL,
    PRIMARY KEY (failure, selection)
) /* clustered */;
