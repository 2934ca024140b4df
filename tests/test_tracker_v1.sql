-- A state of format version 1, as a dump. Never regenerate it: files like it must go on working.

CREATE TABLE batches(id VARCHAR);
INSERT INTO batches VALUES ('first');

CREATE TABLE counts(c0 INTEGER, c1 INTEGER, c2 INTEGER, code INTEGER, "label" INTEGER, n BIGINT, even BIGINT, odd BIGINT, reduct_key BIGINT);
INSERT INTO counts VALUES (3, 2, 2, 2, 2, 1, 17046057166, 4553021638, 13847591710);
INSERT INTO counts VALUES (5, 2, 2, 4, 4, 1, 23242437214, 4553021638, 20043971758);
INSERT INTO counts VALUES (5, 4, 5, 2, 2, 1, 34869667855, 9106043276, 24596993396);

CREATE TABLE "dictionary"("attribute" INTEGER, "value" VARCHAR, code INTEGER);
INSERT INTO dictionary VALUES (1, 'x', 2);
INSERT INTO dictionary VALUES (1, 'y', 4);
INSERT INTO dictionary VALUES (2, '0.5', 2);
INSERT INTO dictionary VALUES (3, 'n', 2);
INSERT INTO dictionary VALUES (3, 'y', 4);

CREATE TABLE proofs("attribute" INTEGER, granule INTEGER[]);
INSERT INTO proofs VALUES (1, [5, 2, 2, 4]);
INSERT INTO proofs VALUES (1, [5, 4, 5, 2]);

CREATE TABLE roughsql_tracker(format INTEGER, settings VARCHAR, standing VARCHAR);
INSERT INTO roughsql_tracker VALUES (1, '{"fields": [{"name": "age", "domain": "number", "cuts": [["int", "18"]], "example": null}, {"name": "town", "domain": "text", "cuts": null, "example": null}, {"name": "rate", "domain": "number", "cuts": null, "example": null}, {"name": "d", "domain": "text", "cuts": null, "example": null}], "ignored": [], "beta": "1", "na": [], "missing": "value"}', '{"witnesses": [1, 0, 0], "reduct": [0, 1], "rows": 3, "positive": 3, "stored": 3, "batches": 1}');
