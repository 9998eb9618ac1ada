-- SQLite and PostgreSQL both run this. Times are milliseconds since 1970, and documents are JSON.

CREATE TABLE records (
    id           TEXT PRIMARY KEY,
    updated_at   BIGINT NOT NULL,
    -- In lower case. Empty if the job's is unknown, and null without a job.
    repository   TEXT,
    run_id       BIGINT,
    rank         BIGINT NOT NULL,
    trace_due_at BIGINT,
    is_traced    BIGINT NOT NULL DEFAULT 0,
    record       TEXT NOT NULL
);
CREATE INDEX records_by_time ON records (updated_at, id);
CREATE INDEX records_by_run ON records (repository, run_id);
CREATE INDEX records_to_trace ON records (trace_due_at) WHERE is_traced = 0 AND trace_due_at IS NOT NULL;

-- What the recent records were derived from, so that late news can complete them.
CREATE TABLE runners (
    name       TEXT NOT NULL,
    namespace  TEXT NOT NULL,
    updated_at BIGINT NOT NULL,
    is_live    BIGINT NOT NULL,
    facts      TEXT NOT NULL,
    PRIMARY KEY (name, namespace)
);
CREATE INDEX runners_by_time ON runners (is_live, updated_at);
