-- What is known of each test, kept in the transaction that books results: its last runs, and the
-- ranking's memory of it. An empty test stands for the product. `history refit` can remake it all.
CREATE TABLE tracks (
    product TEXT NOT NULL,
    test TEXT NOT NULL,
    track TEXT NOT NULL,
    memory TEXT NOT NULL,
    -- Zero unless it is flaky.
    flakiness BIGINT NOT NULL,
    PRIMARY KEY (product, test)
) /* clustered */;
CREATE INDEX tracks_by_flakiness ON tracks (flakiness) WHERE flakiness > 0;
