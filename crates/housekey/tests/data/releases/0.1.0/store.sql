PRAGMA user_version = 1;
PRAGMA journal_mode = WAL;
CREATE TABLE counters (
    name TEXT PRIMARY KEY,
    count BIGINT NOT NULL
);
CREATE TABLE services (
    slug TEXT PRIMARY KEY,
    definition TEXT NOT NULL
);
CREATE TABLE accounts (
    slug TEXT PRIMARY KEY,
    definition TEXT NOT NULL
);
CREATE TABLE secrets (
    service TEXT NOT NULL,
    purpose TEXT NOT NULL,
    name TEXT NOT NULL,
    sealed TEXT NOT NULL,
    PRIMARY KEY (service, purpose, name)
);
CREATE TABLE observations (
    service TEXT NOT NULL REFERENCES services (slug) ON DELETE CASCADE,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (service, name)
);
CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    account TEXT REFERENCES accounts (slug) ON DELETE CASCADE,
    service TEXT REFERENCES services (slug) ON DELETE CASCADE,
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    CHECK (account IS NULL OR service IS NULL)
);
CREATE TABLE approvals (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL REFERENCES accounts (slug) ON DELETE CASCADE,
    service TEXT NOT NULL REFERENCES services (slug) ON DELETE CASCADE,
    -- Cleared once a call has received the verdict, so that the next one asks afresh.
    fingerprint TEXT UNIQUE,
    question TEXT NOT NULL,
    status TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX approvals_by_account ON approvals (account, status);
CREATE TABLE rules (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL REFERENCES accounts (slug) ON DELETE CASCADE,
    service TEXT NOT NULL REFERENCES services (slug) ON DELETE CASCADE,
    rule TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    UNIQUE (account, service, rule)
);
CREATE TABLE proposals (
    account TEXT NOT NULL REFERENCES accounts (slug) ON DELETE CASCADE,
    service TEXT NOT NULL REFERENCES services (slug) ON DELETE CASCADE,
    name TEXT NOT NULL,
    reason TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (service, name, account)
);
CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    time BIGINT NOT NULL,
    account TEXT,
    service TEXT,
    tool TEXT NOT NULL,
    capability TEXT,
    outcome TEXT NOT NULL,
    duration_ms BIGINT,
    arguments TEXT,
    result TEXT,
    approval TEXT,
    detail TEXT
);
INSERT INTO counters VALUES ('revision', 3);
INSERT INTO counters VALUES ('epoch', 23);
INSERT INTO counters VALUES ('audit_days', 365000);
INSERT INTO services VALUES ('attic', '{"archived":true,"description":"","kind":"process","logBodies":true,"name":"attic","redact":{},"redactResults":{},"roles":{},"root":"/","slug":"attic","tools":{"dust":{"argv":["echo","dust"]}}}');
INSERT INTO services VALUES ('cabin', '{"archived":false,"description":"","entities":["lock.doo?"],"kind":"house","logBodies":true,"name":"cabin","redact":{},"redactResults":{},"roles":{},"slug":"cabin","token":"${env:HOUSE_TOKEN}","unattended":["lock_unlock"],"url":"http://127.0.0.1:18432"}');
INSERT INTO services VALUES ('feed', '{"archived":false,"auth":"headers","capabilities":["tools"],"description":"","endpoint":"http://127.0.0.1:18431/feed?key=${env:QUERY_KEY}","forwardIdentity":true,"keywords":["news"],"kind":"proxy","logBodies":true,"name":"feed","onDemand":true,"redact":{},"redactResults":{},"roles":{},"slug":"feed"}');
INSERT INTO services VALUES ('home', '{"archived":false,"description":"","entities":["light.*","lock.door"],"kind":"house","logBodies":true,"name":"home","redact":{},"redactResults":{},"roles":{"reader":["states"]},"slug":"home","url":"http://127.0.0.1:18432"}');
INSERT INTO services VALUES ('lab', '{"archived":false,"description":"Commands on this machine, with ünïcödé","env":{"ALIAS":"${env:API_KEY}","MODE":"1.10"},"keywords":["shell","files"],"kind":"process","logBodies":true,"name":"The lab","proposals":true,"redact":{"say":["text"]},"redactResults":{"say*":["session.cookie"]},"roles":{"reader":["say","look.*","(?!wipe)s[a-z]*ts"]},"root":"/usr","scope":"workshop","shell":{"allow":["echo","git status"],"programs":["labctl: subcommands status restart"]},"slug":"lab","timeoutMs":120000,"tools":{"fail":{"argv":["false"]},"look":{"argv":["ls","-d","--","{path}"],"group":"files","params":{"path":{"guard":"project","type":"string"}}},"look_home":{"argv":["ls","-d","--","{path}"],"group":"files","params":{"path":{"guard":"user","type":"string"}}},"say":{"argv":["echo","{text}","--count={count}"],"description":"Repeat a text","idempotent":true,"params":{"count":{"default":1,"maximum":18446744073709551616,"minimum":1,"type":"integer"},"text":{"type":"string"}},"readOnly":true,"successHint":"Say no more"},"secrets":{"argv":["printenv","API_KEY","ALIAS","MODE"],"readOnly":true},"slow":{"argv":["sleep","60"],"timeoutMs":1000},"wipe":{"argv":["echo","wiped","{what}"],"destructive":true,"exclusive":true,"params":{"what":{"type":"string"}}}}}');
INSERT INTO services VALUES ('laptop', '{"archived":false,"description":"A server that dials in","kind":"tunnel","logBodies":true,"name":"laptop","redact":{},"redactResults":{},"roles":{},"slug":"laptop"}');
INSERT INTO services VALUES ('notes', '{"archived":false,"capabilities":["tools","prompts","resources","completions"],"command":["sh","${env:HOME}/server.sh","${env:WORD}"],"cwd":"/","description":"","env":{"MODE":"plain"},"kind":"stdio","logBodies":false,"name":"notes","redact":{},"redactResults":{},"roles":{"reader":{"prompts":["daily"],"resources":["notes://public/*"],"tools":["read_*"]}},"slug":"notes","timeoutMs":600000}');
INSERT INTO services VALUES ('wiki', '{"archived":false,"auth":"oauth","description":"","endpoint":"http://127.0.0.1:18431/wiki","forwardIdentity":false,"kind":"proxy","logBodies":false,"name":"wiki","redact":{},"redactResults":{},"roles":{},"slug":"wiki"}');
INSERT INTO accounts VALUES ('careful', '{"slug":"careful","name":"careful","description":"","grants":{"feed":["all:approval"],"home":["all:approval"],"lab":["reader","all:approval"],"laptop":["all:approval"],"notes":["all:approval"]}}');
INSERT INTO accounts VALUES ('idle', '{"slug":"idle","name":"idle","description":"","grants":{}}');
INSERT INTO accounts VALUES ('reader', '{"slug":"reader","name":"reader","description":"","grants":{"home":["reader"],"lab":["reader"],"laptop":["reader"],"notes":["reader"]}}');
INSERT INTO accounts VALUES ('trusted', '{"slug":"trusted","name":"Trusted","description":"Runs everything","grants":{"attic":["all"],"cabin":["all"],"feed":["all"],"home":["all"],"lab":["all"],"laptop":["all"],"notes":["all"],"wiki":["all"]}}');
INSERT INTO secrets VALUES ('lab', 'credential', 'API_KEY', 'Uhjfc7pp5fLNrfgAhKbho74RMKGB_tP8OUrcU-AGSqVWc-5Wsxcv5Mv_Ag');
INSERT INTO secrets VALUES ('notes', 'credential', 'API_KEY', 'pCUWrMJB1-HCdBea_VgYaKcRv5IfOdKv1vVWot4Q_4xGy5rQf0r3WqfXyzce');
INSERT INTO secrets VALUES ('notes', 'credential', 'WORD', 'srcmbYFSy1__xnY3wbCyA_yQZN2waGrj3Z-PMxF1Zsd2GK5iXStrow');
INSERT INTO secrets VALUES ('feed', 'credential', 'Authorization', 'u8gKdGC9Kl4RWwAhoR00cb4RtTJASNLvmuH-febo3y2PLJlfBignydz0rPZR5uX4RfWv');
INSERT INTO secrets VALUES ('feed', 'credential', 'QUERY_KEY', 'w61gJNlP1cWKxUtVixr92o47WGto8wHIOnE4mYIOnuiqDAGWDw_cWTl0BNY3');
INSERT INTO secrets VALUES ('home', 'credential', 'token', '7qcTuIyfV81OflAwEj1dbfqOHpfaxnIVK-jfB7gE6_AKVPY2FzRj8em8GfMvBE8');
INSERT INTO secrets VALUES ('housekey', 'webhook', 'approvals', '4qY3wD9T5vMtbTCweX0PzmaMFtjszgZ057t2GPXXPfTsH54QIoJXdsJzy6nkKv1fu2Sc6VeJTw_5II6DaWCqlE5pRTYY4Tb_-QixQsx3zZJrcjtlTaVKtdSnPKfobgmLNpEFi9z_Ur83XTLQYxG35L4dIm1XbuREpLIV28gSlsCxtIY5lbSKpBOT7D9xfrvroK9ExpU');
INSERT INTO secrets VALUES ('wiki', 'oauth', 'http://127.0.0.1:18431', 'NNj4ZQ7kIY5pvuvlMDGq-S8SzZHOXpxZsbbFz52GqBtht35ekWM4jF0oC_vvVyEtLUb3anQIYQws0_aEM4ROQ5B1Nrpe75LotmLwx7B-OrvUoMHj3BOY-8LnOF0dB9ii_edLokAXMG08tuc1a6atPFAz-CO5-uZ28I2YjdbqVzosIC5o8zt0b6MWu6g15kp-M-JG64X27tR6zIawjS1-hH8gLTiqhRxNo8BtsfNJRfYYYgG8vFuxtuRvunY09KDYYNBg3XM7Vf586YrpakSh1c2Xq7pfNTyMrPhnOA3zgblbexQAzN-Dr840qZCMXvu2M2GMQhlfVgfKEwMyX_YYCWP6X3-LAmXTzmOxM7WPKMxjOvrt8BFz2gNNhjmhJPzWz13CfWQTBM4mxljPO0fIvMPoAjxPR63brtu400IT0K8frY3YFsoCFuv8-P7z9MT1Xjdu83zjUWnjhIjbq1D7QLljvRa5I1zwQycGXo0qZ6K6-jfwT6YHGC8Z1fdt1dawEkvPO9jIqbz791xdZbPUSxUb5qKxrddJFQI');
INSERT INTO secrets VALUES ('wiki', 'login', 'login', 'WbfQSmSB-W_5P2oSPvA8hnKtqD_2lEXElJbPRg');
INSERT INTO secrets VALUES ('later', 'origin', 'http://127.0.0.1:18431', 'f4y7eFFH2MNySgNNm5pB2k1X5vmuLxADSfqtMw');
INSERT INTO secrets VALUES ('later', 'credential', 'Authorization', 'xYpGdfeR56lFcDJccl03d7R-UbeufYP6BVSpEFxUxnnEo2fGp-ysm0FWHc6NOWFfQ1snfQ');
INSERT INTO observations VALUES ('feed', 'tools', '{"source":["http://127.0.0.1:18431/feed?key=${env:QUERY_KEY}",true],"tools":[{"inputSchema":{"type":"object"},"name":"refresh"},{"inputSchema":{"type":"object"},"name":"whoami"}]}');
INSERT INTO observations VALUES ('wiki', 'tools', '{"source":["http://127.0.0.1:18431/wiki",true],"tools":[{"inputSchema":{"type":"object"},"name":"refresh"},{"inputSchema":{"type":"object"},"name":"whoami"}]}');
INSERT INTO observations VALUES ('cabin', 'tools', '{"source":["http://127.0.0.1:18432",["lock.doo?"]],"tools":[{"name":"lock_unlock","capability":"house.lock.unlock","description":"Unlock one lock entity. For: Door (lock.door).","input_schema":{"additionalProperties":false,"properties":{"code":{"type":"string","writeOnly":true},"entity_id":{"enum":["lock.door"],"type":"string"}},"required":["entity_id"],"type":"object"},"targets":[{"entity_id":"lock.door","risk":"critical"}]},{"name":"states","capability":"house.states.read","description":"Read the house''s entities, one a line: id, name, [area], state and attributes. Without a filter, all that you may see.","input_schema":{"additionalProperties":false,"properties":{"area":{"description":"An area''s name or id","type":"string"},"domain":{"description":"The first part of an entity id, such as `light`","type":"string"},"limit":{"default":200,"minimum":1,"type":"integer"},"text":{"description":"Words to find in the id, name, area or state","type":"string"}},"type":"object"},"targets":[{"entity_id":"lock.door","risk":"read"}]}]}');
INSERT INTO observations VALUES ('home', 'tools', '{"source":["http://127.0.0.1:18432",["light.*","lock.door"]],"tools":[{"name":"light_toggle","capability":"house.light.toggle","description":"Toggle one light entity. For: Hall (light.hall).","input_schema":{"additionalProperties":false,"properties":{"entity_id":{"enum":["light.hall"],"type":"string"}},"required":["entity_id"],"type":"object"},"targets":[{"entity_id":"light.hall","risk":"write"}]},{"name":"lock_unlock","capability":"house.lock.unlock","description":"Unlock one lock entity. For: Door (lock.door).","input_schema":{"additionalProperties":false,"properties":{"code":{"type":"string","writeOnly":true},"entity_id":{"enum":["lock.door"],"type":"string"}},"required":["entity_id"],"type":"object"},"targets":[{"entity_id":"lock.door","risk":"critical"}]},{"name":"states","capability":"house.states.read","description":"Read the house''s entities, one a line: id, name, [area], state and attributes. Without a filter, all that you may see.","input_schema":{"additionalProperties":false,"properties":{"area":{"description":"An area''s name or id","type":"string"},"domain":{"description":"The first part of an entity id, such as `light`","type":"string"},"limit":{"default":200,"minimum":1,"type":"integer"},"text":{"description":"Words to find in the id, name, area or state","type":"string"}},"type":"object"},"targets":[{"entity_id":"light.hall","risk":"read"},{"entity_id":"lock.door","risk":"read"}]}]}');
INSERT INTO observations VALUES ('laptop', 'roles', '{"reader":["read_note"]}');
INSERT INTO observations VALUES ('laptop', 'waiting_roles', '{"reader":["read_note","write_note"]}');
INSERT INTO observations VALUES ('notes', 'tools', '{"source":[[["sh","${env:HOME}/server.sh","${env:WORD}"],"/"],true],"tools":[{"inputSchema":{"type":"object"},"name":"ask"},{"inputSchema":{"type":"object"},"name":"crash"},{"inputSchema":{"type":"object"},"name":"hang"},{"annotations":{"readOnlyHint":true},"description":"Shows its secrets","future":{"n":1.50},"inputSchema":{"type":"object"},"name":"read_note","title":"Read"},{"annotations":{"destructiveHint":true,"readOnlyHint":false},"inputSchema":{"properties":{"text":{"type":"string"}},"type":"object"},"name":"write_note"}]}');
INSERT INTO observations VALUES ('laptop', 'tools', '{"source":[null,true],"tools":[{"inputSchema":{"type":"object"},"name":"ask"},{"inputSchema":{"type":"object"},"name":"crash"},{"inputSchema":{"type":"object"},"name":"hang"},{"annotations":{"readOnlyHint":true},"description":"Shows its secrets","future":{"n":1.50},"inputSchema":{"type":"object"},"name":"read_note","title":"Read"},{"annotations":{"destructiveHint":true,"readOnlyHint":false},"inputSchema":{"properties":{"text":{"type":"string"}},"type":"object"},"name":"write_note"}]}');
INSERT INTO tokens VALUES ('xknvkjwgpg', 'dFQb-y88M60faQzUpsgrBMjZfySh3aT2nSrOebXB-qw', 'trusted', NULL, 1798520856220, NULL);
INSERT INTO tokens VALUES ('kbhwzuguey', 'elV5tR9P_yiWxryf0pFLVCvKc-ZTeFlw4QRD7dN-ouk', 'careful', NULL, 1798520856311, 4952120856311);
INSERT INTO tokens VALUES ('xqejaqhkaa', 'JKG5b2_h32wIzYxAm47vG6Ogjh9A9hTP2LEwjlFtoO0', 'reader', NULL, 1798520856384, NULL);
INSERT INTO tokens VALUES ('wtayxfgrdd', 'QqhF63jrHJ7PyCmwUXDUf_JU8fUSI9n2nZthwJlYlyc', NULL, 'laptop', 1798520856459, NULL);
INSERT INTO tokens VALUES ('gzagtdgpas', 'W8SXBZT4gtoKpsxQewWIBjmdIcDBgc6b1g-1mb4iF9c', NULL, NULL, 1798520856548, NULL);
INSERT INTO approvals VALUES ('xnzswgkvun', 'careful', 'lab', NULL, '{"id":"xnzswgkvun","account":"careful","service":"lab","tool":"lab_wipe","arguments":{"what":"expired"},"status":"pending","suggest":[],"collapsed":[],"capability":"workshop.echo.wiped","risk":"critical","summary":null,"reasons":["the grant `all:approval` covers everything on the service"],"created_at":"2026-12-29T05:07:35.550Z","expires_at":"2126-12-05T05:07:35.550Z"}', 'expired', 1798520855550, 4952120855550);
INSERT INTO approvals VALUES ('wjzyvtehhy', 'careful', 'lab', 'J3divnmLEnjBoiySKUgecpFvXWq2snM4EPPphjuuyWk', '{"id":"wjzyvtehhy","account":"careful","service":"lab","tool":"lab_wipe","arguments":{"what":"approved"},"status":"pending","suggest":[],"collapsed":[],"capability":"workshop.echo.wiped","risk":"critical","summary":null,"reasons":["the grant `all:approval` covers everything on the service"],"created_at":"2026-12-29T05:07:37.233Z","expires_at":"2126-12-05T05:07:37.233Z"}', 'approved', 1798520857233, 4952120857233);
INSERT INTO approvals VALUES ('yqegxgdstb', 'careful', 'lab', 'luq4zQU0L1IZUnh0XHV-3dgiE3R0wA9ABfr27cQ_H8c', '{"id":"yqegxgdstb","account":"careful","service":"lab","tool":"lab_run","arguments":{"command":"echo $((6 * 7))"},"status":"pending","suggest":[],"collapsed":[],"capability":"workshop.shell.run","risk":"write","summary":null,"reasons":["the grant `all:approval` covers everything on the service","the line is not covered: a command substitution at line 1, column 6"],"created_at":"2026-12-29T05:07:37.362Z","expires_at":"2126-12-05T05:07:37.362Z"}', 'approved', 1798520857362, 4952120857362);
INSERT INTO approvals VALUES ('vteqzjbexn', 'careful', 'notes', '2LhPGaiVXxknT3BbTtOXu6NOUx6DXK-YNK49AmSvFj0', '{"id":"vteqzjbexn","account":"careful","service":"notes","tool":"notes_read_note","arguments":{"a":[null],"é":1.50},"status":"pending","suggest":[],"collapsed":[],"capability":"mcp_notes.notes.read_note","risk":"read","summary":null,"reasons":["the grant `all:approval` covers everything on the service"],"created_at":"2026-12-29T05:07:37.463Z","expires_at":"2126-12-05T05:07:37.463Z"}', 'approved', 1798520857463, 4952120857463);
INSERT INTO approvals VALUES ('nvgbfajfha', 'careful', 'feed', 'VwmYDghnYTSSvfJQOfgGcwdEUozDG4YG7_VUhlhfi6o', '{"id":"nvgbfajfha","account":"careful","service":"feed","tool":"feed_whoami","arguments":{},"status":"pending","suggest":[],"collapsed":[],"capability":"mcp_feed.feed.whoami","risk":"write","summary":null,"reasons":["the grant `all:approval` covers everything on the service"],"created_at":"2026-12-29T05:07:37.590Z","expires_at":"2126-12-05T05:07:37.590Z"}', 'approved', 1798520857590, 4952120857590);
INSERT INTO approvals VALUES ('zftmefjpsb', 'careful', 'home', 'Ztif6hNm7ilJFh1JScndKBUrSUJJQq27H6zsfg7AR5w', '{"id":"zftmefjpsb","account":"careful","service":"home","tool":"home_lock_unlock","arguments":{"entity_id":"lock.door"},"status":"pending","suggest":[],"collapsed":[],"capability":"house.lock.unlock","risk":"critical","summary":"unlock Door","reasons":["the grant `all:approval` covers everything on the service","the call is critical, and `unattended` does not list the tool"],"created_at":"2026-12-29T05:07:37.703Z","expires_at":"2126-12-05T05:07:37.703Z"}', 'approved', 1798520857703, 4952120857703);
INSERT INTO approvals VALUES ('aujjvnhdbd', 'careful', 'laptop', 'XE9vqGUA--PG5sq0ZLdWnz4qkf3-KB0hy1V_ALtGsYI', '{"id":"aujjvnhdbd","account":"careful","service":"laptop","tool":"laptop_write_note","arguments":{},"status":"pending","suggest":[],"collapsed":[],"capability":"mcp_laptop.laptop.write_note","risk":"critical","summary":null,"reasons":["the grant `all:approval` covers everything on the service"],"created_at":"2026-12-29T05:07:37.791Z","expires_at":"2126-12-05T05:07:37.791Z"}', 'approved', 1798520857791, 4952120857791);
INSERT INTO approvals VALUES ('qqfdvvgrcx', 'careful', 'lab', 'EYhRcoHZ4SxrfQe4UiBe5s2-XB7fdRBY7P1y9GjEdjI', '{"id":"qqfdvvgrcx","account":"careful","service":"lab","tool":"lab_wipe","arguments":{"what":"rejected"},"status":"pending","suggest":[],"collapsed":[],"capability":"workshop.echo.wiped","risk":"critical","summary":null,"reasons":["the grant `all:approval` covers everything on the service"],"created_at":"2026-12-29T05:07:37.859Z","expires_at":"2126-12-05T05:07:37.859Z"}', 'rejected', 1798520857859, 4952120857859);
INSERT INTO approvals VALUES ('kzxqyumyzy', 'careful', 'lab', NULL, '{"id":"kzxqyumyzy","account":"careful","service":"lab","tool":"lab_wipe","arguments":{"what":"used"},"status":"pending","suggest":[],"collapsed":[],"capability":"workshop.echo.wiped","risk":"critical","summary":null,"reasons":["the grant `all:approval` covers everything on the service"],"created_at":"2026-12-29T05:07:37.966Z","expires_at":"2126-12-05T05:07:37.966Z"}', 'used', 1798520857966, 4952120857966);
INSERT INTO approvals VALUES ('qxngkcgfqd', 'careful', 'lab', 'MoOtLCSAe9IjyvImYmb0mwnIWN-jfWpXmzqmDSifiEY', '{"id":"qxngkcgfqd","account":"careful","service":"lab","tool":"lab_run","arguments":{"command":"wc -c /dev/null"},"status":"pending","suggest":["wc"],"collapsed":["wc"],"capability":"workshop.wc.run","risk":"write","summary":null,"reasons":["the grant `all:approval` covers everything on the service","the line is not covered: no rule covers `wc`"],"created_at":"2026-12-29T05:07:38.078Z","expires_at":"2126-12-05T05:07:38.078Z"}', 'approved', 1798520858078, 4952120858078);
INSERT INTO approvals VALUES ('gbmwzbfxrt', 'careful', 'lab', 'huQ2Zrz7G_5FhgWalDMqxv0KIJu_wtrn17zdQPKsqzo', '{"id":"gbmwzbfxrt","account":"careful","service":"lab","tool":"lab_run","arguments":{"command":"ls lib"},"status":"pending","suggest":["ls"],"collapsed":["ls"],"capability":"workshop.ls.run","risk":"write","summary":null,"reasons":["the grant `all:approval` covers everything on the service","the line is not covered: no rule covers `ls`"],"created_at":"2026-12-29T05:07:38.173Z","expires_at":"2126-12-05T05:07:38.173Z"}', 'approved', 1798520858173, 4952120858173);
INSERT INTO approvals VALUES ('dmrmhrxjap', 'careful', 'lab', 'sRl52PEXIkObv2fKfZX9INP0d9WShyg9y42XGGAXBoM', '{"id":"dmrmhrxjap","account":"careful","service":"lab","tool":"lab_wipe","arguments":{"what":"pending"},"status":"pending","suggest":[],"collapsed":[],"capability":"workshop.echo.wiped","risk":"critical","summary":null,"reasons":["the grant `all:approval` covers everything on the service"],"created_at":"2026-12-29T05:07:38.255Z","expires_at":"2126-12-05T05:07:38.255Z"}', 'pending', 1798520858255, 4952120858255);
INSERT INTO rules VALUES ('dbbjvtzpcd', 'careful', 'lab', 'wc', 1798520858146, NULL);
INSERT INTO rules VALUES ('vbxpfxbzzt', 'careful', 'lab', 'ls', 1798520858222, 4952120858222);
INSERT INTO proposals VALUES ('trusted', 'lab', 'disk_usage', 'Backups "fail"', 1798520858290);
INSERT INTO audit VALUES (1, 1798520854489, NULL, 'housekey', 'audit_retention', NULL, 'ok', NULL, '{"days":365000}', NULL, NULL, NULL);
INSERT INTO audit VALUES (2, 1798520854782, NULL, 'housekey', 'service_create', NULL, 'ok', NULL, '{"description":"","kind":"process","log_bodies":true,"name":"attic","redact":{},"redact_results":{},"roles":{},"root":"/","slug":"attic","tools":{"dust":{"argv":["echo","dust"]}}}', NULL, NULL, NULL);
INSERT INTO audit VALUES (3, 1798520854783, NULL, 'housekey', 'service_create', NULL, 'ok', NULL, '{"description":"","entities":["lock.doo?"],"kind":"house","log_bodies":true,"name":"cabin","redact":{},"redact_results":{},"roles":{},"slug":"cabin","token":"${env:HOUSE_TOKEN}","unattended":["lock_unlock"],"url":"http://127.0.0.1:18432"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (4, 1798520854783, NULL, 'housekey', 'service_create', NULL, 'ok', NULL, '{"auth":"headers","capabilities":["tools"],"description":"","endpoint":"http://127.0.0.1:18431/feed?[redacted]","forward_identity":true,"keywords":["news"],"kind":"proxy","log_bodies":true,"name":"feed","on_demand":true,"redact":{},"redact_results":{},"roles":{},"slug":"feed"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (5, 1798520854784, NULL, 'housekey', 'service_create', NULL, 'ok', NULL, '{"description":"","entities":["light.*","lock.door"],"kind":"house","log_bodies":true,"name":"home","redact":{},"redact_results":{},"roles":{"reader":["states"]},"slug":"home","url":"http://127.0.0.1:18432"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (6, 1798520854819, NULL, 'housekey', 'service_create', NULL, 'ok', NULL, '{"description":"Commands on this machine, with ünïcödé","env":{"ALIAS":"${env:API_KEY}","MODE":"[redacted]"},"keywords":["shell","files"],"kind":"process","log_bodies":true,"name":"The old lab","proposals":true,"redact":{"say":["text"]},"redact_results":{"say*":["session.cookie"]},"roles":{"reader":["say","look.*","(?!wipe)s[a-z]*ts"]},"root":"/usr","scope":"workshop","shell":{"allow":["echo","git status"],"programs":["labctl: subcommands status restart"]},"slug":"lab","timeout_ms":120000,"tools":{"fail":{"argv":["false"]},"look":{"argv":["ls","-d","--","{path}"],"group":"files","params":{"path":{"guard":"project","type":"string"}}},"look_home":{"argv":["ls","-d","--","{path}"],"group":"files","params":{"path":{"guard":"user","type":"string"}}},"say":{"argv":["echo","{text}","--count={count}"],"description":"Repeat a text","idempotent":true,"params":{"count":{"default":1,"maximum":18446744073709551616,"minimum":1,"type":"integer"},"text":{"type":"string"}},"read_only":true,"success_hint":"Say no more"},"secrets":{"argv":["printenv","API_KEY","ALIAS","MODE"],"read_only":true},"slow":{"argv":["sleep","60"],"timeout_ms":1000},"wipe":{"argv":["echo","wiped","{what}"],"destructive":true,"exclusive":true,"params":{"what":{"type":"string"}}}}}', NULL, NULL, NULL);
INSERT INTO audit VALUES (7, 1798520854820, NULL, 'housekey', 'service_create', NULL, 'ok', NULL, '{"description":"A server that dials in","kind":"tunnel","log_bodies":true,"name":"laptop","redact":{},"redact_results":{},"slug":"laptop"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (8, 1798520854820, NULL, 'housekey', 'service_create', NULL, 'ok', NULL, '{"capabilities":["tools","prompts","resources","completions"],"command":["sh","${env:HOME}/server.sh","${env:WORD}"],"cwd":"/","description":"","env":{"MODE":"[redacted]"},"kind":"stdio","log_bodies":false,"name":"notes","redact":{},"redact_results":{},"roles":{"reader":{"prompts":["daily"],"resources":["notes://public/*"],"tools":["read_*"]}},"slug":"notes","timeout_ms":600000}', NULL, NULL, NULL);
INSERT INTO audit VALUES (9, 1798520854820, NULL, 'housekey', 'service_create', NULL, 'ok', NULL, '{"auth":"oauth","description":"","endpoint":"http://127.0.0.1:18431/wiki","forward_identity":false,"kind":"proxy","log_bodies":false,"name":"wiki","redact":{},"redact_results":{},"roles":{},"slug":"wiki"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (10, 1798520854821, NULL, 'housekey', 'account_create', NULL, 'ok', NULL, '{"description":"","name":"careful","slug":"careful"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (11, 1798520854821, NULL, 'housekey', 'account_create', NULL, 'ok', NULL, '{"description":"","name":"idle","slug":"idle"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (12, 1798520854821, NULL, 'housekey', 'account_create', NULL, 'ok', NULL, '{"description":"","name":"reader","slug":"reader"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (13, 1798520854821, NULL, 'housekey', 'account_create', NULL, 'ok', NULL, '{"description":"Runs everything","name":"Trusted","slug":"trusted"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (14, 1798520854821, NULL, 'housekey', 'service_archive', NULL, 'ok', NULL, '{"slug":"attic"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (15, 1798520854825, NULL, 'housekey', 'grant_set', NULL, 'ok', NULL, '{"account":"careful","roles":["all:approval"],"service":"feed"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (16, 1798520854825, NULL, 'housekey', 'grant_set', NULL, 'ok', NULL, '{"account":"careful","roles":["all:approval"],"service":"home"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (17, 1798520854825, NULL, 'housekey', 'grant_set', NULL, 'ok', NULL, '{"account":"careful","roles":["reader","all:approval"],"service":"lab"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (18, 1798520854825, NULL, 'housekey', 'grant_set', NULL, 'ok', NULL, '{"account":"careful","roles":["all:approval"],"service":"laptop"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (19, 1798520854825, NULL, 'housekey', 'grant_set', NULL, 'ok', NULL, '{"account":"careful","roles":["all:approval"],"service":"notes"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (20, 1798520854826, NULL, 'housekey', 'grant_set', NULL, 'ok', NULL, '{"account":"reader","roles":["reader"],"service":"home"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (21, 1798520854826, NULL, 'housekey', 'grant_set', NULL, 'ok', NULL, '{"account":"reader","roles":["reader"],"service":"lab"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (22, 1798520854826, NULL, 'housekey', 'grant_set', NULL, 'ok', NULL, '{"account":"reader","roles":["reader"],"service":"laptop"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (23, 1798520854826, NULL, 'housekey', 'grant_set', NULL, 'ok', NULL, '{"account":"reader","roles":["reader"],"service":"notes"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (24, 1798520854826, NULL, 'housekey', 'grant_set', NULL, 'ok', NULL, '{"account":"trusted","roles":["all"],"service":"attic"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (25, 1798520854826, NULL, 'housekey', 'grant_set', NULL, 'ok', NULL, '{"account":"trusted","roles":["all"],"service":"cabin"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (26, 1798520854826, NULL, 'housekey', 'grant_set', NULL, 'ok', NULL, '{"account":"trusted","roles":["all"],"service":"feed"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (27, 1798520854826, NULL, 'housekey', 'grant_set', NULL, 'ok', NULL, '{"account":"trusted","roles":["all"],"service":"home"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (28, 1798520854826, NULL, 'housekey', 'grant_set', NULL, 'ok', NULL, '{"account":"trusted","roles":["all"],"service":"lab"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (29, 1798520854826, NULL, 'housekey', 'grant_set', NULL, 'ok', NULL, '{"account":"trusted","roles":["all"],"service":"laptop"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (30, 1798520854826, NULL, 'housekey', 'grant_set', NULL, 'ok', NULL, '{"account":"trusted","roles":["all"],"service":"notes"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (31, 1798520854826, NULL, 'housekey', 'grant_set', NULL, 'ok', NULL, '{"account":"trusted","roles":["all"],"service":"wiki"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (32, 1798520854902, NULL, 'housekey', 'secret_set', NULL, 'ok', NULL, '{"name":"API_KEY","service":"lab"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (33, 1798520855006, NULL, 'housekey', 'secret_set', NULL, 'ok', NULL, '{"name":"API_KEY","service":"notes"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (34, 1798520855106, NULL, 'housekey', 'secret_set', NULL, 'ok', NULL, '{"name":"WORD","service":"notes"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (35, 1798520855186, NULL, 'housekey', 'secret_set', NULL, 'ok', NULL, '{"name":"Authorization","service":"feed"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (36, 1798520855306, NULL, 'housekey', 'secret_set', NULL, 'ok', NULL, '{"name":"QUERY_KEY","service":"feed"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (37, 1798520855421, NULL, 'housekey', 'secret_set', NULL, 'ok', NULL, '{"name":"token","service":"home"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (38, 1798520855519, 'careful', 'lab', 'lab_wipe', 'workshop.echo.wiped', 'pending', 50, '{"what":"expired"}', NULL, 'xnzswgkvun', NULL);
INSERT INTO audit VALUES (39, 1798520855862, NULL, 'housekey', 'service_update', NULL, 'ok', NULL, '{"name":"The lab","slug":"lab"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (40, 1798520855966, NULL, 'housekey', 'webhook_set', NULL, 'ok', NULL, '{"console":"http://127.0.0.1:18431","format":"ntfy","origin":"http://127.0.0.1:18431"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (41, 1798520856104, NULL, 'housekey', 'login', NULL, 'ok', NULL, '{"issuer":"http://127.0.0.1:18431","service":"wiki"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (42, 1798520856226, NULL, 'housekey', 'token_issue', NULL, 'ok', NULL, '{"account":"trusted","created_at":"2026-12-29T05:07:36.220Z","expires_at":null,"id":"xknvkjwgpg","owner":false,"service":null}', NULL, NULL, NULL);
INSERT INTO audit VALUES (43, 1798520856315, NULL, 'housekey', 'token_issue', NULL, 'ok', NULL, '{"account":"careful","created_at":"2026-12-29T05:07:36.311Z","expires_at":"2126-12-05T05:07:36.311Z","id":"kbhwzuguey","owner":false,"service":null}', NULL, NULL, NULL);
INSERT INTO audit VALUES (44, 1798520856387, NULL, 'housekey', 'token_issue', NULL, 'ok', NULL, '{"account":"reader","created_at":"2026-12-29T05:07:36.384Z","expires_at":null,"id":"xqejaqhkaa","owner":false,"service":null}', NULL, NULL, NULL);
INSERT INTO audit VALUES (45, 1798520856462, NULL, 'housekey', 'token_issue', NULL, 'ok', NULL, '{"account":null,"created_at":"2026-12-29T05:07:36.459Z","expires_at":null,"id":"wtayxfgrdd","owner":false,"service":"laptop"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (46, 1798520856558, NULL, 'housekey', 'token_issue', NULL, 'ok', NULL, '{"account":null,"created_at":"2026-12-29T05:07:36.548Z","expires_at":null,"id":"gzagtdgpas","owner":true,"service":null}', NULL, NULL, NULL);
INSERT INTO audit VALUES (47, 1798520856629, NULL, 'housekey', 'token_issue', NULL, 'ok', NULL, '{"account":"trusted","created_at":"2026-12-29T05:07:36.628Z","expires_at":null,"id":"fspdsfxsrf","owner":false,"service":null}', NULL, NULL, NULL);
INSERT INTO audit VALUES (48, 1798520856702, NULL, 'housekey', 'token_revoke', NULL, 'ok', NULL, '{"account":"trusted","created_at":"2026-12-29T05:07:36.628Z","expires_at":null,"id":"fspdsfxsrf","owner":false,"service":null}', NULL, NULL, NULL);
INSERT INTO audit VALUES (49, 1798520856842, NULL, 'housekey', 'secret_set', NULL, 'ok', NULL, '{"name":"Authorization","service":"later"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (50, 1798520856930, NULL, 'laptop', 'hub/register', NULL, 'ok', NULL, '{"applied":[{"accounts":["reader"],"after":["read_note"],"before":null,"role":"reader","summary":"the role `reader` (held by reader) gains tools `read_note`"}],"held":[]}', NULL, NULL, NULL);
INSERT INTO audit VALUES (51, 1798520857122, NULL, 'laptop', 'hub/register', NULL, 'pending', NULL, '{"applied":[],"held":[{"accounts":["reader"],"after":["read_note","write_note"],"before":["read_note"],"role":"reader","summary":"the role `reader` (held by reader) gains tools `write_note`"}]}', NULL, NULL, 'changed roles wait for `housekey accept laptop`: reader');
INSERT INTO audit VALUES (52, 1798520857229, 'careful', 'lab', 'lab_wipe', 'workshop.echo.wiped', 'pending', 9, '{"what":"approved"}', NULL, 'wjzyvtehhy', NULL);
INSERT INTO audit VALUES (53, 1798520857338, 'careful', 'lab', 'lab_wipe', 'workshop.echo.wiped', 'approved', NULL, NULL, NULL, 'wjzyvtehhy', 'decided by the owner');
INSERT INTO audit VALUES (54, 1798520857361, 'careful', 'lab', 'lab_run', 'workshop.shell.run', 'pending', 5, '{"command":"echo $((6 * 7))"}', NULL, 'yqegxgdstb', NULL);
INSERT INTO audit VALUES (55, 1798520857434, 'careful', 'lab', 'lab_run', 'workshop.shell.run', 'approved', NULL, NULL, NULL, 'yqegxgdstb', 'decided by the owner');
INSERT INTO audit VALUES (56, 1798520857463, 'careful', 'notes', 'notes_read_note', 'mcp_notes.notes.read_note', 'pending', 4, NULL, NULL, 'vteqzjbexn', NULL);
INSERT INTO audit VALUES (57, 1798520857550, 'careful', 'notes', 'notes_read_note', 'mcp_notes.notes.read_note', 'approved', NULL, NULL, NULL, 'vteqzjbexn', 'decided by the owner');
INSERT INTO audit VALUES (58, 1798520857590, 'careful', 'feed', 'feed_whoami', 'mcp_feed.feed.whoami', 'pending', 4, '{}', NULL, 'nvgbfajfha', NULL);
INSERT INTO audit VALUES (59, 1798520857670, 'careful', 'feed', 'feed_whoami', 'mcp_feed.feed.whoami', 'approved', NULL, NULL, NULL, 'nvgbfajfha', 'decided by the owner');
INSERT INTO audit VALUES (60, 1798520857702, 'careful', 'home', 'home_lock_unlock', 'house.lock.unlock', 'pending', 7, '{"entity_id":"lock.door"}', NULL, 'zftmefjpsb', NULL);
INSERT INTO audit VALUES (61, 1798520857753, 'careful', 'home', 'home_lock_unlock', 'house.lock.unlock', 'approved', NULL, NULL, NULL, 'zftmefjpsb', 'decided by the owner');
INSERT INTO audit VALUES (62, 1798520857791, 'careful', 'laptop', 'laptop_write_note', 'mcp_laptop.laptop.write_note', 'pending', 6, '{}', NULL, 'aujjvnhdbd', NULL);
INSERT INTO audit VALUES (63, 1798520857840, 'careful', 'laptop', 'laptop_write_note', 'mcp_laptop.laptop.write_note', 'approved', NULL, NULL, NULL, 'aujjvnhdbd', 'decided by the owner');
INSERT INTO audit VALUES (64, 1798520857859, 'careful', 'lab', 'lab_wipe', 'workshop.echo.wiped', 'pending', 3, '{"what":"rejected"}', NULL, 'qqfdvvgrcx', NULL);
INSERT INTO audit VALUES (65, 1798520857932, 'careful', 'lab', 'lab_wipe', 'workshop.echo.wiped', 'rejected', NULL, NULL, NULL, 'qqfdvvgrcx', 'decided by the owner');
INSERT INTO audit VALUES (66, 1798520857965, 'careful', 'lab', 'lab_wipe', 'workshop.echo.wiped', 'pending', 4, '{"what":"used"}', NULL, 'kzxqyumyzy', NULL);
INSERT INTO audit VALUES (67, 1798520858054, 'careful', 'lab', 'lab_wipe', 'workshop.echo.wiped', 'approved', NULL, NULL, NULL, 'kzxqyumyzy', 'decided by the owner');
INSERT INTO audit VALUES (68, 1798520858077, 'careful', 'lab', 'lab_run', 'workshop.wc.run', 'pending', 12, '{"command":"wc -c /dev/null"}', NULL, 'qxngkcgfqd', NULL);
INSERT INTO audit VALUES (69, 1798520858146, 'careful', 'lab', 'lab_run', 'workshop.wc.run', 'approved', NULL, NULL, NULL, 'qxngkcgfqd', 'decided by the owner, who always allows `wc`');
INSERT INTO audit VALUES (70, 1798520858172, 'careful', 'lab', 'lab_run', 'workshop.ls.run', 'pending', 13, '{"command":"ls lib"}', NULL, 'gbmwzbfxrt', NULL);
INSERT INTO audit VALUES (71, 1798520858222, 'careful', 'lab', 'lab_run', 'workshop.ls.run', 'approved', NULL, NULL, NULL, 'gbmwzbfxrt', 'decided by the owner, who always allows `ls`');
INSERT INTO audit VALUES (73, 1798520858240, 'careful', 'lab', 'lab_wipe', 'workshop.echo.wiped', 'ok', 7, '{"what":"used"}', '{"content":[{"text":"wiped used\n","type":"text"}]}', 'kzxqyumyzy', NULL);
INSERT INTO audit VALUES (74, 1798520858254, 'careful', 'lab', 'lab_wipe', 'workshop.echo.wiped', 'pending', 5, '{"what":"pending"}', NULL, 'dmrmhrxjap', NULL);
INSERT INTO audit VALUES (75, 1798520858267, 'reader', 'lab', 'lab_say', 'workshop.echo.say', 'ok', 8, '{"count":1,"text":"[redacted]"}', '{"_meta":{"housekey/hint":"Say no more"},"content":[]}', NULL, NULL);
INSERT INTO audit VALUES (76, 1798520858278, 'reader', 'lab', 'lab_say', 'workshop.echo.say', 'invalid', 0, '{"count":"[redacted]","text":"[redacted]"}', NULL, NULL, NULL);
INSERT INTO audit VALUES (77, 1798520858282, 'reader', 'lab', 'lab_wipe', 'workshop.echo.wiped', 'denied', 0, '{"what":"all"}', NULL, NULL, 'no grant covers the tool');
INSERT INTO audit VALUES (78, 1798520858286, 'reader', NULL, 'no_such_tool', NULL, 'denied', 0, NULL, NULL, NULL, 'there is no such tool');
INSERT INTO audit VALUES (80, 1798520858289, 'trusted', 'lab', 'lab_propose', 'workshop.proposals.propose', 'ok', 8, '{"name":"disk usage","reason":"Backups \"fail\""}', '{"content":[{"text":"Proposed `disk_usage` (workshop.unknown.disk_usage). Nothing ran, and you cannot call it unless the owner adds and grants it.","type":"text"}]}', NULL, NULL);
INSERT INTO audit VALUES (82, 1798520858299, 'trusted', 'lab', 'lab_fail', 'workshop.false.fail', 'error', 7, '{}', '{"content":[{"text":"`false` exited with status 1","type":"text"}],"isError":true}', NULL, NULL);
INSERT INTO audit VALUES (84, 1798520858309, 'trusted', 'lab', 'lab_slow', 'workshop.sleep.60', 'timeout', 1012, '{}', '{"_meta":{"housekey/error":{"code":"TIMEOUT"}},"content":[{"text":"TIMEOUT: `slow` did not finish within 1 s; its outcome is unknown, so check before repeating it","type":"text"}],"isError":true}', NULL, NULL);
INSERT INTO audit VALUES (85, 1798520859334, 'trusted', 'attic', 'attic_dust', 'homelab.echo.dust', 'unavailable', 0, '{}', NULL, NULL, 'the service `attic` is archived');
INSERT INTO audit VALUES (87, 1798520859337, 'trusted', 'feed', 'feed_whoami', 'mcp_feed.feed.whoami', 'ok', 2, '{}', '{"content":[{"text":"[redacted], key=[redacted], trusted","type":"text"}]}', NULL, NULL);
INSERT INTO audit VALUES (89, 1798520859343, 'trusted', 'wiki', 'wiki_whoami', 'mcp_wiki.wiki.whoami', 'ok', 1, NULL, NULL, NULL, NULL);
INSERT INTO audit VALUES (91, 1798520859347, 'trusted', 'laptop', 'laptop_ask', 'mcp_laptop.laptop.ask', 'input_required', 24, '{}', NULL, NULL, 'the client has to answer first');
INSERT INTO audit VALUES (93, 1798520859374, 'trusted', 'notes', 'notes_crash', 'mcp_notes.notes.crash', 'unknown', 19, NULL, NULL, NULL, NULL);
INSERT INTO audit VALUES (95, 1798520859704, 'trusted', 'notes', 'notes_hang', 'mcp_notes.notes.hang', 'cancelled', 69, NULL, NULL, NULL, NULL);
INSERT INTO audit VALUES (96, 1798520859869, 'trusted', 'notes', 'notes_hang', 'mcp_notes.notes.hang', 'started', NULL, NULL, NULL, NULL, NULL);
