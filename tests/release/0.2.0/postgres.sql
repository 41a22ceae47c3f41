CREATE TABLE public.agents (
    name_hash character varying(32) NOT NULL,
    name text NOT NULL,
    last_contact bigint NOT NULL,
    plan_id integer,
    up_to_date boolean NOT NULL,
    report json NOT NULL,
    serial bigint,
    behind_since bigint,
    recent json,
    running json,
    seen json,
    retired bigint
);
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.arrivals (
    meter_hash character varying(32) NOT NULL,
    at bigint NOT NULL
);
CREATE TABLE public.audit (
    id integer NOT NULL,
    at bigint NOT NULL,
    actor text NOT NULL,
    action character varying(32) NOT NULL,
    subject text NOT NULL,
    reason text NOT NULL
);
CREATE SEQUENCE public.audit_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.audit_id_seq OWNED BY public.audit.id;
CREATE TABLE public.checks (
    link character varying(32) NOT NULL,
    at bigint NOT NULL,
    result json NOT NULL
);
CREATE TABLE public.drifts (
    series_hash character varying(32) NOT NULL,
    resource_id text NOT NULL,
    meter text NOT NULL,
    since bigint NOT NULL,
    active boolean NOT NULL,
    swings integer NOT NULL
);
CREATE TABLE public.jobs (
    id integer NOT NULL,
    kind character varying(32) NOT NULL,
    lane character varying(32) NOT NULL,
    turn character varying(191),
    arguments json NOT NULL,
    state character varying(16) NOT NULL,
    created bigint NOT NULL,
    created_by text NOT NULL,
    worker text,
    heartbeat bigint,
    finished bigint,
    result json,
    error text,
    attempts integer
);
CREATE SEQUENCE public.jobs_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.jobs_id_seq OWNED BY public.jobs.id;
CREATE TABLE public.missing_series (
    series_hash character varying(32) NOT NULL,
    since bigint NOT NULL
);
CREATE TABLE public.notification_agents (
    name_hash character varying(32) NOT NULL,
    name text NOT NULL,
    last_contact bigint NOT NULL,
    running json NOT NULL,
    retired bigint
);
CREATE TABLE public.overrides (
    id integer NOT NULL,
    derived boolean NOT NULL,
    created bigint NOT NULL,
    created_by text NOT NULL,
    until bigint,
    entry text NOT NULL
);
CREATE SEQUENCE public.overrides_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.overrides_id_seq OWNED BY public.overrides.id;
CREATE TABLE public.plan_series (
    plan_id integer NOT NULL,
    series_hash character varying(32) NOT NULL,
    owner_hash character varying(32) NOT NULL,
    resource_id text NOT NULL,
    meter text NOT NULL,
    project_id text,
    tier text,
    relearned boolean NOT NULL,
    entry text NOT NULL,
    resource_metadata json NOT NULL,
    due bigint
);
CREATE TABLE public.plans (
    id integer NOT NULL,
    created bigint NOT NULL,
    origin text NOT NULL,
    based_on integer,
    head text NOT NULL,
    series integer NOT NULL,
    tiers integer NOT NULL,
    preview json,
    findings json,
    applied bigint,
    applied_by text,
    replaced integer,
    outdated text,
    outline json
);
CREATE SEQUENCE public.plans_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.plans_id_seq OWNED BY public.plans.id;
CREATE TABLE public.poll_records (
    name_hash character varying(32) NOT NULL,
    first_ms bigint NOT NULL,
    last bigint NOT NULL,
    packed text NOT NULL
);
CREATE TABLE public.savings (
    day bigint NOT NULL,
    shadow boolean NOT NULL,
    first bigint NOT NULL,
    last bigint NOT NULL,
    stock_samples double precision NOT NULL,
    stock_polls double precision NOT NULL,
    stock_calls double precision NOT NULL,
    samples double precision NOT NULL,
    polls double precision NOT NULL,
    calls double precision NOT NULL,
    wrong_fleet double precision NOT NULL,
    wrong_own double precision NOT NULL
);
CREATE TABLE public.sessions (
    cookie_hash character varying(32) NOT NULL,
    until bigint NOT NULL
);
CREATE TABLE public.sign_ins (
    id integer NOT NULL,
    at bigint NOT NULL,
    account_hash character varying(32) NOT NULL,
    address_hash character varying(32) NOT NULL
);
CREATE SEQUENCE public.sign_ins_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.sign_ins_id_seq OWNED BY public.sign_ins.id;
CREATE TABLE public.sources (
    name character varying(128) NOT NULL,
    answer text,
    synced bigint,
    error text,
    role character varying(32),
    due bigint
);
CREATE TABLE public.state (
    id integer NOT NULL,
    active_plan integer,
    suspended boolean NOT NULL,
    serial bigint NOT NULL,
    announced bigint NOT NULL,
    signing_key text NOT NULL,
    suspended_at bigint,
    hold text,
    modes json,
    rotations json
);
CREATE TABLE public.usage_blocks (
    series_hash character varying(32) NOT NULL,
    day bigint NOT NULL,
    packed bytea NOT NULL
);
CREATE TABLE public.usage_closings (
    month bigint NOT NULL,
    closed bigint NOT NULL,
    closed_by text NOT NULL,
    checksum character varying(64) NOT NULL,
    forced_past json NOT NULL
);
CREATE TABLE public.usage_corrections (
    id bigint NOT NULL,
    made bigint NOT NULL,
    made_by text NOT NULL,
    kind text NOT NULL,
    reason text NOT NULL,
    details json NOT NULL
);
CREATE TABLE public.usage_events (
    owner_hash character varying(32) NOT NULL,
    kind character varying(8) NOT NULL,
    "time" bigint NOT NULL,
    state character varying(8) NOT NULL,
    closed_until bigint NOT NULL
);
CREATE TABLE public.usage_evidence (
    series_hash character varying(32) NOT NULL,
    since bigint NOT NULL
);
CREATE TABLE public.usage_inbox (
    id bigint NOT NULL,
    shard integer NOT NULL,
    samples integer NOT NULL,
    oldest bigint NOT NULL,
    packed bytea NOT NULL
);
CREATE SEQUENCE public.usage_inbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.usage_inbox_id_seq OWNED BY public.usage_inbox.id;
CREATE TABLE public.usage_ledger (
    id integer NOT NULL,
    zone text,
    serial bigint NOT NULL,
    closed_until bigint NOT NULL,
    sealed_until bigint NOT NULL,
    hour_from bigint NOT NULL,
    day_from bigint NOT NULL,
    month_from bigint NOT NULL,
    evidence_from bigint NOT NULL,
    first_rules_until bigint,
    indexed boolean
);
CREATE TABLE public.usage_lines (
    id bigint NOT NULL,
    series_hash character varying(32) NOT NULL,
    resource_id text NOT NULL,
    meter text NOT NULL,
    project_id text NOT NULL,
    user_id text NOT NULL,
    flavor text NOT NULL,
    estimated boolean NOT NULL,
    calculation text NOT NULL,
    unit text NOT NULL,
    factor text NOT NULL,
    additive boolean NOT NULL,
    metadata json
);
CREATE TABLE public.usage_meters (
    meter_hash character varying(32) NOT NULL,
    meter text NOT NULL
);
CREATE TABLE public.usage_pending (
    series_hash character varying(32) NOT NULL,
    month bigint NOT NULL,
    resource_id text NOT NULL,
    meter text NOT NULL,
    since bigint NOT NULL,
    serial bigint NOT NULL
);
CREATE TABLE public.usage_queue (
    id integer NOT NULL,
    read_until bigint NOT NULL
);
CREATE TABLE public.usage_rows (
    period character varying(5) NOT NULL,
    start bigint NOT NULL,
    line_id bigint NOT NULL,
    adjusts bigint NOT NULL,
    samples bigint NOT NULL,
    covered bigint NOT NULL,
    amount numeric(65,0),
    weight bigint NOT NULL,
    lifetime bigint,
    marks integer
);
CREATE TABLE public.usage_series (
    series_hash character varying(32) NOT NULL,
    owner_hash character varying(32) NOT NULL,
    resource_id text NOT NULL,
    meter text NOT NULL,
    since bigint NOT NULL,
    until bigint NOT NULL,
    horizon bigint NOT NULL,
    due bigint,
    stale bigint,
    rework bigint
);
CREATE TABLE public.usage_set_aside (
    content_hash character varying(32) NOT NULL,
    received bigint NOT NULL,
    reason text NOT NULL,
    content text NOT NULL,
    project_id text,
    "time" bigint
);
ALTER TABLE ONLY public.audit ALTER COLUMN id SET DEFAULT nextval('public.audit_id_seq'::regclass);
ALTER TABLE ONLY public.jobs ALTER COLUMN id SET DEFAULT nextval('public.jobs_id_seq'::regclass);
ALTER TABLE ONLY public.overrides ALTER COLUMN id SET DEFAULT nextval('public.overrides_id_seq'::regclass);
ALTER TABLE ONLY public.plans ALTER COLUMN id SET DEFAULT nextval('public.plans_id_seq'::regclass);
ALTER TABLE ONLY public.sign_ins ALTER COLUMN id SET DEFAULT nextval('public.sign_ins_id_seq'::regclass);
ALTER TABLE ONLY public.usage_inbox ALTER COLUMN id SET DEFAULT nextval('public.usage_inbox_id_seq'::regclass);
INSERT INTO public.agents VALUES ('b72c6517ed740f2e5295f0c780a7bdcd', 'node-1/tiered.compute', 1709467200, 2, false, '{"shadow": false, "since": "2024-03-03T11:00:00Z", "stock": {"polls": 28, "calls": 14, "messages": 28, "stored_points": 28}, "tiered": {"polls": 4, "calls": 2, "messages": 4, "stored_points": 28, "stored_points_without_restoring": 4}, "wrong": null, "anomalies": null, "missed": null, "watch": {"state": "unavailable", "reason": "none of these meters comes from libvirt with qemu", "series": 0, "unwatched_meters": []}, "problem": null, "refused": null}', 14, 1709467200, '{"1709467200": {"stock polls": 28, "stock calls": 14, "stock messages": 28, "stock stored_points": 28, "tiered polls": 4, "tiered calls": 2, "tiered messages": 4, "tiered stored_points": 28, "tiered stored_points_without_restoring": 4}}', '{"host": "node-1", "release": "0.2.0", "started": 1709463600, "tick": 150, "intervals": {"cpu": 300}, "groups": ["rack-1"], "keys": [], "sends": true, "watches": false, "heartbeat": false, "forced_shadow": false, "suspended": false, "refusal": null}', '[]', NULL);
INSERT INTO public.alembic_version VALUES ('0005');
INSERT INTO public.audit VALUES (1, 1709467200, 'local', 'apply', 'plan 1', 'job 2');
INSERT INTO public.audit VALUES (2, 1709467200, 'local', 'apply', 'plan 2', '');
INSERT INTO public.audit VALUES (3, 1709467200, 'local', 'pin', 'pin 11 of {"meter": ["cpu"], "resource": ["web-1"]}, every 600 s, until 2024-03-05T12:00:00Z', 'tuning');
INSERT INTO public.audit VALUES (4, 1709467200, 'local', 'pin', 'pin 12 of {"resource": ["web-3"]}, to the tier daily 19:00-22:00', '');
INSERT INTO public.audit VALUES (5, 1709467200, 'local', 'incident', 'incident 13 of {"resource": ["db-é", "web-1"]}, until 2024-03-03T13:00:00Z', '');
INSERT INTO public.audit VALUES (6, 1709467200, 'local', 'set mode', 'shadow: host *', 'trial');
INSERT INTO public.audit VALUES (7, 1709467200, 'local', 'set mode', 'live: group rack-1', '');
INSERT INTO public.drifts VALUES ('eeda0867a993ddfaa6c3881cf17490a4', 'web-2', 'cpu', 1709467200, true, 1);
INSERT INTO public.jobs VALUES (1, 'sync', 'profiles', NULL, '{"sources": ["files", "inventory"]}', 'done', 1709467200, 'local', 'controller:1', 1709467200, 1709467200, '{"sources": [{"name": "files", "role": "other", "synced": "2024-03-03T12:00:00Z", "profiles": 5, "error": null, "warnings": []}, {"name": "inventory", "role": "other", "synced": "2024-03-03T12:00:00Z", "profiles": 2, "error": null, "warnings": []}]}', NULL, 1);
INSERT INTO public.jobs VALUES (2, 'reclassify', 'learning', NULL, '{"selection": {"meters": [], "resources": [], "projects": [], "tiers": []}, "dry_run": false, "apply": true, "fresh": false}', 'done', 1709467200, 'local', 'controller:1', 1709467200, 1709467200, '{"plan": 1, "applied": true, "selected": 8, "preview": {"series": 8, "days": 7.0, "sent": 0.35320019846192013, "wrong": 0.0015504837509302902, "wrong_own": 0.0015504837509302902, "unseen": 0.014634146341463415, "unseen_own": 0.014634146341463415, "polls": 0.47599851153559913, "calls": 0.4955357142857143, "messages": 0.35871992061523195, "stored_points": 1.0, "stored_points_without_restoring": 0.35871992061523195, "missed": 0.0, "missed_of_anomalies": 0.0, "missed_own": 0.0, "missed_of_anomalies_own": 0.0, "of_thinned": {"polls": 0.30133134871413214, "calls": 0.3273809523809524, "messages": 0.1449598941536426, "stored_points": 1.0, "stored_points_without_restoring": 0.1449598941536426, "missed": 0.0, "missed_of_anomalies": 0.0, "wrong": 0.0020673116679070535, "unseen": 0.019769357495881382, "sent": 0.1376002646158935, "missed_own": 0.0, "missed_of_anomalies_own": 0.0, "wrong_own": 0.0020673116679070535, "unseen_own": 0.019769357495881382}}, "diff": {"share_changed": 1.0, "series_changed": 8, "tiers_added": ["daily 07:00-10:00", "daily 13:00-16:00", "nightly 01:00-04:00"], "tiers_removed": [], "tiers_rescheduled": [], "series": [{"resource_id": "db-\u00e9", "meter": "cpu", "old": null, "new": {"tier": null, "sampling": "conservative", "storage": "conservative", "leader": null}, "name": null, "project_id": "shop", "reason": "policy: its profile asks for conservative sampling"}, {"resource_id": "db-\u00e9", "meter": "memory.usage", "old": null, "new": {"tier": null, "sampling": "conservative", "storage": "conservative", "leader": null}, "name": null, "project_id": "shop", "reason": "policy: its profile asks for conservative sampling"}, {"resource_id": "web-1", "meter": "cpu", "old": null, "new": {"tier": "nightly 01:00-04:00", "sampling": "tiered", "storage": "on_change", "leader": null}, "name": null, "project_id": "shop", "reason": "222.6 change points a week; it has one week to go by; the tier''s windows cover 98% of its activity"}, {"resource_id": "web-1", "meter": "memory.usage", "old": null, "new": {"tier": "nightly 01:00-04:00", "sampling": "tiered", "storage": "follow", "leader": "cpu"}, "name": null, "project_id": "shop", "reason": "216.3 change points a week; it has one week to go by; the tier''s windows cover 98% of its activity"}, {"resource_id": "web-2", "meter": "cpu", "old": null, "new": {"tier": "daily 07:00-10:00", "sampling": "tiered", "storage": "on_change", "leader": null}, "name": null, "project_id": "shop", "reason": "221.9 change points a week; it has one week to go by; the tier''s windows cover 97% of its activity"}, {"resource_id": "web-2", "meter": "memory.usage", "old": null, "new": {"tier": "daily 07:00-10:00", "sampling": "tiered", "storage": "follow", "leader": "cpu"}, "name": null, "project_id": "shop", "reason": "217 change points a week; it has one week to go by; the tier''s windows cover 97% of its activity"}, {"resource_id": "web-3", "meter": "cpu", "old": null, "new": {"tier": "daily 13:00-16:00", "sampling": "tiered", "storage": "on_change", "leader": null}, "name": null, "project_id": "shop", "reason": "216.3 change points a week; it has one week to go by; the tier''s windows cover 97% of its activity"}, {"resource_id": "web-3", "meter": "memory.usage", "old": null, "new": {"tier": "daily 13:00-16:00", "sampling": "tiered", "storage": "conservative", "leader": null}, "name": null, "project_id": "shop", "reason": "211.4 change points a week; it has one week to go by; the tier''s windows cover 97% of its activity"}]}, "kept": [], "unread_series": 0, "unread": [], "unmatched": []}', NULL, 1);
INSERT INTO public.notification_agents VALUES ('e7299f2bc0d834b045157cc76300d957', 'controller/notification', 1709467200, '{"host": "controller", "release": "0.2.0", "started": 1709463600, "interval": 60, "workers": 1, "consumers": 1, "publishers": [{"sink": "meters", "url": "tiered://?to=test://", "feeds": [["*"]], "loaded": true, "policies": {}, "filtered_project": null, "not_filling": null}]}', NULL);
INSERT INTO public.overrides VALUES (1, true, 1709467200, 'service', NULL, '{"ground": "profile", "match": {"metadata": {"user_metadata.level": ["gold"]}}, "reason": "gold (profiles.yaml)", "until": null, "tier": null, "interval": null}');
INSERT INTO public.overrides VALUES (2, true, 1709467200, 'service', NULL, '{"ground": "profile", "match": {"meter": ["cpu"], "resource": ["db-\u00e9"]}, "reason": "processor time (profiles.yaml)", "until": null, "tier": null, "interval": null}');
INSERT INTO public.overrides VALUES (3, true, 1709467200, 'service', NULL, '{"ground": "profile", "match": {"meter": ["network.outgoing.bytes"]}, "reason": "traffic (profiles.yaml)", "until": null, "tier": null, "interval": null}');
INSERT INTO public.overrides VALUES (4, true, 1709467200, 'service', NULL, '{"ground": "profile", "match": {"meter": ["volume.size"]}, "reason": "volumes (profiles.yaml)", "until": null, "tier": null, "interval": null}');
INSERT INTO public.overrides VALUES (5, true, 1709467200, 'service', NULL, '{"ground": "profile", "match": {"resource": ["db-\u00e9"]}, "reason": "inventory inventory.yaml: critical", "until": null, "tier": null, "interval": null}');
INSERT INTO public.overrides VALUES (6, true, 1709467200, 'service', NULL, '{"ground": "profile", "match": {"resource": ["db-\u00e9"]}, "reason": "inventory: roots", "until": null, "tier": null, "interval": null}');
INSERT INTO public.overrides VALUES (7, true, 1709467200, 'service', NULL, '{"ground": "profile", "match": {"meter": ["memory.usage"], "resource": ["db-\u00e9"]}, "reason": "its profile or policy changed since it was learned", "until": null, "tier": null, "interval": null}');
INSERT INTO public.overrides VALUES (8, true, 1709467200, 'service', NULL, '{"ground": "profile", "match": {"meter": ["memory.usage"], "resource": ["web-1"]}, "reason": "its profile or policy changed since it was learned", "until": null, "tier": null, "interval": null}');
INSERT INTO public.overrides VALUES (9, true, 1709467200, 'service', NULL, '{"ground": "profile", "match": {"meter": ["memory.usage"], "resource": ["web-2"]}, "reason": "its profile or policy changed since it was learned", "until": null, "tier": null, "interval": null}');
INSERT INTO public.overrides VALUES (10, true, 1709467200, 'service', NULL, '{"ground": "profile", "match": {"meter": ["memory.usage"], "resource": ["web-3"]}, "reason": "its profile or policy changed since it was learned", "until": null, "tier": null, "interval": null}');
INSERT INTO public.overrides VALUES (11, false, 1709467200, 'local', 1709640000, '{"ground": "pin", "match": {"meter": ["cpu"], "resource": ["web-1"]}, "reason": "tuning", "until": 1709640000, "tier": null, "interval": 600}');
INSERT INTO public.overrides VALUES (12, false, 1709467200, 'local', NULL, '{"ground": "pin", "match": {"resource": ["web-3"]}, "reason": "", "until": null, "tier": "daily 19:00-22:00", "interval": null}');
INSERT INTO public.overrides VALUES (13, false, 1709467200, 'local', 1709470800, '{"ground": "incident", "match": {"resource": ["db-\u00e9", "web-1"]}, "reason": "", "until": 1709470800, "tier": null, "interval": null}');
INSERT INTO public.plan_series VALUES (1, 'ef9b19b114c76900b3b2db59b6147186', '3ab0fefc214d9de9056163246eed2a9e', 'db-é', 'cpu', 'shop', NULL, true, '{"resource_id": "db-\u00e9", "meter": "cpu", "type": "cumulative", "sampling": "conservative", "tier": null, "tolerance": 12.45, "own_tolerance": 12.45, "storage": {"rule": "conservative"}, "flags": ["charged", "critical", "dependency_root", "independent"], "profiles": ["processor time (profiles.yaml)", "inventory inventory.yaml: critical", "inventory: roots"], "reason": "policy: its profile asks for conservative sampling"}', '{}', 1710068400);
INSERT INTO public.plan_series VALUES (1, 'e9c88c90cb9106b9a7211a188ed40a90', '3ab0fefc214d9de9056163246eed2a9e', 'db-é', 'memory.usage', 'shop', NULL, true, '{"resource_id": "db-\u00e9", "meter": "memory.usage", "type": "gauge", "sampling": "conservative", "tier": null, "tolerance": 114.6, "own_tolerance": 114.6, "storage": {"rule": "conservative"}, "flags": ["critical", "dependency_root"], "profiles": ["inventory inventory.yaml: critical", "inventory: roots", "correlation: memory.usage follows cpu"], "reason": "policy: its profile asks for conservative sampling"}', '{}', 1710068400);
INSERT INTO public.plan_series VALUES (1, '434534b1d57948cf8da8edf8d77b1ad4', 'c4719afa76fa448b5eca99e673688584', 'web-1', 'cpu', 'shop', 'nightly 01:00-04:00', true, '{"resource_id": "web-1", "meter": "cpu", "type": "cumulative", "sampling": "tiered", "tier": "nightly 01:00-04:00", "tolerance": 12.45, "own_tolerance": 12.48299999999997, "storage": {"rule": "on_change", "deadband": 6.225, "keep_alive": 7200}, "flags": ["independent"], "reason": "222.6 change points a week; it has one week to go by; the tier''s windows cover 98% of its activity", "habit": "aaaaaaaaqaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "rhythm": "mmmmmlmmmmmm"}', '{}', 1711710000);
INSERT INTO public.plan_series VALUES (1, '41a0a3c4e518916869a3139468ee4b65', 'c4719afa76fa448b5eca99e673688584', 'web-1', 'memory.usage', 'shop', 'nightly 01:00-04:00', true, '{"resource_id": "web-1", "meter": "memory.usage", "type": "gauge", "sampling": "tiered", "tier": "nightly 01:00-04:00", "tolerance": 114.6, "own_tolerance": 114.85200000000005, "storage": {"rule": "follow", "deadband": 57.3, "keep_alive": 7200, "leader": "cpu", "slope": 8.000000000000002, "intercept": 99.99999999999996}, "profiles": ["correlation: memory.usage follows cpu"], "reason": "216.3 change points a week; it has one week to go by; the tier''s windows cover 98% of its activity", "habit": "aaaaaaaaqaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "rhythm": "mmmmmlmmmmmm"}', '{}', 1711710000);
INSERT INTO public.plan_series VALUES (1, 'eeda0867a993ddfaa6c3881cf17490a4', '612f7a0edd33d5c1a7f59b38db605f5f', 'web-2', 'cpu', 'shop', 'daily 07:00-10:00', true, '{"resource_id": "web-2", "meter": "cpu", "type": "cumulative", "sampling": "tiered", "tier": "daily 07:00-10:00", "tolerance": 12.45, "own_tolerance": 12.33299999999997, "storage": {"rule": "on_change", "deadband": 6.225, "keep_alive": 7200}, "flags": ["independent"], "reason": "221.9 change points a week; it has one week to go by; the tier''s windows cover 97% of its activity", "habit": "aaaaaaaaaaaaaaaaaaaaraaaaaaaaaaaaaaaaaaaaaaaaaaa", "rhythm": "nmmmmmmmmmmm"}', '{}', 1711969200);
INSERT INTO public.plan_series VALUES (1, 'ff709167e29bd7132e40fa7278fa0012', '612f7a0edd33d5c1a7f59b38db605f5f', 'web-2', 'memory.usage', 'shop', 'daily 07:00-10:00', true, '{"resource_id": "web-2", "meter": "memory.usage", "type": "gauge", "sampling": "tiered", "tier": "daily 07:00-10:00", "tolerance": 114.6, "own_tolerance": 113.65200000000004, "storage": {"rule": "follow", "deadband": 57.3, "keep_alive": 7200, "leader": "cpu", "slope": 8.0, "intercept": 100.0}, "profiles": ["correlation: memory.usage follows cpu"], "reason": "217 change points a week; it has one week to go by; the tier''s windows cover 97% of its activity", "habit": "aaaaaaaaaaaaaaaaaaaaraaaaaaaaaaaaaaaaaaaaaaaaaaa", "rhythm": "nmmmmmmmmlmm"}', '{}', 1711969200);
INSERT INTO public.plan_series VALUES (1, '4bf2673d3da507c963e2293c89213e86', '9f11eb4e46c514454c7c520ce8cd6bca', 'web-3', 'cpu', 'shop', 'daily 13:00-16:00', true, '{"resource_id": "web-3", "meter": "cpu", "type": "cumulative", "sampling": "tiered", "tier": "daily 13:00-16:00", "tolerance": 12.45, "own_tolerance": 12.632999999999969, "storage": {"rule": "on_change", "deadband": 6.225, "keep_alive": 7200}, "flags": ["independent"], "reason": "216.3 change points a week; it has one week to go by; the tier''s windows cover 97% of its activity", "habit": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaasaaaaaaaaaaaaaaa", "rhythm": "mllmmmmmmmmm"}', '{}', 1710846000);
INSERT INTO public.plan_series VALUES (1, '952bb362bd50ac6f0d6a49081c66f999', '9f11eb4e46c514454c7c520ce8cd6bca', 'web-3', 'memory.usage', 'shop', 'daily 13:00-16:00', true, '{"resource_id": "web-3", "meter": "memory.usage", "type": "gauge", "sampling": "tiered", "tier": "daily 13:00-16:00", "tolerance": 114.6, "own_tolerance": 116.05200000000004, "storage": {"rule": "conservative"}, "flags": ["audited"], "profiles": ["books (profiles.yaml)", "correlation: memory.usage follows cpu"], "reason": "211.4 change points a week; it has one week to go by; the tier''s windows cover 97% of its activity", "habit": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaasaaaaaaaaaaaaaaa", "rhythm": "mmlmmmmmmmmm"}', '{}', 1710846000);
INSERT INTO public.plan_series VALUES (2, 'ef9b19b114c76900b3b2db59b6147186', '3ab0fefc214d9de9056163246eed2a9e', 'db-é', 'cpu', 'shop', NULL, true, '{"resource_id": "db-\u00e9", "meter": "cpu", "type": "cumulative", "sampling": "conservative", "tier": null, "tolerance": 12.45, "own_tolerance": 12.45, "storage": {"rule": "usage"}, "flags": ["charged", "independent"], "profiles": ["processor time"], "reason": "policy: its profile asks for conservative sampling"}', '{}', NULL);
INSERT INTO public.plan_series VALUES (2, 'e9c88c90cb9106b9a7211a188ed40a90', '3ab0fefc214d9de9056163246eed2a9e', 'db-é', 'memory.usage', 'shop', 'daily 19:00-22:00', true, '{"resource_id": "db-\u00e9", "meter": "memory.usage", "type": "gauge", "sampling": "tiered", "tier": "daily 19:00-22:00", "tolerance": 114.6, "own_tolerance": 114.6, "storage": {"rule": "follow", "deadband": 57.3, "keep_alive": 7200, "leader": "cpu", "slope": 8.0, "intercept": 100.00000000000001}, "profiles": ["correlation: memory.usage follows cpu"], "reason": "224.7 change points a week; it has one week to go by; the tier''s windows cover 97% of its activity", "habit": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaasaaa", "rhythm": "nmmmmmmmmmlm"}', '{}', NULL);
INSERT INTO public.plan_series VALUES (2, '434534b1d57948cf8da8edf8d77b1ad4', 'c4719afa76fa448b5eca99e673688584', 'web-1', 'cpu', 'shop', 'nightly 01:00-04:00', true, '{"resource_id": "web-1", "meter": "cpu", "type": "cumulative", "sampling": "tiered", "tier": "nightly 01:00-04:00", "tolerance": 12.45, "own_tolerance": 12.48299999999997, "storage": {"rule": "on_change", "deadband": 6.225, "keep_alive": 7200}, "flags": ["independent"], "reason": "222.6 change points a week; it has one week to go by; the tier''s windows cover 98% of its activity", "habit": "aaaaaaaaqaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "rhythm": "mmmmmlmmmmmm"}', '{}', NULL);
INSERT INTO public.plan_series VALUES (2, '41a0a3c4e518916869a3139468ee4b65', 'c4719afa76fa448b5eca99e673688584', 'web-1', 'memory.usage', 'shop', 'nightly 01:00-04:00', true, '{"resource_id": "web-1", "meter": "memory.usage", "type": "gauge", "sampling": "tiered", "tier": "nightly 01:00-04:00", "tolerance": 114.6, "own_tolerance": 114.85200000000005, "storage": {"rule": "follow", "deadband": 57.3, "keep_alive": 7200, "leader": "cpu", "slope": 8.000000000000002, "intercept": 99.99999999999996}, "profiles": ["correlation: memory.usage follows cpu"], "reason": "216.3 change points a week; it has one week to go by; the tier''s windows cover 98% of its activity", "habit": "aaaaaaaaqaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "rhythm": "mmmmmlmmmmmm"}', '{}', NULL);
INSERT INTO public.plan_series VALUES (2, 'eeda0867a993ddfaa6c3881cf17490a4', '612f7a0edd33d5c1a7f59b38db605f5f', 'web-2', 'cpu', 'shop', 'daily 07:00-10:00', true, '{"resource_id": "web-2", "meter": "cpu", "type": "cumulative", "sampling": "tiered", "tier": "daily 07:00-10:00", "tolerance": 12.45, "own_tolerance": 12.33299999999997, "storage": {"rule": "on_change", "deadband": 6.225, "keep_alive": 7200}, "flags": ["independent"], "reason": "221.9 change points a week; it has one week to go by; the tier''s windows cover 97% of its activity", "habit": "aaaaaaaaaaaaaaaaaaaaraaaaaaaaaaaaaaaaaaaaaaaaaaa", "rhythm": "nmmmmmmmmmmm"}', '{}', NULL);
INSERT INTO public.plan_series VALUES (2, 'ff709167e29bd7132e40fa7278fa0012', '612f7a0edd33d5c1a7f59b38db605f5f', 'web-2', 'memory.usage', 'shop', 'daily 07:00-10:00', true, '{"resource_id": "web-2", "meter": "memory.usage", "type": "gauge", "sampling": "tiered", "tier": "daily 07:00-10:00", "tolerance": 114.6, "own_tolerance": 113.65200000000004, "storage": {"rule": "follow", "deadband": 57.3, "keep_alive": 7200, "leader": "cpu", "slope": 8.0, "intercept": 100.0}, "profiles": ["correlation: memory.usage follows cpu"], "reason": "217 change points a week; it has one week to go by; the tier''s windows cover 97% of its activity", "habit": "aaaaaaaaaaaaaaaaaaaaraaaaaaaaaaaaaaaaaaaaaaaaaaa", "rhythm": "nmmmmmmmmlmm"}', '{}', NULL);
INSERT INTO public.plan_series VALUES (2, '4bf2673d3da507c963e2293c89213e86', '9f11eb4e46c514454c7c520ce8cd6bca', 'web-3', 'cpu', 'shop', 'daily 13:00-16:00', true, '{"resource_id": "web-3", "meter": "cpu", "type": "cumulative", "sampling": "tiered", "tier": "daily 13:00-16:00", "tolerance": 12.45, "own_tolerance": 12.632999999999969, "storage": {"rule": "on_change", "deadband": 6.225, "keep_alive": 7200}, "flags": ["independent"], "reason": "216.3 change points a week; it has one week to go by; the tier''s windows cover 97% of its activity", "habit": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaasaaaaaaaaaaaaaaa", "rhythm": "mllmmmmmmmmm"}', '{}', NULL);
INSERT INTO public.plan_series VALUES (2, '952bb362bd50ac6f0d6a49081c66f999', '9f11eb4e46c514454c7c520ce8cd6bca', 'web-3', 'memory.usage', 'shop', 'daily 13:00-16:00', true, '{"resource_id": "web-3", "meter": "memory.usage", "type": "gauge", "sampling": "tiered", "tier": "daily 13:00-16:00", "tolerance": 114.6, "own_tolerance": 116.05200000000004, "storage": {"rule": "conservative"}, "flags": ["audited"], "profiles": ["books", "correlation: memory.usage follows cpu"], "reason": "211.4 change points a week; it has one week to go by; the tier''s windows cover 97% of its activity", "habit": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaasaaaaaaaaaaaaaaa", "rhythm": "mmlmmmmmmmmm"}', '{}', NULL);
INSERT INTO public.plans VALUES (1, 1709467200, 'job 2, for local', NULL, '{"format": 1, "learned": {"first": "2024-02-22T12:00:00Z", "last": "2024-03-03T11:55:00Z", "method": "similarity", "preset": "preset", "budget": 0.3}, "expires": null, "time_zone": "Europe/Amsterdam", "tick": 300, "tuning": {"slot": 1800, "threshold": 0.00076, "allowance": 0.12639, "short_memory": 600, "long_memory": 7200, "drift_memory": 86400, "weights": {"base": -11.96, "last_step": 0.28, "short": 0.44, "long": 0.41, "lasting": 0.19, "coupling": 0.2, "departure": 0.15, "wait": 0.79, "habit": 0.32, "rhythm": 0.81, "siblings": 0.5}, "appetites": [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]}, "rulebook": null, "watch": {"keep_alive": 7200, "meters": [{"meter": "cpu", "type": "cumulative", "tolerance": 12.45}, {"meter": "memory.usage", "type": "gauge", "tolerance": 114.6}]}, "tiers": [{"name": "daily 13:00-16:00", "floor": 5400, "keep_alive": 7200, "windows": [{"days": ["mon", "tue", "wed", "thu", "fri", "sat", "sun"], "start": "13:00", "end": "16:00", "interval": 300}]}, {"name": "daily 07:00-10:00", "floor": 5400, "keep_alive": 7200, "windows": [{"days": ["mon", "tue", "wed", "thu", "fri", "sat", "sun"], "start": "07:00", "end": "10:00", "interval": 300}]}, {"name": "nightly 01:00-04:00", "floor": 5400, "keep_alive": 7200, "windows": [{"days": ["mon", "tue", "wed", "thu", "fri", "sat", "sun"], "start": "01:00", "end": "04:00", "interval": 300}]}]}', 8, 3, '{"series": 8, "days": 7.0, "sent": 0.35320019846192013, "wrong": 0.0015504837509302902, "wrong_own": 0.0015504837509302902, "unseen": 0.014634146341463415, "unseen_own": 0.014634146341463415, "polls": 0.47599851153559913, "calls": 0.4955357142857143, "messages": 0.35871992061523195, "stored_points": 1.0, "stored_points_without_restoring": 0.35871992061523195, "missed": 0.0, "missed_of_anomalies": 0.0, "missed_own": 0.0, "missed_of_anomalies_own": 0.0, "of_thinned": {"polls": 0.30133134871413214, "calls": 0.3273809523809524, "messages": 0.1449598941536426, "stored_points": 1.0, "stored_points_without_restoring": 0.1449598941536426, "missed": 0.0, "missed_of_anomalies": 0.0, "wrong": 0.0020673116679070535, "unseen": 0.019769357495881382, "sent": 0.1376002646158935, "missed_own": 0.0, "missed_of_anomalies_own": 0.0, "wrong_own": 0.0020673116679070535, "unseen_own": 0.019769357495881382}}', '{"format": 1, "profiles": [{"name": "correlation: memory.usage follows cpu", "selector": {"meter": ["memory.usage"], "resource": ["db-\u00e9", "web-1", "web-2", "web-3"], "project": [], "metadata": {}}, "flags": {"independent": false}}], "dependencies": [], "correlations": [{"leader": "cpu", "follower": "memory.usage", "selector": {"meter": [], "resource": ["db-\u00e9", "web-1", "web-2", "web-3"], "project": [], "metadata": {}}}], "charges": [], "warnings": []}', 1709467200, 'local', NULL, '{"ca22112f4e2f66cb25cbb654f367a2725941a2472f9e6ed4a9b5ff1854d8ef98": []}', NULL);
INSERT INTO public.plans VALUES (2, 1709467200, 'plan.json', 1, '{"format": 1, "learned": {"first": "2024-02-22T12:00:00Z", "last": "2024-03-03T11:55:00Z", "method": "similarity", "preset": "preset", "budget": 0.3}, "expires": null, "time_zone": "Europe/Amsterdam", "tick": 300, "tuning": {"slot": 1800, "threshold": 0.000683, "allowance": 0.12639, "short_memory": 600, "long_memory": 7200, "drift_memory": 86400, "weights": {"base": -11.84, "last_step": 0.29, "short": 0.44, "long": 0.41, "lasting": 0.19, "coupling": 0.18, "departure": 0.14, "wait": 0.79, "habit": 0.32, "rhythm": 0.81, "siblings": 0.5}, "appetites": [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]}, "rulebook": null, "watch": {"keep_alive": 7200, "meters": [{"meter": "cpu", "type": "cumulative", "tolerance": 12.45}, {"meter": "memory.usage", "type": "gauge", "tolerance": 114.6}]}, "tiers": [{"name": "daily 19:00-22:00", "floor": 5400, "keep_alive": 7200, "windows": [{"days": ["mon", "tue", "wed", "thu", "fri", "sat", "sun"], "start": "19:00", "end": "22:00", "interval": 300}]}, {"name": "daily 13:00-16:00", "floor": 5400, "keep_alive": 7200, "windows": [{"days": ["mon", "tue", "wed", "thu", "fri", "sat", "sun"], "start": "13:00", "end": "16:00", "interval": 300}]}, {"name": "daily 07:00-10:00", "floor": 5400, "keep_alive": 7200, "windows": [{"days": ["mon", "tue", "wed", "thu", "fri", "sat", "sun"], "start": "07:00", "end": "10:00", "interval": 300}]}, {"name": "nightly 01:00-04:00", "floor": 5400, "keep_alive": 7200, "windows": [{"days": ["mon", "tue", "wed", "thu", "fri", "sat", "sun"], "start": "01:00", "end": "04:00", "interval": 300}]}]}', 8, 4, NULL, NULL, 1709467200, 'local', 1, '{"0daa7bc81d0b5f591d933e86b5d22a57d6c011a484f7c10d22e6533f44dde880": ["{\"ground\": \"profile\", \"match\": {\"meter\": [\"memory.usage\"], \"resource\": [\"db-\\u00e9\"]}, \"reason\": \"its profile or policy changed since it was learned\", \"until\": null, \"tier\": null, \"interval\": null}", "{\"ground\": \"profile\", \"match\": {\"meter\": [\"memory.usage\"], \"resource\": [\"web-2\"]}, \"reason\": \"its profile or policy changed since it was learned\", \"until\": null, \"tier\": null, \"interval\": null}", "{\"ground\": \"profile\", \"match\": {\"meter\": [\"memory.usage\"], \"resource\": [\"web-3\"]}, \"reason\": \"its profile or policy changed since it was learned\", \"until\": null, \"tier\": null, \"interval\": null}", "{\"ground\": \"profile\", \"match\": {\"meter\": [\"memory.usage\"], \"resource\": [\"web-1\"]}, \"reason\": \"its profile or policy changed since it was learned\", \"until\": null, \"tier\": null, \"interval\": null}"]}', NULL);
INSERT INTO public.poll_records VALUES ('b72c6517ed740f2e5295f0c780a7bdcd', 1709465400250, 1709466901, 'eJyrVirJzE0tVrJSiDY0N7A0MTM1MTDQMzLVUYByzVG4ZgaoXGNUrhkq1xLMjdVRUCrIz8lJTQHaUq1UnpqkawhmGZuBrFVKLihViq0FKgLJGIFljExQZVKSdGNKDQxSLcGyBkiStbUA1isu6A==');
INSERT INTO public.savings VALUES (1709424000, false, 1709467200, 1709467200, 28, 28, 14, 4, 4, 2, 0, 0);
INSERT INTO public.sources VALUES ('files', '{"format": 1, "profiles": [{"name": "gold (profiles.yaml)", "selector": {"meter": [], "resource": [], "project": [], "metadata": {"user_metadata.level": ["gold"]}}, "flags": {"critical": true}}, {"name": "books (profiles.yaml)", "selector": {"meter": ["memory.*"], "resource": ["web-3"], "project": ["shop"], "metadata": {}}, "flags": {"audited": true}}, {"name": "traffic (profiles.yaml)", "selector": {"meter": ["network.outgoing.bytes"], "resource": [], "project": [], "metadata": {}}, "flags": {"charged": true}}, {"name": "volumes (profiles.yaml)", "selector": {"meter": ["volume.size"], "resource": [], "project": [], "metadata": {}}, "flags": {"charged": true, "raw_evidence": true}}, {"name": "processor time (profiles.yaml)", "selector": {"meter": ["cpu"], "resource": ["db-\u00e9"], "project": [], "metadata": {}}, "flags": {"charged": true}}], "dependencies": [], "correlations": [], "charges": [{"selector": {"meter": ["network.outgoing.bytes"], "resource": [], "project": [], "metadata": {}}, "calculation": "increase", "unit": "GiB", "factor": null, "metadata": []}, {"selector": {"meter": ["volume.size"], "resource": [], "project": [], "metadata": {}}, "calculation": "integral", "unit": "", "factor": null, "metadata": []}, {"selector": {"meter": ["volume.size"], "resource": [], "project": [], "metadata": {}}, "calculation": "max", "unit": "", "factor": null, "metadata": []}, {"selector": {"meter": ["volume.size"], "resource": [], "project": [], "metadata": {}}, "calculation": "p95", "unit": "", "factor": "2", "metadata": []}, {"selector": {"meter": ["cpu"], "resource": ["db-\u00e9"], "project": [], "metadata": {}}, "calculation": "increase", "unit": "", "factor": null, "metadata": []}], "warnings": []}', 1709467200, NULL, 'other', 1709467320);
INSERT INTO public.sources VALUES ('inventory', '{"format": 1, "profiles": [{"name": "inventory inventory.yaml: critical", "selector": {"meter": [], "resource": ["db-\u00e9"], "project": [], "metadata": {}}, "flags": {"critical": true}}, {"name": "inventory: roots", "selector": {"meter": [], "resource": ["db-\u00e9"], "project": [], "metadata": {}}, "flags": {"dependency_root": true}}], "dependencies": [{"dependent": "web-1", "depends_on": "db-\u00e9"}], "correlations": [], "charges": [], "warnings": []}', 1709467200, NULL, 'other', 1709467800);
INSERT INTO public.state VALUES (1, 2, false, 14, 0, 'AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=', NULL, NULL, '[{"by": "host", "glob": "*", "mode": "shadow"}, {"by": "group", "glob": "rack-1", "mode": "live"}]', NULL);
INSERT INTO public.usage_blocks VALUES ('0a0a002a459a2b13ab53d0d30b2d9b61', 1706659200, '\x7801e552cb6ac4300cfc979c0d9564bd7ceda51f91e410962d2c644be936fdfe4eb285a4f4547aac1d146546523c66fabeebfb7ee82e2fa7b7f3743b0f5d19baa7cbe3f6e607a6a8a19ca243378ea512813e2dd7659ede2f1ff7ead7ad76d9e2ed3acdf3964d88cfd37c3b7f8b6bfb3abb1fd7e727ffb2cc3398b1034fe5571b1d1ce45159e86b15ff0fd92a9c4d9ab0913a79aab7f0b26399ad0a96ed987170b4d0d003a6a612d8f580457554b5901d73e22682897cc02ab1b7d4a00366a90cfb703b60e9ee9acd73c782b5b1a8701c30ad6cada91f74040a098761833144155f0e4d9a29c96254a2ae5332ac40bf81835b598482e0098857fc596ba01246499c1679e1662b0ba31461e8dc1af7f1403dcdd43116177df7ed9fe3387e0204c7c710');
INSERT INTO public.usage_blocks VALUES ('599f1e616cf57a92edbc7597cb1adf47', 1706659200, '\x7801dd53cb0ec22010fc17ceab595adbc66b7f03386082d58456d396c4cf77599a6a131335f1a002190666790da094504a6971ec46d7f4d66b015ad4abc329f40373a985010a68ed25698bdef3b6b8ebcd28d6408e48733436348e356f775c07c6a1b53ead62a9bdb77e70138e7d701087d624285ad42ce414da05ef493102be6bdfb2c2b2da64c867ffc5033c331ed975ba15a43b929011be98690cbb93cb680f27286746af25a5f86e267653ff84450b702d81a120ffe6c6239621bc5368f2f45b3e81c65c01df160b6d');
INSERT INTO public.usage_closings VALUES (1704063600, 1709467200, 'local', '50b95a87bc4331422dca8144be221533f8075d55f94e9d6d52ba42db70e22866', '["the queue has been read by no consumer yet", "usage with no project has 1 sample set aside", "project lab has 1 series marked gap", "project p has 1 series marked gap"]');
INSERT INTO public.usage_corrections VALUES (1, 1709467200, 'local', 'void', 'wrong', '{"resource_id": "vol-\u00e9", "meter": "volume.size", "time": "2024-01-31T20:20:00Z", "values": [10.1]}');
INSERT INTO public.usage_corrections VALUES (2, 1709467200, 'local', 'end', 'deleted', '{"resource_id": "vol-\u00e9", "time": "2024-02-01T00:00:00Z"}');
INSERT INTO public.usage_corrections VALUES (3, 1709467200, 'local', 'credit', 'outage', '{"month": "2024-01", "project_id": "lab", "resource_id": "", "meter": "volume.size", "unit": "B", "quantity": "1.5"}');
INSERT INTO public.usage_events VALUES ('d8303c9c9d90510c76a0621b12543a1c', 'deleted', 1706745600000000, '', 0);
INSERT INTO public.usage_evidence VALUES ('599f1e616cf57a92edbc7597cb1adf47', 0);
INSERT INTO public.usage_inbox VALUES (4, 1, 1, 1706733300, '\x7801558ed10ec2200c45ffa5cfcc30892e7bdd6f141e30a97349b799b11ae3d75bc00747424befb970414478addc78b1967a307990994e69fa10983604a30644f4302d3b8d5b640fc6c3d03c56d95239b71ed4e5618eefca0eeab3bffca967f506e3acd537c6282315c6f156ba949ae6c83525ea7c8f9ce857f74dc8e4ab8302d4d070c0d5ba08b392903f6575b79dbd76ce69665d2a7559574b085f73eb4bf1');
INSERT INTO public.usage_inbox VALUES (5, 10, 1, 1706745600, '\x7801558dc10e83200c86dfa567e6400576de650f011cd0304386b808cceced5771179bf46fcbff952aa56073c3850181e8f2b6acaf6629795a7c9c9ae19b5d02c28c218829a534f838aece26a7816878f87badeccaa8ec64cf6e6daf01e98e52b4c7329760b3ff1cf4bbb2a56a9a6d08b5b3a84f1b923be9bebeffadf0b23939071b4b08e818409f62324985ecb9a0ffc027c168c719172dc70151637efa44472a');
INSERT INTO public.usage_ledger VALUES (1, 'Europe/Amsterdam', 5, 1706742000, 0, 0, 0, 0, 0, 0, true);
INSERT INTO public.usage_lines VALUES (1, '599f1e616cf57a92edbc7597cb1adf47', 'vol-é', 'volume.size', 'lab', 'u', 'small', false, 'integral', 'B-hours', '1', true, NULL);
INSERT INTO public.usage_lines VALUES (2, '599f1e616cf57a92edbc7597cb1adf47', 'vol-é', 'volume.size', 'lab', 'u', 'small', false, 'max', 'B', '1', false, NULL);
INSERT INTO public.usage_lines VALUES (3, '0a0a002a459a2b13ab53d0d30b2d9b61', 'web-1', 'network.outgoing.bytes', 'p', 'u', 'small', false, 'increase', 'GiB', '1/1073741824', true, NULL);
INSERT INTO public.usage_lines VALUES (4, '599f1e616cf57a92edbc7597cb1adf47', 'vol-é', 'volume.size', 'lab', 'u', 'small', false, 'p95', 'B', '2', false, NULL);
INSERT INTO public.usage_lines VALUES (5, 'f6b078a529a78448e624b154574b20f6', '', 'volume.size', 'lab', '', '', false, 'credit', 'B', '1', true, NULL);
INSERT INTO public.usage_meters VALUES ('ad3cf9b330ae7b833bb5e4c4ae3a00ba', 'network.outgoing.bytes');
INSERT INTO public.usage_meters VALUES ('89d2aa0b050d54a36c39a62cb7f1e0b0', 'volume.size');
INSERT INTO public.usage_queue VALUES (1, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706738400, 1, 0, 6, 0, 72000000000000000000000000000, 0, 3600000000, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706734800, 1, 0, 6, 0, 60120000000000000000000000000, 0, 3600000000, 1);
INSERT INTO public.usage_rows VALUES ('hour', 1706738400, 2, 0, 6, 0, 20000000000000000000, 0, 3600000000, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706734800, 2, 0, 6, 0, 20000000000000000000, 0, 3600000000, 1);
INSERT INTO public.usage_rows VALUES ('hour', 1706734800, 3, 0, 6, 1, 1412376245000000000000000000, 0, 3600000000, 1);
INSERT INTO public.usage_rows VALUES ('hour', 1706731200, 3, 0, 6, 0, 1694851494000000000000000000, 0, 3600000000, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706738400, 3, 0, 6, 0, 1464843750000000000000000000, 0, 3600000000, 0);
INSERT INTO public.usage_rows VALUES ('month', 1704063600, 3, 0, 18, 1, 4572071489000000000000000000, 0, 10800000000, 1);
INSERT INTO public.usage_rows VALUES ('day', 1706655600, 3, 0, 18, 1, 4572071489000000000000000000, 0, 10800000000, 1);
INSERT INTO public.usage_rows VALUES ('hour', 1706742000, 3, 0, 6, 0, 1220703125000000000000000000, 0, 3000000000, 0);
INSERT INTO public.usage_rows VALUES ('month', 1706742000, 3, 0, 6, 0, 1220703125000000000000000000, 0, 3000000000, 0);
INSERT INTO public.usage_rows VALUES ('day', 1706742000, 3, 0, 6, 0, 1220703125000000000000000000, 0, 3000000000, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706738400, 4, 0, 6, 0, 20000000000000000000, 0, 3600000000, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706734800, 4, 0, 6, 0, 20000000000000000000, 0, 3600000000, 1);
INSERT INTO public.usage_rows VALUES ('month', 1704063600, 1, 0, 17, 0, 168480000000000000000000000000, 0, 10800000000, 1);
INSERT INTO public.usage_rows VALUES ('hour', 1706731200, 2, 0, 5, 0, 10100000000000000000, 0, 3600000000, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706731200, 1, 0, 5, 0, 36360000000000000000000000000, 0, 3600000000, 0);
INSERT INTO public.usage_rows VALUES ('day', 1706655600, 2, 0, 17, 0, 20000000000000000000, 0, 10800000000, 1);
INSERT INTO public.usage_rows VALUES ('day', 1706655600, 1, 0, 17, 0, 168480000000000000000000000000, 0, 10800000000, 1);
INSERT INTO public.usage_rows VALUES ('month', 1704063600, 2, 0, 17, 0, 20000000000000000000, 0, 10800000000, 1);
INSERT INTO public.usage_rows VALUES ('day', 1706742000, 2, 0, 6, 0, 20000000000000000000, 0, 3600000000, 0);
INSERT INTO public.usage_rows VALUES ('day', 1706742000, 1, 0, 6, 0, 72000000000000000000000000000, 0, 3600000000, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706742000, 2, 0, 6, 0, 20000000000000000000, 0, 3600000000, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706742000, 1, 0, 6, 0, 72000000000000000000000000000, 0, 3600000000, 0);
INSERT INTO public.usage_rows VALUES ('month', 1706742000, 1, 0, 6, 0, 72000000000000000000000000000, 0, 3600000000, 0);
INSERT INTO public.usage_rows VALUES ('month', 1706742000, 2, 0, 6, 0, 20000000000000000000, 0, 3600000000, 0);
INSERT INTO public.usage_rows VALUES ('month', 1704063600, 5, 1704063600, 0, 0, -1500000000000000000, 0, NULL, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706731200, 4, 0, 5, 0, 10100000000000000000, 0, 3600000000, 0);
INSERT INTO public.usage_rows VALUES ('month', 1704063600, 4, 0, 17, 0, 20000000000000000000, 0, 10800000000, 1);
INSERT INTO public.usage_rows VALUES ('day', 1706655600, 4, 0, 17, 0, 20000000000000000000, 0, 10800000000, 1);
INSERT INTO public.usage_rows VALUES ('day', 1706742000, 4, 0, 6, 0, 20000000000000000000, 0, 3600000000, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706742000, 4, 0, 6, 0, 20000000000000000000, 0, 3600000000, 0);
INSERT INTO public.usage_rows VALUES ('month', 1706742000, 4, 0, 6, 0, 20000000000000000000, 0, 3600000000, 0);
INSERT INTO public.usage_rows VALUES ('month', 1706742000, 4, 1704063600, 1, 300000000, 30000000000000000000, 0, NULL, 1);
INSERT INTO public.usage_rows VALUES ('month', 1706742000, 2, 1704063600, 1, 300000000, 30000000000000000000, 0, NULL, 1);
INSERT INTO public.usage_series VALUES ('0a0a002a459a2b13ab53d0d30b2d9b61', 'c4719afa76fa448b5eca99e673688584', 'web-1', 'network.outgoing.bytes', 1706659200, 1706745600, 1709467200, NULL, NULL, NULL);
INSERT INTO public.usage_series VALUES ('599f1e616cf57a92edbc7597cb1adf47', 'd8303c9c9d90510c76a0621b12543a1c', 'vol-é', 'volume.size', 1706659200, 1706745600, 1709467200, NULL, NULL, NULL);
INSERT INTO public.usage_set_aside VALUES ('2512b0e8be6d83c4de3e78c9eab578f4', 1709467200, 'it is not a sample', '"not a sample"', '', NULL);
SELECT pg_catalog.setval('public.audit_id_seq', 7, true);
SELECT pg_catalog.setval('public.jobs_id_seq', 2, true);
SELECT pg_catalog.setval('public.overrides_id_seq', 13, true);
SELECT pg_catalog.setval('public.plans_id_seq', 2, true);
SELECT pg_catalog.setval('public.sign_ins_id_seq', 1, false);
SELECT pg_catalog.setval('public.usage_inbox_id_seq', 5, true);
ALTER TABLE ONLY public.agents
    ADD CONSTRAINT agents_pkey PRIMARY KEY (name_hash);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.arrivals
    ADD CONSTRAINT arrivals_pkey PRIMARY KEY (meter_hash);
ALTER TABLE ONLY public.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.checks
    ADD CONSTRAINT checks_pkey PRIMARY KEY (link);
ALTER TABLE ONLY public.drifts
    ADD CONSTRAINT drifts_pkey PRIMARY KEY (series_hash);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_turn_key UNIQUE (turn);
ALTER TABLE ONLY public.missing_series
    ADD CONSTRAINT missing_series_pkey PRIMARY KEY (series_hash);
ALTER TABLE ONLY public.notification_agents
    ADD CONSTRAINT notification_agents_pkey PRIMARY KEY (name_hash);
ALTER TABLE ONLY public.overrides
    ADD CONSTRAINT overrides_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.plan_series
    ADD CONSTRAINT plan_series_pkey PRIMARY KEY (plan_id, series_hash);
ALTER TABLE ONLY public.plans
    ADD CONSTRAINT plans_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.poll_records
    ADD CONSTRAINT poll_records_pkey PRIMARY KEY (name_hash, first_ms);
ALTER TABLE ONLY public.savings
    ADD CONSTRAINT savings_pkey PRIMARY KEY (day, shadow);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (cookie_hash);
ALTER TABLE ONLY public.sign_ins
    ADD CONSTRAINT sign_ins_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.sources
    ADD CONSTRAINT sources_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.state
    ADD CONSTRAINT state_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.usage_blocks
    ADD CONSTRAINT usage_blocks_pkey PRIMARY KEY (series_hash, day);
ALTER TABLE ONLY public.usage_closings
    ADD CONSTRAINT usage_closings_pkey PRIMARY KEY (month);
ALTER TABLE ONLY public.usage_corrections
    ADD CONSTRAINT usage_corrections_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.usage_events
    ADD CONSTRAINT usage_events_pkey PRIMARY KEY (owner_hash, kind, "time", state);
ALTER TABLE ONLY public.usage_evidence
    ADD CONSTRAINT usage_evidence_pkey PRIMARY KEY (series_hash);
ALTER TABLE ONLY public.usage_inbox
    ADD CONSTRAINT usage_inbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.usage_ledger
    ADD CONSTRAINT usage_ledger_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.usage_lines
    ADD CONSTRAINT usage_lines_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.usage_meters
    ADD CONSTRAINT usage_meters_pkey PRIMARY KEY (meter_hash);
ALTER TABLE ONLY public.usage_pending
    ADD CONSTRAINT usage_pending_pkey PRIMARY KEY (series_hash, month);
ALTER TABLE ONLY public.usage_queue
    ADD CONSTRAINT usage_queue_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.usage_rows
    ADD CONSTRAINT usage_rows_pkey PRIMARY KEY (period, start, line_id, adjusts);
ALTER TABLE ONLY public.usage_series
    ADD CONSTRAINT usage_series_pkey PRIMARY KEY (series_hash);
ALTER TABLE ONLY public.usage_set_aside
    ADD CONSTRAINT usage_set_aside_pkey PRIMARY KEY (content_hash);
CREATE INDEX jobs_by_state ON public.jobs USING btree (state, lane);
CREATE INDEX plan_series_by_owner ON public.plan_series USING btree (plan_id, owner_hash);
CREATE INDEX poll_records_by_time ON public.poll_records USING btree (last);
CREATE INDEX usage_blocks_by_day ON public.usage_blocks USING btree (day);
CREATE INDEX usage_inbox_by_shard ON public.usage_inbox USING btree (shard, id);
CREATE INDEX usage_lines_by_series ON public.usage_lines USING btree (series_hash);
CREATE INDEX usage_series_by_owner ON public.usage_series USING btree (owner_hash);
