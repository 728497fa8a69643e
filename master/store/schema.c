#include "master/store/schema.h"

#include "common/memory.h"
#include "master/store/paging.h"

static const char VERSION_1[] =
    "CREATE TABLE build (target TEXT, version TEXT, hash TEXT, extension TEXT, edges INTEGER,"
    "  command TEXT, recipe TEXT);"
    /* The same of every build that the campaign has had, since a reproducer tells of its own. */
    "CREATE TABLE builds (target TEXT, version TEXT, hash TEXT PRIMARY KEY, extension TEXT,"
    "  edges INTEGER, command TEXT, recipe TEXT);"
    "CREATE TABLE figures (name TEXT PRIMARY KEY, value INTEGER) WITHOUT ROWID;"
    "CREATE TABLE timeline (second INTEGER PRIMARY KEY, workers INTEGER, execs INTEGER,"
    "  programs INTEGER, valid INTEGER, timeouts INTEGER, edges INTEGER, corpus INTEGER,"
    "  types INTEGER, signatures INTEGER, crashes INTEGER);"
    "CREATE TABLE workers (id INTEGER PRIMARY KEY, name TEXT, jobs INTEGER, batch INTEGER,"
    "  execs INTEGER, heard INTEGER, seen INTEGER);"
    "CREATE INDEX departed_workers ON workers (seen) WHERE heard IS NULL;"
    "CREATE INDEX present_workers ON workers (heard) WHERE heard IS NOT NULL;"
    /* Without AUTOINCREMENT, a record that replaces the last would get its position again. */
    "CREATE TABLE journal (position INTEGER PRIMARY KEY AUTOINCREMENT, kind INTEGER, key INTEGER,"
    "  worker INTEGER, attribute INTEGER, hint TEXT, record BLOB, UNIQUE (kind, key));"
    "CREATE INDEX lessons ON journal (attribute, kind, hint) WHERE attribute IS NOT NULL;"
    "CREATE TABLE programs (number INTEGER PRIMARY KEY, id INTEGER UNIQUE, second INTEGER,"
    "  novelty INTEGER, raises INTEGER, microseconds INTEGER, edges INTEGER, source BLOB);"
    "CREATE INDEX novelties ON programs (novelty) WHERE novelty != 0;"
    /* These let the API page through the corpus without reading its source text. */
    "CREATE INDEX programs_by_number ON programs (number, raises);"
    "CREATE INDEX programs_by_edges ON programs (edges, raises);"
    "CREATE INDEX programs_by_time ON programs (microseconds, raises);"
    "CREATE TABLE edges (edge INTEGER PRIMARY KEY, first_finder INTEGER, holder INTEGER,"
    "  cost INTEGER, programs INTEGER);"
    "CREATE TABLE holds (program INTEGER PRIMARY KEY, edges INTEGER, is_source INTEGER);"
    "CREATE TABLE types (name TEXT PRIMARY KEY, programs INTEGER DEFAULT 0, attributes INTEGER)"
    "  WITHOUT ROWID;"
    "CREATE TABLE attributes (key INTEGER PRIMARY KEY, owner TEXT, kind TEXT, name TEXT,"
    "  signatures INTEGER DEFAULT 0, hints INTEGER DEFAULT 0, chosen INTEGER DEFAULT 0,"
    "  succeeded INTEGER DEFAULT 0, costly INTEGER DEFAULT 0, revision INTEGER);"
    "CREATE INDEX attributes_by_name ON attributes (owner, name, kind);"
    "CREATE INDEX revisions ON attributes (revision) WHERE revision IS NOT NULL;"
    "CREATE TABLE mutators (name TEXT PRIMARY KEY, programs INTEGER, valid INTEGER,"
    "  microseconds INTEGER, edges INTEGER, types INTEGER, crashes INTEGER,"
    "  known_calls INTEGER, known_successes INTEGER) WITHOUT ROWID;"
    "CREATE TABLE crashes (bucket INTEGER PRIMARY KEY, second INTEGER, hits INTEGER DEFAULT 0,"
    "  state TEXT DEFAULT 'new', class INTEGER, listed INTEGER, link TEXT DEFAULT '',"
    "  duplicate_of INTEGER, came_back INTEGER DEFAULT 0, build TEXT);"
    "CREATE TABLE aliases (alias INTEGER PRIMARY KEY, bucket INTEGER);"
    "CREATE TABLE notices (bucket INTEGER PRIMARY KEY);"
    "CREATE TABLE samples (bucket INTEGER PRIMARY KEY, record BLOB);";

static const char VERSION_2[] =
    /* The build on which a user called the crash fixed. NULL if a retest did. */
    "ALTER TABLE crashes ADD COLUMN marked_on TEXT;"
    "ALTER TABLE crashes ADD COLUMN retest TEXT DEFAULT '';"
    /* A bucket's other reproducers, in order. Its best is in `samples`. */
    "CREATE TABLE reproducers (position INTEGER PRIMARY KEY, bucket INTEGER, build TEXT,"
    "  record BLOB);"
    "CREATE INDEX reproducers_by_bucket ON reproducers (bucket);"
    /* The crashes that wait for triage. Their records are in the journal. */
    "CREATE TABLE pending_crashes (key INTEGER PRIMARY KEY, dedup_key INTEGER, second INTEGER);"
    "CREATE INDEX pending_alike ON pending_crashes (dedup_key);"
    "CREATE INDEX denials ON journal (attribute, hint)"
    "  WHERE hint IN ('exits', 'aborts', 'blocks');"
    /* Records that could not be read, and the table that each came from. */
    "CREATE TABLE garbled (origin TEXT, key INTEGER, record BLOB);"
    /* Nothing can have come back in a campaign that has had one build. And what a retest calls
     * fixed keeps the reproducer of an earlier build, so the rest was marked by a user. */
    "UPDATE crashes SET came_back = 0 WHERE (SELECT count(*) FROM builds) = 1;"
    "UPDATE crashes SET marked_on = build"
    "  WHERE state = 'fixed' AND NOT came_back AND build = (SELECT hash FROM build);";

static const char VERSION_3[] =
    "ALTER TABLE build ADD COLUMN git_commit TEXT;"
    "ALTER TABLE builds ADD COLUMN git_commit TEXT;"
    "ALTER TABLE crashes ADD COLUMN first_commit TEXT;"
    "ALTER TABLE crashes ADD COLUMN last_commit TEXT;"
    /* The build on which its scripts were last run again. */
    "ALTER TABLE crashes ADD COLUMN retested_on TEXT;"
    /* master/store/bisections.h explains these two, and following.h the next two. */
    "CREATE TABLE bisections (id INTEGER PRIMARY KEY AUTOINCREMENT, bucket INTEGER,"
    "  is_fix INTEGER, record BLOB, crashing TEXT, clean TEXT, runs INTEGER DEFAULT 0,"
    "  is_done INTEGER DEFAULT 0, found TEXT, note TEXT, UNIQUE (bucket, is_fix));"
    "CREATE TABLE verdicts (bisection INTEGER, git_commit TEXT, verdict INTEGER,"
    "  PRIMARY KEY (bisection, git_commit)) WITHOUT ROWID;"
    "CREATE TABLE following (repository TEXT, ref TEXT, is_active INTEGER, checked_at INTEGER,"
    "  problem TEXT);"
    "CREATE TABLE skipped_commits (git_commit TEXT UNIQUE, subject TEXT, reason TEXT);"
    /* A crash may have several notices waiting. */
    "CREATE TABLE webhook_queue (id INTEGER PRIMARY KEY AUTOINCREMENT, bucket INTEGER,"
    "  event INTEGER, git_commit TEXT, UNIQUE (bucket, event));"
    "INSERT INTO webhook_queue (bucket, event)"
    "  SELECT bucket, came_back FROM notices JOIN crashes USING (bucket) ORDER BY second;"
    "DROP TABLE notices;";

static const char VERSION_4[] =
    "CREATE TABLE oracles (name TEXT PRIMARY KEY, programs INTEGER, microseconds INTEGER,"
    "  bugs INTEGER) WITHOUT ROWID;";

/* master/store/bugs.h explains these. */
static const char VERSION_5[] =
    "ALTER TABLE crashes ADD COLUMN joined INTEGER;"
    "ALTER TABLE crashes ADD COLUMN bug INTEGER AS (coalesce(joined, bucket));"
    "ALTER TABLE crashes ADD COLUMN cause INTEGER;"
    /* A user has split it off, so its cause joins it to nothing. */
    "ALTER TABLE crashes ADD COLUMN is_apart INTEGER DEFAULT 0;"
    "ALTER TABLE crashes ADD COLUMN title TEXT;"
    "ALTER TABLE crashes ADD COLUMN place TEXT;"
    "UPDATE crashes SET title = crash_title(record), place = crash_place(record)"
    "  FROM samples WHERE samples.bucket = crashes.bucket;"
    "CREATE INDEX members ON crashes (bug);"
    "CREATE INDEX causes ON crashes (cause) WHERE cause NOT NULL;"
    "CREATE INDEX titles ON crashes (title) WHERE title NOT NULL;"
    "CREATE VIEW bugs AS SELECT bug, max(listed) AS listed, max(state) AS state,"
    "  max(came_back) AS came_back, sum(max(hits, 1)) AS hits, min(second) AS second,"
    "  coalesce(min(iif(listed, class, NULL)), min(class)) AS class"
    "  FROM crashes WHERE listed NOT NULL GROUP BY bug;";

static const char VERSION_6[] =
    /* The figures of each site whose record is in the journal. */
    "CREATE TABLE sweep (key INTEGER PRIMARY KEY, attribute INTEGER, is_survey INTEGER,"
    "  is_unreached INTEGER, tried INTEGER, untried INTEGER);"
    "CREATE INDEX sweep_by_attribute ON sweep (attribute);";

static const char VERSION_7[] =
    "ALTER TABLE crashes ADD COLUMN refused INTEGER DEFAULT 0;"
    "DROP VIEW bugs;"
    "CREATE VIEW bugs AS SELECT bug, max(listed) AS listed, max(state) AS state,"
    "  max(came_back) AS came_back, sum(max(hits, 1)) AS hits, min(second) AS second,"
    "  coalesce(min(iif(listed, class, NULL)), min(class)) AS class,"
    "  coalesce(min(iif(listed, refused, NULL)), min(refused)) AS refused"
    "  FROM crashes WHERE listed NOT NULL GROUP BY bug;";

const char *const MIGRATIONS[SCHEMA_VERSION] = {VERSION_1, VERSION_2, VERSION_3, VERSION_4,
                                                VERSION_5, VERSION_6, VERSION_7};

bool store_migrate(Store *store, const char *const *steps, size_t count, Error *error)
{
    define_search_functions(store);
    store_begin(store);
    for (size_t version = query_number(store, "PRAGMA user_version", NULL); version < count;) {
        database_script(store, steps[version]);
        AUTO_FREE char *mark = string_format("PRAGMA user_version = %zu", ++version);
        database_script(store, mark);
    }
    return store_commit(store, error);
}
