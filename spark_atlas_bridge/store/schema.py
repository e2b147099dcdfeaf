"""The store's tables. Times are epoch milliseconds; JSON is that of `codec`."""

# A store at version N has had the first N scripts. Released scripts never change: add one.
MIGRATIONS = (
    """
    CREATE TABLE datasets (
        id INTEGER PRIMARY KEY,
        name TEXT NOT NULL UNIQUE,
        identity TEXT NOT NULL,
        description TEXT,
        described_at INTEGER NOT NULL DEFAULT 0,
        owner TEXT NOT NULL DEFAULT '' -- the description's, which is slow to parse in bulk
    );
    CREATE INDEX datasets_in_brief ON datasets (name, owner);
    CREATE TABLE processes (
        id INTEGER PRIMARY KEY,
        key TEXT NOT NULL UNIQUE,
        output INTEGER NOT NULL REFERENCES datasets,
        operation TEXT NOT NULL,
        sql TEXT NOT NULL,
        gaps TEXT NOT NULL,
        job TEXT NOT NULL,
        user TEXT NOT NULL,
        application TEXT NOT NULL,
        last_run INTEGER NOT NULL,
        rows_written INTEGER,
        shared INTEGER NOT NULL DEFAULT 0, -- seen from a second job, so never retired
        superseded INTEGER NOT NULL DEFAULT 0,
        first_run INTEGER NOT NULL,
        job_is_certain INTEGER NOT NULL
    );
    CREATE INDEX processes_by_output ON processes (output);
    CREATE TABLE inputs (
        process INTEGER NOT NULL REFERENCES processes ON DELETE CASCADE,
        dataset INTEGER NOT NULL,
        star INTEGER NOT NULL,
        PRIMARY KEY (process, dataset)
    ) WITHOUT ROWID;
    CREATE INDEX inputs_by_dataset ON inputs (dataset);
    CREATE TABLE flows ( -- one column lineage
        process INTEGER NOT NULL REFERENCES processes ON DELETE CASCADE,
        key TEXT NOT NULL,
        target TEXT NOT NULL,
        position INTEGER NOT NULL,
        kind TEXT NOT NULL,
        expression TEXT NOT NULL,
        last_run INTEGER NOT NULL,
        superseded INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (process, key)
    ) WITHOUT ROWID;
    CREATE TABLE sources (
        process INTEGER NOT NULL,
        flow TEXT NOT NULL,
        dataset INTEGER NOT NULL,
        name TEXT NOT NULL,
        PRIMARY KEY (process, flow, dataset, name),
        FOREIGN KEY (process, flow) REFERENCES flows ON DELETE CASCADE
    ) WITHOUT ROWID;
    CREATE INDEX sources_by_column ON sources (dataset, name);
    CREATE TABLE indirect (
        process INTEGER NOT NULL REFERENCES processes ON DELETE CASCADE,
        dataset INTEGER NOT NULL,
        name TEXT NOT NULL,
        last_run INTEGER NOT NULL,
        PRIMARY KEY (process, dataset, name)
    ) WITHOUT ROWID;
    CREATE INDEX indirect_by_column ON indirect (dataset, name);
    CREATE TABLE overwrites ( -- a job's writes from before this time are not replayed
        output INTEGER NOT NULL,
        job TEXT NOT NULL,
        at INTEGER NOT NULL,
        PRIMARY KEY (output, job)
    ) WITHOUT ROWID;

    CREATE TABLE history (
        id INTEGER PRIMARY KEY,
        dataset TEXT NOT NULL,
        at INTEGER NOT NULL,
        job TEXT NOT NULL,
        application TEXT NOT NULL,
        outcome TEXT NOT NULL,
        detail TEXT NOT NULL,
        process_key TEXT NOT NULL,
        disagreement TEXT NOT NULL,
        UNIQUE (dataset, at, application, outcome, process_key)
    );
    CREATE TABLE counts (
        application TEXT NOT NULL, -- empty for the whole store
        name TEXT NOT NULL,
        value INTEGER NOT NULL,
        PRIMARY KEY (application, name)
    ) WITHOUT ROWID;
    CREATE TABLE ledger (
        id INTEGER PRIMARY KEY,
        application TEXT NOT NULL,
        step TEXT NOT NULL,
        at INTEGER NOT NULL,
        noted_at INTEGER NOT NULL,
        UNIQUE (application, step)
    );
    CREATE TABLE last_batches (
        application TEXT PRIMARY KEY,
        marks TEXT NOT NULL
    );

    CREATE TABLE targets (
        id INTEGER PRIMARY KEY,
        kind TEXT NOT NULL, -- empty for changes captured with no destination
        address TEXT NOT NULL,
        cluster TEXT NOT NULL,
        last_success INTEGER,
        last_error TEXT NOT NULL DEFAULT '',
        UNIQUE (kind, address, cluster)
    );
    CREATE TABLE outbox (
        id INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused, as a sender may hold an old one
        target INTEGER NOT NULL REFERENCES targets,
        topic TEXT NOT NULL, -- a newer change on the same topic replaces the older
        type TEXT NOT NULL,
        dataset TEXT NOT NULL,
        process_key TEXT NOT NULL,
        application TEXT NOT NULL,
        at INTEGER NOT NULL,
        queued_at INTEGER NOT NULL,
        writes INTEGER NOT NULL, -- how many of the application's writes it stands for
        state TEXT NOT NULL DEFAULT 'pending',
        reason TEXT NOT NULL DEFAULT '',
        change TEXT NOT NULL,
        UNIQUE (target, topic)
    );
    CREATE INDEX outbox_in_order ON outbox (target, state, id);
    CREATE INDEX outbox_by_dataset ON outbox (dataset);
    CREATE TABLE receipts (
        process_key TEXT NOT NULL,
        target INTEGER NOT NULL,
        at INTEGER NOT NULL, -- of the newest run delivered
        PRIMARY KEY (process_key, target)
    ) WITHOUT ROWID;
    CREATE TABLE imported (
        target INTEGER NOT NULL,
        dataset TEXT NOT NULL,
        type TEXT NOT NULL,
        digest TEXT NOT NULL,
        job TEXT NOT NULL,
        PRIMARY KEY (dataset, type, target)
    ) WITHOUT ROWID;

    CREATE TABLE holders (
        application TEXT PRIMARY KEY,
        host TEXT NOT NULL,
        pid INTEGER NOT NULL,
        route TEXT NOT NULL
    );
    CREATE TABLE held (
        application TEXT NOT NULL REFERENCES holders ON DELETE CASCADE,
        position INTEGER NOT NULL,
        dataset TEXT NOT NULL,
        until INTEGER NOT NULL,
        entry TEXT NOT NULL,
        PRIMARY KEY (application, position)
    )
    """,
)
