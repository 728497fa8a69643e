#include <criterion/criterion.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include "common/files.h"
#include "master/api/snapshot.h"
#include "master/store/schema.h"
#include "tests/unit/master/fixture.h"

TestSuite(store, .init = fixture_open, .fini = fixture_close);

static void close_campaign(void)
{
    campaign_close(campaign);
    campaign = NULL;
}

static void tamper(const char *sql)
{
    sqlite3 *connection;
    close_campaign();
    cr_assert_eq(sqlite3_open(store_path, &connection), SQLITE_OK);
    cr_assert_eq(sqlite3_exec(connection, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(connection);
}

static void assert_refused_and_untouched(const char *reason)
{
    Buffer before = {0}, after = {0};
    Error error;
    cr_assert(file_read(store_path, SIZE_MAX, &before, &error));
    cr_assert_null(campaign_open(store_path, 0, &error));
    cr_assert_not_null(strstr(error.message, reason), "%s", error.message);
    cr_assert(file_read(store_path, SIZE_MAX, &after, &error));
    cr_assert(before.size == after.size && memcmp(before.data, after.data, after.size) == 0);
    buffer_free(&before);
    buffer_free(&after);
}

Test(store, refuses_a_newer_schema)
{
    tamper("PRAGMA user_version = 99");
    assert_refused_and_untouched("schema version 99");
}

Test(store, refuses_another_programs_database)
{
    tamper("PRAGMA application_id = 1");
    assert_refused_and_untouched("not a campaign");
}

Test(store, refuses_a_file_that_is_no_database)
{
    static const char text[] = "These are somebody's notes, and they must stay as they are.";
    Error error;
    close_campaign();
    cr_assert(file_write(store_path, text, sizeof text, 0600, &error));
    assert_refused_and_untouched("not a database");
}

Test(store, takes_no_more_writes_once_it_has_met_damage)
{
    Error error;
    Store *store = campaign_borrow_store(campaign);
    database_script(store, "PRAGMA writable_schema = ON;"
                           "UPDATE sqlite_schema SET rootpage = (SELECT rootpage FROM sqlite_schema"
                           " WHERE name = 'lessons') WHERE name = 'samples';"
                           "PRAGMA writable_schema = RESET");
    cr_assert(database_check(store, &error), "%s", error.message);
    database_script(store, "SELECT * FROM samples");
    cr_assert_not(database_check(store, &error));
    campaign_return_store(campaign);
    cr_assert_not(campaign_commit(campaign, NULL, 0, &error));
    cr_assert_not_null(strstr(error.message, "it is damaged"), "%s", error.message);
}

Test(store, is_private_and_never_made_twice)
{
    struct stat status;
    Error error;
    cr_assert(stat(store_path, &status) == 0 && (status.st_mode & 077) == 0);
    cr_assert_not(store_create(store_path, campaign_build(campaign), &error));
}

Test(store, shows_a_reader_one_picture_without_holding_up_the_writer)
{
    StoreSnapshot snapshot;
    Stats stats;
    Error error;
    deliver_one(program(1, 1, NULL));
    cr_assert(snapshot_open(&snapshot, folder, "test", &error), "%s", error.message);
    deliver_one(program(2, 2, NULL));
    store_read_stats(snapshot.store, &stats);
    cr_assert_eq(stats.progress.corpus, 1);
    cr_assert(snapshot_close(&snapshot, &error));

    cr_assert(snapshot_open(&snapshot, folder, "test", &error));
    cr_assert_eq(snapshot.stats.progress.corpus, 2);
    cr_assert(snapshot_close(&snapshot, &error));
}

Test(store, migrates_all_the_way_or_not_at_all)
{
    static const char *const broken[] = {"", "CREATE TABLE added (a)", "DROP TABLE missing"};
    static const char *const sound[] = {"", "CREATE TABLE added (a)", "DROP TABLE added"};
    Error error;
    close_campaign();
    Store *store = store_open(store_path, STORE_WRITE, &error);
    database_script(store, "PRAGMA user_version = 1");
    cr_assert_not(store_migrate(store, broken, 3, &error));
    cr_assert_eq(query_number(store, "PRAGMA user_version", NULL), 1);
    cr_assert(store_migrate(store, sound, 3, &error), "%s", error.message);
    cr_assert_eq(query_number(store, "PRAGMA user_version", NULL), 3);
    cr_assert(store_migrate(store, broken, 3, &error), "a step ran twice");
    store_close(store);
}
