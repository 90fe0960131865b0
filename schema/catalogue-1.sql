PRAGMA application_id = 1399344502;

PRAGMA user_version = 1;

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
    box TEXT,
    label TEXT,
    "group" TEXT,
    digest BLOB NOT NULL,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    size INTEGER,
    stamp INTEGER,
    own_label BOOLEAN NOT NULL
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
    size INTEGER,
    stamp INTEGER
);

CREATE INDEX ix_skipped_path ON skipped (path);
