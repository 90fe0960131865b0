PRAGMA application_id = 1399344502;

PRAGMA user_version = 2;

CREATE TABLE blobs (
    name TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (name)
);

CREATE TABLE fitted (
    name TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    npy BLOB NOT NULL,
    PRIMARY KEY (name)
);

CREATE TABLE items (
    id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    "key" INTEGER NOT NULL,
    path TEXT NOT NULL,
    page INTEGER,
    box TEXT,
    polygon TEXT,
    digest BLOB NOT NULL,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    size FLOAT,
    size_mm FLOAT,
    origin INTEGER NOT NULL,
    inner_label TEXT,
    inner_meta TEXT,
    file_size INTEGER,
    stamp INTEGER,
    source_label TEXT,
    source_group TEXT,
    meta TEXT,
    own_label TEXT,
    own_group TEXT,
    label TEXT GENERATED ALWAYS AS (nullif(coalesce(own_label, source_label), '')),
    "group" TEXT GENERATED ALWAYS AS (nullif(coalesce(own_group, source_group), ''))
);

CREATE INDEX ix_items_path ON items (path);

CREATE TABLE properties (
    name TEXT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (name)
);

CREATE TABLE prototypes (
    label TEXT NOT NULL,
    number INTEGER NOT NULL,
    members INTEGER NOT NULL,
    class_digest BLOB NOT NULL,
    checksum INTEGER NOT NULL,
    codes BLOB NOT NULL,
    weights BLOB,
    PRIMARY KEY (label, number)
);

CREATE TABLE renames (
    former TEXT NOT NULL,
    present TEXT NOT NULL
);

CREATE TABLE retired (
    number INTEGER NOT NULL,
    path TEXT,
    page INTEGER,
    box TEXT,
    digest BLOB NOT NULL,
    checksum INTEGER,
    own_label TEXT,
    own_group TEXT,
    PRIMARY KEY (number)
);

CREATE INDEX ix_retired_digest ON retired (digest);

CREATE INDEX ix_retired_path ON retired (path);

CREATE TABLE shapes (
    id INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    codes BLOB NOT NULL,
    weights BLOB,
    ink BLOB NOT NULL,
    PRIMARY KEY (id)
);

CREATE TABLE skipped (
    path TEXT NOT NULL,
    box TEXT,
    cause TEXT NOT NULL,
    page INTEGER,
    file_size INTEGER,
    stamp INTEGER
);

CREATE INDEX ix_skipped_path ON skipped (path);
