-- Each test's last runs as JSON, kept in the transaction that books an output.
CREATE TABLE tracks (
    product TEXT NOT NULL,
    test TEXT NOT NULL,
    track TEXT NOT NULL,
    PRIMARY KEY (product, test)
) /* clustered */;
