-- SPDX-License-Identifier: GPL-2.0
--
-- sqlite3's work in the benchmark: small durable transactions on an indexed table, then a scan.
-- The output of the first query is the script of the transactions.
CREATE TABLE notes(id INTEGER PRIMARY KEY, topic INTEGER, body TEXT);
CREATE INDEX by_topic ON notes(topic);
.once transactions.sql
SELECT printf('INSERT INTO notes(topic, body) SELECT (value * 7919 + %d) %% 1000, hex(zeroblob(100))
	       FROM generate_series(1, 50);', value) FROM generate_series(1, 200);
.read transactions.sql
SELECT count(DISTINCT topic), sum(length(body)) FROM notes;
