-- A party is a person or a group. A listed party is also a chat.
-- A NULL setting has not been heard of yet, so that history may fill it in.
CREATE TABLE parties (
	key           INTEGER PRIMARY KEY AUTOINCREMENT,
	id            TEXT NOT NULL UNIQUE,
	pn            TEXT UNIQUE,
	lid           TEXT UNIQUE,
	address       TEXT NOT NULL DEFAULT '', -- the form that WhatsApp last used for the chat
	is_group      INTEGER NOT NULL,
	is_self       INTEGER NOT NULL DEFAULT 0,
	name          TEXT NOT NULL DEFAULT '',
	push_name     TEXT NOT NULL DEFAULT '',
	folded        TEXT NOT NULL DEFAULT '', -- the shown name, without case or accents
	listed        INTEGER NOT NULL DEFAULT 0,
	activity      INTEGER NOT NULL DEFAULT 0, -- a seq, as are read_through and cleared_through
	unread        INTEGER NOT NULL DEFAULT 0,
	read_through  INTEGER NOT NULL DEFAULT 0,
	cleared_through INTEGER NOT NULL DEFAULT 0,
	marked_unread INTEGER,
	archived      INTEGER,
	muted_until   INTEGER,
	has_left      INTEGER NOT NULL DEFAULT 0,
	admins_only   INTEGER NOT NULL DEFAULT 0,
	timer         INTEGER NOT NULL DEFAULT 0,
	timer_set     INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX chats_by_activity ON parties (activity) WHERE listed;
CREATE INDEX unread_chats ON parties (activity) WHERE listed AND (unread > 0 OR marked_unread);
CREATE INDEX self ON parties (key) WHERE is_self;

CREATE TABLE members (
	chat   INTEGER NOT NULL,
	person INTEGER NOT NULL,
	admin  INTEGER NOT NULL,
	PRIMARY KEY (chat, person)
) STRICT, WITHOUT ROWID;

-- Rows lie in order of arrival, so that an import appends. Their order in time is seq.
CREATE TABLE messages (
	seq       INTEGER NOT NULL UNIQUE,
	chat      INTEGER NOT NULL,
	id        TEXT NOT NULL,
	sender    INTEGER NOT NULL,
	address   TEXT NOT NULL,
	own       INTEGER NOT NULL,
	state     INTEGER NOT NULL,
	text      TEXT NOT NULL,
	file_name TEXT NOT NULL,
	reply_to  TEXT NOT NULL,
	media     BLOB,
	edited    INTEGER NOT NULL,
	expires   INTEGER,
	UNIQUE (chat, id)
) STRICT;
CREATE INDEX history ON messages (chat, seq);
CREATE INDEX disappearing ON messages (expires) WHERE expires IS NOT NULL;

-- A merged party leaves a pointer, so that the messages it wrote need not be found and rewritten.
CREATE TABLE merged (
	old INTEGER PRIMARY KEY,
	key INTEGER NOT NULL
) STRICT;

-- Its rowid is seq: results come newest first with no sort. Tags make filters part of the match.
CREATE VIRTUAL TABLE search USING fts5 (
	body, tags, content = '', columnsize = 0,
	tokenize = "unicode61 remove_diacritics 2 categories 'L* N* M* Co So'"
);
INSERT INTO search (search, rank) VALUES ('secure-delete', 1);

-- Edits and deletions that came before their message did.
CREATE TABLE early_revisions (
	chat    TEXT NOT NULL,
	id      TEXT NOT NULL,
	author  TEXT NOT NULL,
	kind    INTEGER NOT NULL,
	at      INTEGER NOT NULL,
	text    TEXT NOT NULL,
	media   BLOB,
	expires INTEGER NOT NULL
) STRICT;

CREATE TABLE history_queue (id TEXT PRIMARY KEY, notice BLOB NOT NULL) STRICT;
CREATE TABLE uploads (id TEXT PRIMARY KEY, media BLOB NOT NULL, expires INTEGER NOT NULL) STRICT;
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
CREATE TABLE totals (messages INTEGER NOT NULL) STRICT;
INSERT INTO totals VALUES (0)
