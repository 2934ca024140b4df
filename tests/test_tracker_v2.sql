-- A state of format version 2, as a dump. Never regenerate it: files like it must go on working.

CREATE TABLE batches(id VARCHAR);
INSERT INTO batches VALUES ('first');

CREATE TABLE counts(c0 INTEGER, c1 INTEGER, c2 INTEGER, c3 INTEGER, code INTEGER, "label" INTEGER, n BIGINT, even BIGINT, odd BIGINT, reduct_key BIGINT);
INSERT INTO counts VALUES (3, 3, 2, 2, 2, 2, 2, 17046057166, 11854862039, 17046057166);
INSERT INTO counts VALUES (5, 3, 2, 2, 4, 4, 1, 23242437214, 11854862039, 23242437214);
INSERT INTO counts VALUES (5, 3, 4, 0, 2, 2, 3, 30993924308, 6829532457, 30993924308);

CREATE TABLE "dictionary"("attribute" INTEGER, "value" VARCHAR, code INTEGER);
INSERT INTO dictionary VALUES (2, 'x', 2);
INSERT INTO dictionary VALUES (2, 'y', 4);
INSERT INTO dictionary VALUES (3, '0.5', 2);
INSERT INTO dictionary VALUES (4, 'n', 2);
INSERT INTO dictionary VALUES (4, 'y', 4);
INSERT INTO dictionary VALUES (6, '[2, 3]', 2);
INSERT INTO dictionary VALUES (6, '[4, 3]', 4);

CREATE TABLE proofs("attribute" INTEGER, granule INTEGER[]);
INSERT INTO proofs VALUES (2, [5, 3, 2, 2, 4]);
INSERT INTO proofs VALUES (2, [5, 3, 4, 0, 2]);

CREATE TABLE roughsql_tracker(format INTEGER, settings VARCHAR, standing VARCHAR);
INSERT INTO roughsql_tracker VALUES (2, '{"fields": [{"name": "pay", "domain": "number", "cuts": [["float", "2000.0"]], "example": null, "notation": {"marks": [".", ","], "decimal": ".", "unit": ""}}, {"name": "day", "domain": "timestamp", "cuts": [["str", "2024-06-01"]], "example": "2024-03-14", "notation": {"marks": [], "layout": "d/m/Y", "takes_iso": false, "precision": "day"}}, {"name": "town", "domain": "text", "cuts": null, "example": null}, {"name": "rate", "domain": "float32", "cuts": null, "example": null}, {"name": "d", "domain": "text", "cuts": null, "example": null}, {"name": "e", "domain": "number", "cuts": null, "example": null}], "ignored": ["w"], "beta": "1", "na": ["-99.9"], "missing": "value", "decisions": 2, "weight": "w"}', '{"witnesses": [1, 0, 0, 0], "reduct": [0, 2], "rows": 6, "positive": 6, "stored": 3, "batches": 1}');
