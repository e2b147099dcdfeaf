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
    """
    DROP INDEX processes_by_output;
    DROP INDEX inputs_by_dataset;
    DROP INDEX sources_by_column;
    DROP INDEX indirect_by_column;
    DROP TABLE ledger;
    DROP TABLE last_batches;
    -- `migration.py` moves what these hold, a share at a time, and then drops them.
    ALTER TABLE processes RENAME TO old_processes;
    ALTER TABLE inputs RENAME TO old_inputs;
    ALTER TABLE flows RENAME TO old_flows;
    ALTER TABLE sources RENAME TO old_sources;
    ALTER TABLE indirect RENAME TO old_indirect;
    ALTER TABLE overwrites RENAME TO old_overwrites;
    ALTER TABLE held RENAME TO old_held;
    ALTER TABLE holders RENAME TO old_holders;

    CREATE TABLE about (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
    INSERT INTO about VALUES ('id', lower(hex(randomblob(16))));

    CREATE TABLE texts (id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, text TEXT NOT NULL);
    CREATE TABLE jobs (
        id INTEGER PRIMARY KEY,
        name TEXT NOT NULL,
        user TEXT NOT NULL,
        is_certain INTEGER NOT NULL,
        ran INTEGER NOT NULL, -- 0 for what was loaded from a script, linked or imported
        imported INTEGER NOT NULL, -- from a catalog's own lineage
        UNIQUE (name, user, is_certain, ran, imported)
    );
    CREATE TABLE timelines ( -- one dataset in one cluster
        id INTEGER PRIMARY KEY,
        dataset INTEGER NOT NULL REFERENCES datasets,
        cluster TEXT NOT NULL,
        oldest INTEGER, -- no fact before this time is waiting to expire
        kept_since INTEGER NOT NULL DEFAULT 0, -- the facts before this time have expired
        UNIQUE (dataset, cluster)
    );
    CREATE INDEX timelines_by_age ON timelines (oldest);
    CREATE TABLE facts (
        timeline INTEGER NOT NULL,
        at INTEGER NOT NULL,
        what INTEGER NOT NULL, -- `facts.What`
        content INTEGER NOT NULL, -- the text of its lineage, other name or detail, else 0
        job INTEGER NOT NULL,
        application TEXT NOT NULL,
        rows INTEGER,
        description INTEGER, -- a text
        is_scratch INTEGER NOT NULL,
        location INTEGER, -- the text of the description's
        read_at INTEGER,
        read_for INTEGER, -- how long before `at` a write may have read its inputs
        PRIMARY KEY (timeline, at, what, content, job)
    ) WITHOUT ROWID;
    CREATE INDEX facts_of_lives ON facts (timeline, at, what) WHERE what <= 5;
    CREATE INDEX facts_of_keeping ON facts (timeline, application) WHERE what = 5;
    CREATE INDEX facts_of_renames ON facts (at) WHERE what IN (2, 7);
    CREATE TABLE purges (
        timeline INTEGER NOT NULL,
        process_key TEXT NOT NULL,
        at INTEGER NOT NULL,
        PRIMARY KEY (timeline, process_key)
    ) WITHOUT ROWID;
    CREATE TABLE withdrawals ( -- that the destinations were told of
        timeline INTEGER NOT NULL,
        process_key TEXT NOT NULL,
        at INTEGER NOT NULL,
        PRIMARY KEY (timeline, process_key)
    ) WITHOUT ROWID;
    CREATE TABLE reads ( -- of timelines, at any time
        source INTEGER NOT NULL,
        reader INTEGER NOT NULL,
        is_stated INTEGER NOT NULL, -- by a fact, and not only by how one is shown
        PRIMARY KEY (source, reader)
    ) WITHOUT ROWID;
    CREATE INDEX reads_by_reader ON reads (reader);
    CREATE TABLE locations ( -- where a table has lain at any time
        timeline INTEGER NOT NULL,
        folder TEXT NOT NULL,
        PRIMARY KEY (timeline, folder)
    ) WITHOUT ROWID;
    CREATE INDEX locations_by_folder ON locations (folder);

    -- The tables from here to `indirect` are derived from the facts.
    CREATE TABLE entries (
        timeline INTEGER NOT NULL,
        at INTEGER NOT NULL,
        sequence INTEGER NOT NULL,
        step INTEGER NOT NULL, -- `facts.Step`
        flow INTEGER,
        job INTEGER NOT NULL,
        ran_at INTEGER, -- the flow's last run, if that is not `at`
        read_at INTEGER,
        rows INTEGER,
        rows_cutoff INTEGER NOT NULL,
        definition_cutoff INTEGER NOT NULL,
        owner TEXT, -- who has yet to queue it for the destinations
        application TEXT, -- kept until then
        PRIMARY KEY (timeline, at, sequence)
    ) WITHOUT ROWID;
    CREATE INDEX entries_by_flow ON entries (flow, at) WHERE flow IS NOT NULL;
    CREATE INDEX entries_unsent ON entries (owner) WHERE owner IS NOT NULL;
    CREATE TABLE reshown ( -- facts' lineages that are shown otherwise, and so may have no edges
        timeline INTEGER NOT NULL,
        lineage INTEGER NOT NULL, -- a text
        PRIMARY KEY (timeline, lineage)
    ) WITHOUT ROWID;
    CREATE TABLE flows (
        id INTEGER PRIMARY KEY,
        lineage INTEGER NOT NULL,
        timeline INTEGER NOT NULL,
        job INTEGER NOT NULL,
        UNIQUE (lineage, timeline, job)
    );
    CREATE INDEX flows_by_timeline ON flows (timeline);
    CREATE TABLE lineages (
        id INTEGER PRIMARY KEY, -- that of its text
        process_key TEXT NOT NULL,
        output INTEGER NOT NULL,
        operation TEXT NOT NULL,
        gaps TEXT NOT NULL,
        has_columns INTEGER NOT NULL
    );
    CREATE INDEX lineages_by_output ON lineages (output);
    CREATE TABLE inputs (
        lineage INTEGER NOT NULL REFERENCES lineages ON DELETE CASCADE,
        dataset INTEGER NOT NULL,
        star INTEGER NOT NULL,
        PRIMARY KEY (lineage, dataset)
    ) WITHOUT ROWID;
    CREATE INDEX inputs_by_dataset ON inputs (dataset);
    CREATE TABLE edges (
        lineage INTEGER NOT NULL REFERENCES lineages ON DELETE CASCADE,
        target TEXT NOT NULL,
        dataset INTEGER NOT NULL,
        name TEXT NOT NULL,
        kind TEXT NOT NULL,
        expression TEXT NOT NULL,
        strands TEXT NOT NULL, -- as `strands.py` writes them
        PRIMARY KEY (lineage, target, dataset, name, kind)
    ) WITHOUT ROWID;
    CREATE INDEX edges_by_source ON edges (dataset, name);
    CREATE TABLE indirect (
        lineage INTEGER NOT NULL REFERENCES lineages ON DELETE CASCADE,
        dataset INTEGER NOT NULL,
        name TEXT NOT NULL,
        PRIMARY KEY (lineage, dataset, name)
    ) WITHOUT ROWID;
    CREATE INDEX indirect_by_column ON indirect (dataset, name);

    CREATE TABLE holders (
        application TEXT PRIMARY KEY,
        host TEXT NOT NULL,
        pid INTEGER NOT NULL,
        route TEXT NOT NULL
    );
    CREATE TABLE holds ( -- tables whose fate an application has yet to show
        application TEXT NOT NULL REFERENCES holders ON DELETE CASCADE,
        identity TEXT NOT NULL,
        since INTEGER NOT NULL,
        until INTEGER NOT NULL,
        PRIMARY KEY (application, identity)
    ) WITHOUT ROWID;
    CREATE TABLE touched ( -- what a running application has written, for its end
        application TEXT NOT NULL,
        identity TEXT NOT NULL,
        since INTEGER NOT NULL,
        noted_at INTEGER NOT NULL,
        PRIMARY KEY (application, identity)
    ) WITHOUT ROWID;

    CREATE TABLE usage_shapes ( -- a way in which queries that write nothing use one dataset
        id INTEGER PRIMARY KEY,
        timeline INTEGER NOT NULL,
        digest INTEGER NOT NULL,
        folder TEXT NOT NULL, -- where the table lay
        sees_into_views INTEGER NOT NULL,
        uses TEXT NOT NULL,
        UNIQUE (timeline, digest)
    );
    CREATE INDEX usage_shapes_by_folder ON usage_shapes (folder);
    CREATE TABLE usage (
        shape INTEGER NOT NULL,
        job INTEGER NOT NULL,
        day INTEGER NOT NULL, -- since 1970, in UTC
        reads INTEGER NOT NULL,
        first INTEGER NOT NULL,
        last INTEGER NOT NULL,
        PRIMARY KEY (shape, day, job)
    ) WITHOUT ROWID;
    CREATE INDEX usage_by_day ON usage (day);
    CREATE TABLE usage_marks ( -- a bit for each query, so that a repeated record counts once
        minute INTEGER NOT NULL,
        block INTEGER NOT NULL, -- a digest of the application and a range of its executions
        seen INTEGER NOT NULL,
        analysed INTEGER NOT NULL,
        PRIMARY KEY (minute, block)
    ) WITHOUT ROWID;
    CREATE TABLE watches ( -- the days on which reads were kept, and those that went unseen
        cluster TEXT NOT NULL,
        job TEXT NOT NULL,
        reason TEXT NOT NULL, -- why they went unseen. Empty, as is the job, for a day that was kept
        day INTEGER NOT NULL,
        reads INTEGER NOT NULL,
        first INTEGER NOT NULL,
        last INTEGER NOT NULL,
        PRIMARY KEY (day, cluster, job, reason)
    ) WITHOUT ROWID;

    CREATE TABLE catalog_entities ( -- see `imports.py`
        origin TEXT NOT NULL,
        id TEXT NOT NULL,
        type TEXT NOT NULL,
        changed_at INTEGER NOT NULL,
        is_live INTEGER NOT NULL,
        turn INTEGER NOT NULL,
        is_due INTEGER NOT NULL,
        label TEXT NOT NULL DEFAULT '',
        traces TEXT NOT NULL DEFAULT '[]',
        describes TEXT, -- a dataset's identity
        PRIMARY KEY (origin, id)
    ) WITHOUT ROWID;
    CREATE INDEX catalog_entities_due ON catalog_entities (origin, turn, id) WHERE is_due;
    CREATE INDEX catalog_entities_describing ON catalog_entities (describes)
        WHERE describes IS NOT NULL;
    CREATE TABLE tags (
        origin TEXT NOT NULL,
        entity TEXT NOT NULL,
        tag TEXT NOT NULL,
        identity TEXT NOT NULL, -- not a row of `datasets`, as a tag outlives `keep`
        name TEXT NOT NULL, -- the column's, or empty
        PRIMARY KEY (origin, entity, tag)
    ) WITHOUT ROWID;
    CREATE TABLE tag_types (
        origin TEXT NOT NULL,
        name TEXT NOT NULL,
        supertype TEXT NOT NULL, -- each type also has a row with none
        PRIMARY KEY (origin, name, supertype)
    ) WITHOUT ROWID;

    CREATE TABLE senders ( -- a driver whose records came by the collector or the spool
        id INTEGER PRIMARY KEY,
        owner TEXT NOT NULL UNIQUE, -- of its entries, holds and counts
        application TEXT NOT NULL,
        job TEXT NOT NULL,
        cluster TEXT NOT NULL,
        jar TEXT NOT NULL,
        began INTEGER NOT NULL,
        last_run INTEGER NOT NULL,
        heard INTEGER NOT NULL,
        due INTEGER, -- when to stop waiting for it, or for the rest of its records
        ending INTEGER, -- the `end` of its last header
        is_closed INTEGER NOT NULL DEFAULT 0,
        lost INTEGER NOT NULL DEFAULT 0, -- by its own count
        missing INTEGER NOT NULL DEFAULT 0, -- records that it made, and that have not come
        unreadable INTEGER NOT NULL DEFAULT 0,
        refusals INTEGER NOT NULL DEFAULT 0, -- of whole posts
        refusal TEXT NOT NULL DEFAULT ''
    );
    CREATE INDEX senders_by_job ON senders (job, cluster, began);
    CREATE INDEX senders_due ON senders (due) WHERE due IS NOT NULL;
    CREATE TABLE sent_records ( -- unbroken runs of the numbers that were taken
        sender INTEGER NOT NULL REFERENCES senders ON DELETE CASCADE,
        first INTEGER NOT NULL,
        last INTEGER NOT NULL,
        PRIMARY KEY (sender, first)
    ) WITHOUT ROWID;

    CREATE INDEX outbox_by_application ON outbox (application);
    DROP INDEX outbox_by_dataset;
    CREATE INDEX outbox_by_dataset ON outbox (dataset, target, state, type, queued_at);
    CREATE INDEX history_unread ON history (job, detail, dataset, at) WHERE outcome = 'unread'
    """,
)
