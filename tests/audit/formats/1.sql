BEGIN TRANSACTION;
CREATE TABLE audit_format (
	version INTEGER NOT NULL,
	PRIMARY KEY (version)
);
INSERT INTO "audit_format" VALUES(1);
CREATE TABLE calls (
	time TEXT NOT NULL,
	caller TEXT NOT NULL,
	role TEXT,
	method TEXT NOT NULL,
	source TEXT,
	tool TEXT,
	arguments TEXT,
	statement TEXT,
	verdict TEXT NOT NULL,
	reason TEXT,
	duration_ms DOUBLE NOT NULL,
	bytes BIGINT NOT NULL,
	intent TEXT,
	outcome_of TEXT,
	chain INTEGER NOT NULL,
	position BIGINT NOT NULL,
	seal TEXT NOT NULL,
	PRIMARY KEY (chain, position)
);
INSERT INTO "calls" VALUES('2027-01-15T08:00:00.000Z','ada','support','tools/call',NULL,'read','{"name":"Zoë 😀"}',NULL,'ok',NULL,1.25,70000,NULL,NULL,1,2,'1f619da8edc43e81936a12318e555c6c');
INSERT INTO "calls" VALUES('2027-01-15T08:00:01.000Z','ada','support','tools/call','shop','written',NULL,'delete from t','unknown',NULL,0.0,0,'d5ad22c5fe18e0dc9a8a0a2b',NULL,1,3,'d655949f374e456a478eb94b909053b0');
INSERT INTO "calls" VALUES('2027-01-15T08:00:01.000Z','ada','support','tools/call','shop','written',NULL,'delete from t','ok',NULL,0.0,0,NULL,'d5ad22c5fe18e0dc9a8a0a2b',1,4,'bdc4bb4730a161ef95a8f99d50257274');
INSERT INTO "calls" VALUES('2027-01-15T08:00:02.000Z','ada','support','tools/call',NULL,'interrupted',NULL,NULL,'unknown',NULL,0.0,0,'bd7dc9499917013517c557ac',NULL,1,5,'a0bfbadef9e3a57d7618c08f950e446c');
INSERT INTO "calls" VALUES('2027-01-15T08:00:03.000Z','ada',NULL,'tools/call',NULL,'refused',NULL,NULL,'denied','denied',0.0,0,NULL,NULL,1,6,'502bd9f7c3c5ce27f0f664f3d8fd390b');
CREATE TABLE chains (
	id INTEGER NOT NULL,
	key_id TEXT NOT NULL,
	tail TEXT NOT NULL,
	head TEXT NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "chains" VALUES(1,'d13f636b','1:a397003cb928ca7135c4ab0630e61aaf:3596f5d7d5f4c96710b4d7428bb5974b','6:502bd9f7c3c5ce27f0f664f3d8fd390b:5c5bee13187689a27bbc96adbc459d75');
CREATE INDEX ix_calls_time ON calls (time);
CREATE INDEX ix_calls_outcome_of ON calls (outcome_of) WHERE outcome_of IS NOT NULL;
COMMIT;
