#include "cli/summary.h"

#include "cli/api_client.h"
#include "cli/follower.h"
#include "cli/output/status_table.h"
#include "cli/output/table.h"
#include "common/containers.h"
#include "common/strlist.h"
#include "worker/target/paths.h"

static void suggest(Table *table, const Arguments *arguments, const char *words,
                    const char *campaign, const char *purpose)
{
    AUTO_BUFFER Buffer line = {0};
    buffer_printf(&line, "  specular %s", words);
    if (campaign)
        buffer_printf(&line, " --campaign %s", campaign);
    add_dir_flag(&line, arguments);
    table_add(table, line.data);
    table_add(table, purpose);
}

static void print_next_steps(const Arguments *arguments, const char *command, const json_t *best,
                             bool has_company)
{
    const char *campaign = has_company ? member_text(best, "name") : NULL;
    Table table = {.columns = 2};
    if (member_count(best, "crashes") > 0) {
        suggest(&table, arguments, "crashes", NULL, "# list the crashes");
        suggest(&table, arguments, "export crashes crashes", campaign, "# write their scripts");
    } else {
        suggest(&table, arguments, "export corpus corpus", campaign, "# write the programs");
    }
    suggest(&table, arguments, "dashboard", NULL, "# see it all in a browser");
    AUTO_BUFFER Buffer again = {0};
    buffer_add_string(&again, command);
    array_each (name, arguments->operands)
        buffer_printf(&again, " %s", *name);
    if (flag_given(arguments, &FOLLOW_FLAG))
        buffer_printf(&again, " %s", FOLLOW_FLAG.name);
    if (flag_given(arguments, &EVERY_FLAG))
        buffer_printf(&again, " %s %s", EVERY_FLAG.name, flag_text(arguments, &EVERY_FLAG));
    suggest(&table, arguments, again.data, NULL, "# carry on from here");
    puts("\nNext:");
    table_print(&table);
}

bool print_closing_summary(const Arguments *arguments, const char *command, Error *error)
{
    json_auto_t *campaigns = read_campaigns(arguments, error);
    if (!campaigns)
        return false;
    AUTO_STRINGS char **names = NULL;
    array_each (target, arguments->operands)
        arrput(names, name_without_version(*target));
    const json_t *best = NULL;
    for (size_t i = 0; i < json_array_size(campaigns); i++) {
        const json_t *campaign = json_array_get(campaigns, i);
        if (!strlist_contain(names, member_text(campaign, "name")))
            continue;
        putchar('\n');
        print_status_table(campaign);
        if (!best || member_count(campaign, "crashes") > member_count(best, "crashes"))
            best = campaign;
    }
    print_next_steps(arguments, command, best, json_array_size(campaigns) > 1);
    return true;
}
