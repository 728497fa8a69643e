/* What the master keeps of the sweep. */
#include <criterion/criterion.h>

#include "common/containers.h"
#include "master/store/sweep.h"
#include "proto/sweep.h"
#include "tests/unit/master/fixture.h"

static AttributeKey method(void)
{
    return attribute_key_make("Array", "method", "first");
}

static void open_with_method(void)
{
    fixture_open();
    deliver_one((Record){RECORD_SIGNATURE, .signature = {method(), string_copy("Array"), NULL,
                                                         string_copy("Integer")}});
}

TestSuite(sweep, .init = open_with_method, .fini = fixture_close);

/* Each digit is a disturbance that has been tried. */
static void deliver_site(const char *site, uint32_t generation, const char *tried, uint32_t left,
                         uint32_t misses)
{
    SweepRecord record = {method(), string_copy(site), generation, NULL, left, misses};
    for (; *tried; tried++)
        arrput(record.tried, (uint32_t)*tried);
    deliver_one((Record){RECORD_SWEEP, .sweep = record});
}

static SweepTotals totals(void)
{
    SweepTotals result = store_read_sweep(campaign_borrow_store(campaign));
    campaign_return_store(campaign);
    return result;
}

Test(sweep, what_workers_have_tried_is_joined_and_outlasts_the_master)
{
    deliver_site(SURVEY_SITE, 0, "1", 0, 0);
    deliver_site("a", 0, "12", 3, 0);
    deliver_site("a", 0, "23", 3, 0);
    deliver_site("a", 0, "12", 3, 0);
    deliver_site("b", 0, "", 0, SWEEP_MISSES_MAX);
    reopen_campaign();
    SweepTotals all = totals();
    cr_assert(all.methods == 1 && all.probed == 1 && all.sites == 1 && all.unreached == 1);
    cr_assert(all.tried == 3 && all.left == 2);

    Record *records = records_for_a_newcomer();
    size_t tried = 0;
    array_each (record, records)
        if (record->kind == RECORD_SWEEP && strcmp(record->sweep.site, "a") == 0)
            tried += arrlenu(record->sweep.tried);
    cr_assert_eq(tried, 3);
    records_free(records);
}

Test(sweep, a_changed_site_starts_over_and_a_late_record_does_not_undo_that)
{
    deliver_site("a", 0, "123", 0, 0);
    deliver_site("a", 1, "", 3, 0);
    deliver_site("a", 0, "1234", 0, 0);
    cr_assert(totals().tried == 0 && totals().left == 3);
}
