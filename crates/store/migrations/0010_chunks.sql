-- A large document is kept here, and has no row in `documents`, where `json` is always a whole text.
-- SQL that looks into documents therefore sees only the small ones, and those from before this format.
CREATE TABLE chunked_documents (
    digest TEXT PRIMARY KEY,
    stored_at BIGINT NOT NULL,
    -- The digests of its chunks, with nothing between them. A long list is cut into chunks in turn.
    list TEXT NOT NULL,
    -- How often a list must be replaced by its chunks to give the document.
    depth BIGINT NOT NULL
);

-- Shared by all documents that hold the same stretch of text.
CREATE TABLE chunks (
    digest TEXT PRIMARY KEY,
    content TEXT NOT NULL
);
