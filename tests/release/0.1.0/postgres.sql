CREATE TABLE public.agents (
    name_hash character varying(32) NOT NULL,
    name text NOT NULL,
    last_contact bigint NOT NULL,
    plan_id integer,
    up_to_date boolean NOT NULL,
    report json NOT NULL
);
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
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
    error text
);
CREATE SEQUENCE public.jobs_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.jobs_id_seq OWNED BY public.jobs.id;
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
    resource_metadata json NOT NULL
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
    replaced integer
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
CREATE TABLE public.sources (
    name character varying(128) NOT NULL,
    answer text,
    synced bigint,
    error text
);
CREATE TABLE public.state (
    id integer NOT NULL,
    active_plan integer,
    suspended boolean NOT NULL,
    serial bigint NOT NULL,
    announced bigint NOT NULL,
    signing_key text NOT NULL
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
    evidence_from bigint NOT NULL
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
    additive boolean NOT NULL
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
    weight bigint NOT NULL
);
CREATE TABLE public.usage_set_aside (
    content_hash character varying(32) NOT NULL,
    received bigint NOT NULL,
    reason text NOT NULL,
    content text NOT NULL
);
ALTER TABLE ONLY public.jobs ALTER COLUMN id SET DEFAULT nextval('public.jobs_id_seq'::regclass);
ALTER TABLE ONLY public.overrides ALTER COLUMN id SET DEFAULT nextval('public.overrides_id_seq'::regclass);
ALTER TABLE ONLY public.plans ALTER COLUMN id SET DEFAULT nextval('public.plans_id_seq'::regclass);
ALTER TABLE ONLY public.usage_inbox ALTER COLUMN id SET DEFAULT nextval('public.usage_inbox_id_seq'::regclass);
INSERT INTO public.agents VALUES ('b72c6517ed740f2e5295f0c780a7bdcd', 'node-1/tiered.compute', 1709467200, 2, false, '{"format": 1, "shadow": false, "has_plan": true, "since": "2024-01-01T12:00:07Z", "until": "2024-01-01T14:13:52Z", "stock": {"polls": 69, "calls": 54, "messages": 69, "stored_points": 69}, "tiered": {"polls": 27, "calls": 30, "messages": 21, "stored_points": 69, "stored_points_without_restoring": 20}, "anomalies": null, "missed": null}');
INSERT INTO public.alembic_version VALUES ('0002');
INSERT INTO public.drifts VALUES ('eeda0867a993ddfaa6c3881cf17490a4', 'web-2', 'cpu', 1709467200, true, 1);
INSERT INTO public.jobs VALUES (1, 'sync', 'profiles', NULL, '{"sources": ["files", "inventory"]}', 'done', 1709467200, 'local', 'controller:1', 1709467200, 1709467200, '{"sources": [{"name": "files", "role": "other", "synced": "2024-03-03T12:00:00Z", "profiles": 5, "error": null, "warnings": []}, {"name": "inventory", "role": "other", "synced": "2024-03-03T12:00:00Z", "profiles": 2, "error": null, "warnings": []}]}', NULL);
INSERT INTO public.jobs VALUES (2, 'reclassify', 'learning', NULL, '{"selection": {"meters": [], "resources": [], "projects": [], "tiers": []}, "dry_run": false, "apply": true, "fresh": false}', 'done', 1709467200, 'local', 'controller:1', 1709467200, 1709467200, '{"plan": 1, "applied": true, "selected": 8, "preview": {"series": 8, "days": 7.0, "polls": 0.47599851153559913, "calls": 0.4955357142857143, "messages": 0.35871992061523195, "stored_points": 1.0, "stored_points_without_restoring": 0.35871992061523195, "missed": 0.0, "missed_of_anomalies": 0.0, "missed_own": 0.0, "missed_of_anomalies_own": 0.0}, "diff": {"share_changed": 1.0, "series_changed": 8, "tiers_added": ["daily 07:00-10:00", "daily 13:00-16:00", "nightly 01:00-04:00"], "tiers_removed": [], "tiers_rescheduled": [], "series": [{"resource_id": "db-\u00e9", "meter": "cpu", "old": null, "new": {"tier": null, "sampling": "conservative", "storage": "conservative", "leader": null}}, {"resource_id": "db-\u00e9", "meter": "memory.usage", "old": null, "new": {"tier": null, "sampling": "conservative", "storage": "conservative", "leader": null}}, {"resource_id": "web-1", "meter": "cpu", "old": null, "new": {"tier": "nightly 01:00-04:00", "sampling": "tiered", "storage": "on_change", "leader": null}}, {"resource_id": "web-1", "meter": "memory.usage", "old": null, "new": {"tier": "nightly 01:00-04:00", "sampling": "tiered", "storage": "follow", "leader": "cpu"}}, {"resource_id": "web-2", "meter": "cpu", "old": null, "new": {"tier": "daily 07:00-10:00", "sampling": "tiered", "storage": "on_change", "leader": null}}, {"resource_id": "web-2", "meter": "memory.usage", "old": null, "new": {"tier": "daily 07:00-10:00", "sampling": "tiered", "storage": "follow", "leader": "cpu"}}, {"resource_id": "web-3", "meter": "cpu", "old": null, "new": {"tier": "daily 13:00-16:00", "sampling": "tiered", "storage": "on_change", "leader": null}}, {"resource_id": "web-3", "meter": "memory.usage", "old": null, "new": {"tier": "daily 13:00-16:00", "sampling": "tiered", "storage": "conservative", "leader": null}}]}, "kept": []}', NULL);
INSERT INTO public.overrides VALUES (7, true, 1709467200, 'service', NULL, '{"ground": "profile", "match": {"metadata": {"user_metadata.level": ["gold"]}}, "reason": "gold (profiles.yaml)", "until": null, "tier": null, "interval": null}');
INSERT INTO public.overrides VALUES (8, true, 1709467200, 'service', NULL, '{"ground": "profile", "match": {"meter": ["cpu"], "resource": ["db-\u00e9"]}, "reason": "processor time (profiles.yaml)", "until": null, "tier": null, "interval": null}');
INSERT INTO public.overrides VALUES (9, true, 1709467200, 'service', NULL, '{"ground": "profile", "match": {"meter": ["memory.usage"], "resource": ["web-1"]}, "reason": "its profile or policy changed since it was learned", "until": null, "tier": null, "interval": null}');
INSERT INTO public.overrides VALUES (10, true, 1709467200, 'service', NULL, '{"ground": "profile", "match": {"meter": ["memory.usage"], "resource": ["web-2"]}, "reason": "its profile or policy changed since it was learned", "until": null, "tier": null, "interval": null}');
INSERT INTO public.overrides VALUES (11, true, 1709467200, 'service', NULL, '{"ground": "profile", "match": {"meter": ["memory.usage"], "resource": ["web-3"]}, "reason": "its profile or policy changed since it was learned", "until": null, "tier": null, "interval": null}');
INSERT INTO public.overrides VALUES (12, true, 1709467200, 'service', NULL, '{"ground": "profile", "match": {"meter": ["network.outgoing.bytes"]}, "reason": "traffic (profiles.yaml)", "until": null, "tier": null, "interval": null}');
INSERT INTO public.overrides VALUES (13, true, 1709467200, 'service', NULL, '{"ground": "profile", "match": {"meter": ["volume.size"]}, "reason": "volumes (profiles.yaml)", "until": null, "tier": null, "interval": null}');
INSERT INTO public.overrides VALUES (14, true, 1709467200, 'service', NULL, '{"ground": "profile", "match": {"resource": ["db-\u00e9"]}, "reason": "inventory inventory.yaml: critical", "until": null, "tier": null, "interval": null}');
INSERT INTO public.overrides VALUES (15, true, 1709467200, 'service', NULL, '{"ground": "profile", "match": {"resource": ["db-\u00e9"]}, "reason": "inventory: roots", "until": null, "tier": null, "interval": null}');
INSERT INTO public.overrides VALUES (16, false, 1709467200, 'local', 1709640000, '{"ground": "pin", "match": {"meter": ["cpu"], "resource": ["web-1"]}, "reason": "tuning", "until": 1709640000, "tier": null, "interval": 600}');
INSERT INTO public.overrides VALUES (17, false, 1709467200, 'local', NULL, '{"ground": "pin", "match": {"resource": ["web-3"]}, "reason": "", "until": null, "tier": "daily 19:00-22:00", "interval": null}');
INSERT INTO public.overrides VALUES (18, false, 1709467200, 'local', 1709470800, '{"ground": "incident", "match": {"resource": ["db-\u00e9", "web-1"]}, "reason": "", "until": 1709470800, "tier": null, "interval": null}');
INSERT INTO public.plan_series VALUES (1, 'ef9b19b114c76900b3b2db59b6147186', '3ab0fefc214d9de9056163246eed2a9e', 'db-é', 'cpu', 'shop', NULL, true, '{"resource_id": "db-\u00e9", "meter": "cpu", "type": "cumulative", "sampling": "conservative", "tier": null, "tolerance": 12.45, "storage": {"rule": "conservative"}, "flags": ["charged", "critical", "dependency_root", "independent"], "profiles": ["processor time (profiles.yaml)", "inventory inventory.yaml: critical", "inventory: roots"], "reason": "policy: its profile asks for conservative sampling"}', '{}');
INSERT INTO public.plan_series VALUES (1, 'e9c88c90cb9106b9a7211a188ed40a90', '3ab0fefc214d9de9056163246eed2a9e', 'db-é', 'memory.usage', 'shop', NULL, true, '{"resource_id": "db-\u00e9", "meter": "memory.usage", "type": "gauge", "sampling": "conservative", "tier": null, "tolerance": 114.6, "storage": {"rule": "conservative"}, "flags": ["critical", "dependency_root"], "profiles": ["inventory inventory.yaml: critical", "inventory: roots", "correlation: memory.usage follows cpu"], "reason": "policy: its profile asks for conservative sampling"}', '{}');
INSERT INTO public.plan_series VALUES (1, '434534b1d57948cf8da8edf8d77b1ad4', 'c4719afa76fa448b5eca99e673688584', 'web-1', 'cpu', 'shop', 'nightly 01:00-04:00', true, '{"resource_id": "web-1", "meter": "cpu", "type": "cumulative", "sampling": "tiered", "tier": "nightly 01:00-04:00", "tolerance": 12.45, "storage": {"rule": "on_change", "deadband": 6.225, "keep_alive": 7200}, "flags": ["independent"], "reason": "222.6 change points a week; it has one week to go by; the tier''s windows cover 98% of its activity", "habit": "aaaaaaaaqaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "rhythm": "mmmmmlmmmmmm"}', '{}');
INSERT INTO public.plan_series VALUES (1, '41a0a3c4e518916869a3139468ee4b65', 'c4719afa76fa448b5eca99e673688584', 'web-1', 'memory.usage', 'shop', 'nightly 01:00-04:00', true, '{"resource_id": "web-1", "meter": "memory.usage", "type": "gauge", "sampling": "tiered", "tier": "nightly 01:00-04:00", "tolerance": 114.6, "storage": {"rule": "follow", "deadband": 57.3, "keep_alive": 7200, "leader": "cpu", "slope": 8.000000000000002, "intercept": 99.99999999999996}, "profiles": ["correlation: memory.usage follows cpu"], "reason": "216.3 change points a week; it has one week to go by; the tier''s windows cover 98% of its activity", "habit": "aaaaaaaaqaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "rhythm": "mmmmmlmmmmmm"}', '{}');
INSERT INTO public.plan_series VALUES (1, 'eeda0867a993ddfaa6c3881cf17490a4', '612f7a0edd33d5c1a7f59b38db605f5f', 'web-2', 'cpu', 'shop', 'daily 07:00-10:00', true, '{"resource_id": "web-2", "meter": "cpu", "type": "cumulative", "sampling": "tiered", "tier": "daily 07:00-10:00", "tolerance": 12.45, "storage": {"rule": "on_change", "deadband": 6.225, "keep_alive": 7200}, "flags": ["independent"], "reason": "221.9 change points a week; it has one week to go by; the tier''s windows cover 97% of its activity", "habit": "aaaaaaaaaaaaaaaaaaaaraaaaaaaaaaaaaaaaaaaaaaaaaaa", "rhythm": "nmmmmmmmmmmm"}', '{}');
INSERT INTO public.plan_series VALUES (1, 'ff709167e29bd7132e40fa7278fa0012', '612f7a0edd33d5c1a7f59b38db605f5f', 'web-2', 'memory.usage', 'shop', 'daily 07:00-10:00', true, '{"resource_id": "web-2", "meter": "memory.usage", "type": "gauge", "sampling": "tiered", "tier": "daily 07:00-10:00", "tolerance": 114.6, "storage": {"rule": "follow", "deadband": 57.3, "keep_alive": 7200, "leader": "cpu", "slope": 8.0, "intercept": 100.0}, "profiles": ["correlation: memory.usage follows cpu"], "reason": "217 change points a week; it has one week to go by; the tier''s windows cover 97% of its activity", "habit": "aaaaaaaaaaaaaaaaaaaaraaaaaaaaaaaaaaaaaaaaaaaaaaa", "rhythm": "nmmmmmmmmlmm"}', '{}');
INSERT INTO public.plan_series VALUES (1, '4bf2673d3da507c963e2293c89213e86', '9f11eb4e46c514454c7c520ce8cd6bca', 'web-3', 'cpu', 'shop', 'daily 13:00-16:00', true, '{"resource_id": "web-3", "meter": "cpu", "type": "cumulative", "sampling": "tiered", "tier": "daily 13:00-16:00", "tolerance": 12.45, "storage": {"rule": "on_change", "deadband": 6.225, "keep_alive": 7200}, "flags": ["independent"], "reason": "216.3 change points a week; it has one week to go by; the tier''s windows cover 97% of its activity", "habit": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaasaaaaaaaaaaaaaaa", "rhythm": "mllmmmmmmmmm"}', '{}');
INSERT INTO public.plan_series VALUES (1, '952bb362bd50ac6f0d6a49081c66f999', '9f11eb4e46c514454c7c520ce8cd6bca', 'web-3', 'memory.usage', 'shop', 'daily 13:00-16:00', true, '{"resource_id": "web-3", "meter": "memory.usage", "type": "gauge", "sampling": "tiered", "tier": "daily 13:00-16:00", "tolerance": 114.6, "storage": {"rule": "conservative"}, "flags": ["audited"], "profiles": ["books (profiles.yaml)", "correlation: memory.usage follows cpu"], "reason": "211.4 change points a week; it has one week to go by; the tier''s windows cover 97% of its activity", "habit": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaasaaaaaaaaaaaaaaa", "rhythm": "mmlmmmmmmmmm"}', '{}');
INSERT INTO public.plan_series VALUES (2, 'ef9b19b114c76900b3b2db59b6147186', '3ab0fefc214d9de9056163246eed2a9e', 'db-é', 'cpu', 'shop', NULL, true, '{"resource_id": "db-\u00e9", "meter": "cpu", "type": "cumulative", "sampling": "conservative", "tier": null, "tolerance": 12.45, "storage": {"rule": "usage"}, "flags": ["charged", "independent"], "profiles": ["processor time"], "reason": "policy: its profile asks for conservative sampling"}', '{}');
INSERT INTO public.plan_series VALUES (2, 'e9c88c90cb9106b9a7211a188ed40a90', '3ab0fefc214d9de9056163246eed2a9e', 'db-é', 'memory.usage', 'shop', 'daily 19:00-22:00', true, '{"resource_id": "db-\u00e9", "meter": "memory.usage", "type": "gauge", "sampling": "tiered", "tier": "daily 19:00-22:00", "tolerance": 114.6, "storage": {"rule": "follow", "deadband": 57.3, "keep_alive": 7200, "leader": "cpu", "slope": 8.0, "intercept": 100.00000000000001}, "profiles": ["correlation: memory.usage follows cpu"], "reason": "224.7 change points a week; it has one week to go by; the tier''s windows cover 97% of its activity", "habit": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaasaaa", "rhythm": "nmmmmmmmmmlm"}', '{}');
INSERT INTO public.plan_series VALUES (2, '434534b1d57948cf8da8edf8d77b1ad4', 'c4719afa76fa448b5eca99e673688584', 'web-1', 'cpu', 'shop', 'nightly 01:00-04:00', true, '{"resource_id": "web-1", "meter": "cpu", "type": "cumulative", "sampling": "tiered", "tier": "nightly 01:00-04:00", "tolerance": 12.45, "storage": {"rule": "on_change", "deadband": 6.225, "keep_alive": 7200}, "flags": ["independent"], "reason": "222.6 change points a week; it has one week to go by; the tier''s windows cover 98% of its activity", "habit": "aaaaaaaaqaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "rhythm": "mmmmmlmmmmmm"}', '{}');
INSERT INTO public.plan_series VALUES (2, '41a0a3c4e518916869a3139468ee4b65', 'c4719afa76fa448b5eca99e673688584', 'web-1', 'memory.usage', 'shop', 'nightly 01:00-04:00', true, '{"resource_id": "web-1", "meter": "memory.usage", "type": "gauge", "sampling": "tiered", "tier": "nightly 01:00-04:00", "tolerance": 114.6, "storage": {"rule": "follow", "deadband": 57.3, "keep_alive": 7200, "leader": "cpu", "slope": 8.000000000000002, "intercept": 99.99999999999996}, "profiles": ["correlation: memory.usage follows cpu"], "reason": "216.3 change points a week; it has one week to go by; the tier''s windows cover 98% of its activity", "habit": "aaaaaaaaqaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "rhythm": "mmmmmlmmmmmm"}', '{}');
INSERT INTO public.plan_series VALUES (2, 'eeda0867a993ddfaa6c3881cf17490a4', '612f7a0edd33d5c1a7f59b38db605f5f', 'web-2', 'cpu', 'shop', 'daily 07:00-10:00', true, '{"resource_id": "web-2", "meter": "cpu", "type": "cumulative", "sampling": "tiered", "tier": "daily 07:00-10:00", "tolerance": 12.45, "storage": {"rule": "on_change", "deadband": 6.225, "keep_alive": 7200}, "flags": ["independent"], "reason": "221.9 change points a week; it has one week to go by; the tier''s windows cover 97% of its activity", "habit": "aaaaaaaaaaaaaaaaaaaaraaaaaaaaaaaaaaaaaaaaaaaaaaa", "rhythm": "nmmmmmmmmmmm"}', '{}');
INSERT INTO public.plan_series VALUES (2, 'ff709167e29bd7132e40fa7278fa0012', '612f7a0edd33d5c1a7f59b38db605f5f', 'web-2', 'memory.usage', 'shop', 'daily 07:00-10:00', true, '{"resource_id": "web-2", "meter": "memory.usage", "type": "gauge", "sampling": "tiered", "tier": "daily 07:00-10:00", "tolerance": 114.6, "storage": {"rule": "follow", "deadband": 57.3, "keep_alive": 7200, "leader": "cpu", "slope": 8.0, "intercept": 100.0}, "profiles": ["correlation: memory.usage follows cpu"], "reason": "217 change points a week; it has one week to go by; the tier''s windows cover 97% of its activity", "habit": "aaaaaaaaaaaaaaaaaaaaraaaaaaaaaaaaaaaaaaaaaaaaaaa", "rhythm": "nmmmmmmmmlmm"}', '{}');
INSERT INTO public.plan_series VALUES (2, '4bf2673d3da507c963e2293c89213e86', '9f11eb4e46c514454c7c520ce8cd6bca', 'web-3', 'cpu', 'shop', 'daily 13:00-16:00', true, '{"resource_id": "web-3", "meter": "cpu", "type": "cumulative", "sampling": "tiered", "tier": "daily 13:00-16:00", "tolerance": 12.45, "storage": {"rule": "on_change", "deadband": 6.225, "keep_alive": 7200}, "flags": ["independent"], "reason": "216.3 change points a week; it has one week to go by; the tier''s windows cover 97% of its activity", "habit": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaasaaaaaaaaaaaaaaa", "rhythm": "mllmmmmmmmmm"}', '{}');
INSERT INTO public.plan_series VALUES (2, '952bb362bd50ac6f0d6a49081c66f999', '9f11eb4e46c514454c7c520ce8cd6bca', 'web-3', 'memory.usage', 'shop', 'daily 13:00-16:00', true, '{"resource_id": "web-3", "meter": "memory.usage", "type": "gauge", "sampling": "tiered", "tier": "daily 13:00-16:00", "tolerance": 114.6, "storage": {"rule": "conservative"}, "flags": ["audited"], "profiles": ["books", "correlation: memory.usage follows cpu"], "reason": "211.4 change points a week; it has one week to go by; the tier''s windows cover 97% of its activity", "habit": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaasaaaaaaaaaaaaaaa", "rhythm": "mmlmmmmmmmmm"}', '{}');
INSERT INTO public.plans VALUES (1, 1709467200, 'job 2, for local', NULL, '{"format": 1, "learned": {"first": "2024-02-22T12:00:00Z", "last": "2024-03-03T11:55:00Z", "method": "similarity", "preset": "preset", "budget": 0.3}, "expires": null, "time_zone": "Europe/Amsterdam", "tick": 300, "tuning": {"slot": 1800, "threshold": 0.00076, "allowance": 0.12639, "short_memory": 600, "long_memory": 7200, "drift_memory": 86400, "weights": {"base": -11.96, "last_step": 0.28, "short": 0.44, "long": 0.41, "lasting": 0.19, "coupling": 0.2, "departure": 0.15, "wait": 0.79, "habit": 0.32, "rhythm": 0.81, "siblings": 0.5}, "appetites": [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]}, "rulebook": null, "tiers": [{"name": "daily 13:00-16:00", "floor": 5400, "windows": [{"days": ["mon", "tue", "wed", "thu", "fri", "sat", "sun"], "start": "13:00", "end": "16:00", "interval": 300}]}, {"name": "daily 07:00-10:00", "floor": 5400, "windows": [{"days": ["mon", "tue", "wed", "thu", "fri", "sat", "sun"], "start": "07:00", "end": "10:00", "interval": 300}]}, {"name": "nightly 01:00-04:00", "floor": 5400, "windows": [{"days": ["mon", "tue", "wed", "thu", "fri", "sat", "sun"], "start": "01:00", "end": "04:00", "interval": 300}]}]}', 8, 3, '{"series": 8, "days": 7.0, "polls": 0.47599851153559913, "calls": 0.4955357142857143, "messages": 0.35871992061523195, "stored_points": 1.0, "stored_points_without_restoring": 0.35871992061523195, "missed": 0.0, "missed_of_anomalies": 0.0, "missed_own": 0.0, "missed_of_anomalies_own": 0.0}', '{"format": 1, "profiles": [{"name": "correlation: memory.usage follows cpu", "selector": {"meter": ["memory.usage"], "resource": ["db-\u00e9", "web-1", "web-2", "web-3"], "project": [], "metadata": {}}, "flags": {"independent": false}}], "dependencies": [], "correlations": [{"leader": "cpu", "follower": "memory.usage", "selector": {"meter": [], "resource": ["db-\u00e9", "web-1", "web-2", "web-3"], "project": [], "metadata": {}}}], "charges": [], "warnings": []}', 1709467200, 'local', NULL);
INSERT INTO public.plans VALUES (2, 1709467200, 'plan.json', 1, '{"format": 1, "learned": {"first": "2024-02-22T12:00:00Z", "last": "2024-03-03T11:55:00Z", "method": "similarity", "preset": "preset", "budget": 0.3}, "expires": null, "time_zone": "Europe/Amsterdam", "tick": 300, "tuning": {"slot": 1800, "threshold": 0.000683, "allowance": 0.12639, "short_memory": 600, "long_memory": 7200, "drift_memory": 86400, "weights": {"base": -11.84, "last_step": 0.29, "short": 0.44, "long": 0.41, "lasting": 0.19, "coupling": 0.18, "departure": 0.14, "wait": 0.79, "habit": 0.32, "rhythm": 0.81, "siblings": 0.5}, "appetites": [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]}, "rulebook": null, "tiers": [{"name": "daily 19:00-22:00", "floor": 5400, "windows": [{"days": ["mon", "tue", "wed", "thu", "fri", "sat", "sun"], "start": "19:00", "end": "22:00", "interval": 300}]}, {"name": "daily 13:00-16:00", "floor": 5400, "windows": [{"days": ["mon", "tue", "wed", "thu", "fri", "sat", "sun"], "start": "13:00", "end": "16:00", "interval": 300}]}, {"name": "daily 07:00-10:00", "floor": 5400, "windows": [{"days": ["mon", "tue", "wed", "thu", "fri", "sat", "sun"], "start": "07:00", "end": "10:00", "interval": 300}]}, {"name": "nightly 01:00-04:00", "floor": 5400, "windows": [{"days": ["mon", "tue", "wed", "thu", "fri", "sat", "sun"], "start": "01:00", "end": "04:00", "interval": 300}]}]}', 8, 4, NULL, NULL, 1709467200, 'local', 1);
INSERT INTO public.poll_records VALUES ('b72c6517ed740f2e5295f0c780a7bdcd', 1709465400250, 1709466901, 'eJyrVirJzE0tVrJSiDY0N7A0MTM1MTDQMzLVUYByzVG4ZgaoXGNUrhkq1xLMjdVRUCrIz8lJTQHaUq1UnpqkawhmGZuBrFVKLihViq0FKgLJGIFljExQZVKSdGNKDQxSLcGyBkiStbUA1isu6A==');
INSERT INTO public.sources VALUES ('files', '{"format": 1, "profiles": [{"name": "gold (profiles.yaml)", "selector": {"meter": [], "resource": [], "project": [], "metadata": {"user_metadata.level": ["gold"]}}, "flags": {"critical": true}}, {"name": "books (profiles.yaml)", "selector": {"meter": ["memory.*"], "resource": ["web-3"], "project": ["shop"], "metadata": {}}, "flags": {"audited": true}}, {"name": "traffic (profiles.yaml)", "selector": {"meter": ["network.outgoing.bytes"], "resource": [], "project": [], "metadata": {}}, "flags": {"charged": true}}, {"name": "volumes (profiles.yaml)", "selector": {"meter": ["volume.size"], "resource": [], "project": [], "metadata": {}}, "flags": {"charged": true, "raw_evidence": true}}, {"name": "processor time (profiles.yaml)", "selector": {"meter": ["cpu"], "resource": ["db-\u00e9"], "project": [], "metadata": {}}, "flags": {"charged": true}}], "dependencies": [], "correlations": [], "charges": [{"selector": {"meter": ["network.outgoing.bytes"], "resource": [], "project": [], "metadata": {}}, "calculation": "increase", "unit": "GiB", "factor": null}, {"selector": {"meter": ["volume.size"], "resource": [], "project": [], "metadata": {}}, "calculation": "integral", "unit": "", "factor": null}, {"selector": {"meter": ["volume.size"], "resource": [], "project": [], "metadata": {}}, "calculation": "max", "unit": "", "factor": null}, {"selector": {"meter": ["volume.size"], "resource": [], "project": [], "metadata": {}}, "calculation": "p95", "unit": "", "factor": "2"}, {"selector": {"meter": ["cpu"], "resource": ["db-\u00e9"], "project": [], "metadata": {}}, "calculation": "increase", "unit": "", "factor": null}], "warnings": []}', 1709467200, NULL);
INSERT INTO public.sources VALUES ('inventory', '{"format": 1, "profiles": [{"name": "inventory inventory.yaml: critical", "selector": {"meter": [], "resource": ["db-\u00e9"], "project": [], "metadata": {}}, "flags": {"critical": true}}, {"name": "inventory: roots", "selector": {"meter": [], "resource": ["db-\u00e9"], "project": [], "metadata": {}}, "flags": {"dependency_root": true}}], "dependencies": [{"dependent": "web-1", "depends_on": "db-\u00e9"}], "correlations": [], "charges": [], "warnings": []}', 1709467200, NULL);
INSERT INTO public.state VALUES (1, 2, false, 8, 0, 'AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=');
INSERT INTO public.usage_blocks VALUES ('0a0a002a459a2b13ab53d0d30b2d9b61', 1706659200, '\x7801e5924d6ac4300c85ef92b5a192acdf6d373d44c8220c5318c894d2e9f4fc7d2985b8cb42779523c7f92c299679f30c9b2e2fa7b7f37a3b4f6d7aba3c62e607a6e8a19ca2d3b2b44ed4a6d3fd7adfd6f7cbc71ef70abfc36fd775dbf05ea7f6bc6eb7f38f99903a53fbd5400607797416fab6e6ff61b537ce26256ca44e9eea15de0e96595d607630e3e0a8d0d081a9a904461f58744754851ccc894b041579609dd82b35686096ca1003d7c0d2dd35cbf360c15a2c2a1c03d3ce56a53ef41108241c860dc210557c397ad24c4916a3167daf92610dfd1bf6203e16a1206802cd2bfeac3d1009a1244e8b75e3b27d174269c2e8f32bf1280fea69a68eb2b8e819fe07cfb27c020f41b46a');
INSERT INTO public.usage_blocks VALUES ('599f1e616cf57a92edbc7597cb1adf47', 1706659200, '\x7801dd52c10a022110fd97394f31baed2e5dfb0df1308159e056b82bf4f98d2676e950101d1ae70d6f467cca436324e0745e9c8f1c0061b73a5e529c8529b06860e25b9eb6febaed6bafc15aec88103c27ef641a782f3509e689435663c00387d9d5bac4e49044f6d777aa918671a38948de6c080995e0ed25678a42a7b244091c1a130f1e91dda8ecb9fb272c5b406b85a5f4e25f6b5e314df849e61f21f84e5a7b0741dca77f');
INSERT INTO public.usage_closings VALUES (1704063600, 1709467200, 'local', '0213fbd463b632d1b4b21ffe86a94bab36f7ffa4398d4ecafed9d48a2e56bbbd', '["the queue has been read by no consumer yet"]');
INSERT INTO public.usage_evidence VALUES ('599f1e616cf57a92edbc7597cb1adf47', 0);
INSERT INTO public.usage_inbox VALUES (4, 1, 1, 1706733300, '\x78013d4dd10ac2300cfc973c67925ab4ecd5dfa87d8810eba075b22e43fc7a531c1e5cc85d924b8c11b6b90c57259211b00bad7268d347005d4a183b607aae92172eb671191eb32ecd3a073686caefeefef56b3cedfa0876ef8910326bb63c287cb3aac656b9f43406bc7369b2d7755141ea6fc9e8029d83f716f18359a1fb3119be06be34fb');
INSERT INTO public.usage_inbox VALUES (5, 10, 1, 1706745600, '\x7801558e4b0ac3300c05efa2b59b4af1afeb6e7208938513dc60ea2425b61b7afbcad04d07e609c403c9390767982e0402b650cefd78767b2dcb1eb7a59b3e256410348ec235206ef3117c0e5c1ee29d93ae84565a45b75e01d724a280b9ae35f912dfadf7622b9b579f124f0fe2e1530e7f89ed02b264d158a50dfee09521949ab4e975fb6264be75ee3484');
INSERT INTO public.usage_ledger VALUES (1, 'Europe/Amsterdam', 3, 1706742000, 0, 0, 0, 0, 0);
INSERT INTO public.usage_lines VALUES (1, '0a0a002a459a2b13ab53d0d30b2d9b61', 'web-1', 'network.outgoing.bytes', 'p', 'u', 'small', false, 'increase', 'GiB', '1/1073741824', true);
INSERT INTO public.usage_lines VALUES (2, '599f1e616cf57a92edbc7597cb1adf47', 'vol-é', 'volume.size', 'lab', 'u', 'small', false, 'integral', 'B-hours', '1', true);
INSERT INTO public.usage_lines VALUES (3, '599f1e616cf57a92edbc7597cb1adf47', 'vol-é', 'volume.size', 'lab', 'u', 'small', false, 'max', 'B', '1', false);
INSERT INTO public.usage_lines VALUES (4, '599f1e616cf57a92edbc7597cb1adf47', 'vol-é', 'volume.size', 'lab', 'u', 'small', false, 'p95', 'B', '2', false);
INSERT INTO public.usage_queue VALUES (1, 0);
INSERT INTO public.usage_rows VALUES ('day', 1706742000, 1, 0, 6, 0, 1220703125000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('day', 1706655600, 1, 0, 18, 0, 4572071489000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706731200, 1, 0, 6, 0, 1694851494000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('month', 1706742000, 1, 0, 6, 0, 1220703125000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706734800, 1, 0, 6, 0, 1412376245000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706742000, 1, 0, 6, 0, 1220703125000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('month', 1704063600, 1, 0, 18, 0, 4572071489000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706738400, 1, 0, 6, 0, 1464843750000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('day', 1706742000, 2, 0, 6, 0, 60000000000000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('month', 1704063600, 2, 0, 18, 0, 168480000000000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706742000, 2, 0, 6, 0, 60000000000000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706734800, 3, 0, 6, 0, 20000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706731200, 3, 0, 6, 0, 10100000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('month', 1706742000, 3, 0, 6, 0, 20000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('day', 1706655600, 2, 0, 18, 0, 168480000000000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706734800, 2, 0, 6, 0, 60120000000000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706731200, 2, 0, 6, 0, 36360000000000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('month', 1706742000, 2, 0, 6, 0, 60000000000000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706738400, 3, 0, 6, 0, 20000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706742000, 3, 0, 6, 0, 20000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706738400, 2, 0, 6, 0, 72000000000000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('day', 1706742000, 3, 0, 6, 0, 20000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('month', 1704063600, 3, 0, 18, 0, 20000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('day', 1706655600, 3, 0, 18, 0, 20000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706734800, 4, 0, 6, 0, 20000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706731200, 4, 0, 6, 0, 10100000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706738400, 4, 0, 6, 0, 20000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('month', 1704063600, 4, 0, 18, 0, 20000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('day', 1706655600, 4, 0, 18, 0, 20000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('month', 1706742000, 4, 0, 6, 0, 20000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('day', 1706742000, 4, 0, 6, 0, 20000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('hour', 1706742000, 4, 0, 6, 0, 20000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('month', 1706742000, 2, 1704063600, 1, 600000000, 11970000000000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('month', 1706742000, 3, 1704063600, 1, 600000000, 30000000000000000000, 0);
INSERT INTO public.usage_rows VALUES ('month', 1706742000, 4, 1704063600, 1, 600000000, 30000000000000000000, 0);
INSERT INTO public.usage_set_aside VALUES ('2512b0e8be6d83c4de3e78c9eab578f4', 1709467200, 'it is not a sample', '"not a sample"');
SELECT pg_catalog.setval('public.jobs_id_seq', 2, true);
SELECT pg_catalog.setval('public.overrides_id_seq', 18, true);
SELECT pg_catalog.setval('public.plans_id_seq', 2, true);
SELECT pg_catalog.setval('public.usage_inbox_id_seq', 5, true);
ALTER TABLE ONLY public.agents
    ADD CONSTRAINT agents_pkey PRIMARY KEY (name_hash);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.drifts
    ADD CONSTRAINT drifts_pkey PRIMARY KEY (series_hash);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_turn_key UNIQUE (turn);
ALTER TABLE ONLY public.overrides
    ADD CONSTRAINT overrides_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.plan_series
    ADD CONSTRAINT plan_series_pkey PRIMARY KEY (plan_id, series_hash);
ALTER TABLE ONLY public.plans
    ADD CONSTRAINT plans_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.poll_records
    ADD CONSTRAINT poll_records_pkey PRIMARY KEY (name_hash, first_ms);
ALTER TABLE ONLY public.sources
    ADD CONSTRAINT sources_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.state
    ADD CONSTRAINT state_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.usage_blocks
    ADD CONSTRAINT usage_blocks_pkey PRIMARY KEY (series_hash, day);
ALTER TABLE ONLY public.usage_closings
    ADD CONSTRAINT usage_closings_pkey PRIMARY KEY (month);
ALTER TABLE ONLY public.usage_evidence
    ADD CONSTRAINT usage_evidence_pkey PRIMARY KEY (series_hash);
ALTER TABLE ONLY public.usage_inbox
    ADD CONSTRAINT usage_inbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.usage_ledger
    ADD CONSTRAINT usage_ledger_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.usage_lines
    ADD CONSTRAINT usage_lines_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.usage_pending
    ADD CONSTRAINT usage_pending_pkey PRIMARY KEY (series_hash, month);
ALTER TABLE ONLY public.usage_queue
    ADD CONSTRAINT usage_queue_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.usage_rows
    ADD CONSTRAINT usage_rows_pkey PRIMARY KEY (period, start, line_id, adjusts);
ALTER TABLE ONLY public.usage_set_aside
    ADD CONSTRAINT usage_set_aside_pkey PRIMARY KEY (content_hash);
CREATE INDEX jobs_by_state ON public.jobs USING btree (state, lane);
CREATE INDEX plan_series_by_owner ON public.plan_series USING btree (plan_id, owner_hash);
CREATE INDEX poll_records_by_time ON public.poll_records USING btree (last);
CREATE INDEX usage_blocks_by_day ON public.usage_blocks USING btree (day);
CREATE INDEX usage_inbox_by_shard ON public.usage_inbox USING btree (shard, id);
CREATE INDEX usage_lines_by_series ON public.usage_lines USING btree (series_hash);
