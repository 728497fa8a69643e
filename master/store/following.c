#include "master/store/following.h"

#include "common/containers.h"
#include "master/store/database.h"

enum { SKIPPED_KEPT = 20 };

void store_start_following(Store *store, const char *repository, const char *ref)
{
    execute(store, "DELETE FROM following", NULL);
    execute(store, "INSERT INTO following VALUES (?, ?, 1, 0, '')",
            VALUES(TEXT(repository), TEXT(ref)));
}

void store_pause_following(Store *store)
{
    execute(store, "UPDATE following SET is_active = 0, problem = '' WHERE is_active", NULL);
}

void store_forget_following(Store *store)
{
    execute(store, "DELETE FROM following", NULL);
    execute(store, "DELETE FROM skipped_commits", NULL);
}

void store_note_fetch(Store *store, uint64_t unix_time)
{
    execute(store, "UPDATE following SET checked_at = ?, problem = ''", VALUES(NUMBER(unix_time)));
}

void store_set_following_problem(Store *store, const char *problem)
{
    execute(store, "UPDATE following SET problem = ?", VALUES(TEXT(problem)));
}

void store_add_skipped(Store *store, const SkippedCommit *skipped)
{
    execute(store, "REPLACE INTO skipped_commits VALUES (?, ?, ?)",
            VALUES(TEXT(skipped->commit), TEXT(skipped->subject), TEXT(skipped->reason)));
    execute(store,
            "DELETE FROM skipped_commits WHERE rowid IN"
            " (SELECT rowid FROM skipped_commits ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
            VALUES(NUMBER(SKIPPED_KEPT)));
}

void store_remove_skipped(Store *store, const char *commit)
{
    execute(store, "DELETE FROM skipped_commits WHERE git_commit = ?", VALUES(TEXT(commit)));
}

bool store_read_following(Store *store, Following *following)
{
    *following = (Following){0};
    Rows rows = query(store, "SELECT * FROM following", NULL);
    if (!rows_next(&rows))
        return false;
    *following =
        (Following){string_copy(row_text(&rows, 0)), string_copy(row_text(&rows, 1)),
                    row_number(&rows, 2), row_number(&rows, 3), string_copy(row_text(&rows, 4))};
    rows_end(&rows);
    for (rows = query(store, "SELECT * FROM skipped_commits ORDER BY rowid DESC", NULL);
         rows_next(&rows);) {
        SkippedCommit skipped = {string_copy(row_text(&rows, 0)), string_copy(row_text(&rows, 1)),
                                 string_copy(row_text(&rows, 2))};
        arrput(following->skipped, skipped);
    }
    return true;
}

void following_free(Following *following)
{
    free(following->repository);
    free(following->ref);
    free(following->problem);
    array_each (skipped, following->skipped) {
        free(skipped->commit);
        free(skipped->subject);
        free(skipped->reason);
    }
    arrfree(following->skipped);
}
