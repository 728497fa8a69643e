/* The campaigns' stats in Prometheus's text format. They are taken from the API's documents, so
 * the two agree, and every label is UTF-8 already. */
#include <microhttpd.h>

#include "master/api/handlers.h"

/* A name that ends in "_total" is a counter. */
typedef struct {
    const char *name, *member, *help;
} Metric;

static const Metric CAMPAIGN_METRICS[] = {
    {"running", "running", "1 while a master serves the campaign."},
    {"cannot_save", "cannot_save", "1 while the master cannot save, as on a full disk."},
    {"elapsed_seconds_total", "elapsed_seconds", "Time for which any worker was fuzzing."},
    {"workers", "workers", "Workers that are present."},
    {"execs_total", "execs", "Executions."},
    {"timeouts_total", "timeouts", "Executions that ran out of time."},
    {"valid_ratio", "valid_rate",
     "Share of all programs that ended without an exception. The scheduler steers it up while it "
     "is under 0.74."},
    {"edges", "edges", "Edges that were reached."},
    {"build_edges", "edges_total", "Edges that the build has; 0 if unknown."},
    {"last_growth_seconds", "last_growth_seconds", "Campaign time at which coverage last grew."},
    {"stalled", "stalled", "1 if coverage has not grown for long."},
    {"corpus_programs", "corpus", "Programs in the corpus."},
    {"types", "types", "Types that are known."},
    {"attributes", "attributes", "Methods and other attributes that are known."},
    {"signatures", "signatures", "Signatures that are known."},
    {"crashes", "crashes", "Crash buckets in the default list."},
    {"open_crashes", "open_crashes", "Listed crashes that are new, reported or came back."},
    {"hidden_crashes", "hidden_crashes", "Crash buckets that are flaky or of a hidden class."},
    {"pending_crashes", "pending_crashes", "Crashes that wait to be verified."},
};

static const Metric MUTATOR_METRICS[] = {
    {"mutator_programs_total", "programs", "Programs that the mutator made."},
    {"mutator_valid_programs_total", "valid", "Its programs that ended without an exception."},
    {"mutator_edges_total", "edges", "New edges that its programs reached."},
    {"mutator_crashes_total", "crashes", "Crashes that its programs hit."},
};

static void add_label(Buffer *text, const char *start, const json_t *object, const char *member)
{
    buffer_printf(text, "%s=\"", start);
    for (const char *byte = json_string_value(json_object_get(object, member)); *byte; byte++) {
        if (strchr("\\\"\n", *byte))
            buffer_add_byte(text, '\\');
        buffer_add(text, *byte == '\n' ? "n" : byte, 1);
    }
    buffer_add_byte(text, '"');
}

static void add_heading(Buffer *text, const Metric *metric)
{
    const char *ending = strrchr(metric->name, '_');
    buffer_printf(text, "# HELP specular_%s %s\n# TYPE specular_%s %s\n", metric->name,
                  metric->help, metric->name,
                  ending && strcmp(ending, "_total") == 0 ? "counter" : "gauge");
}

static void add_value(Buffer *text, const Metric *metric, const json_t *campaign,
                      const json_t *mutator)
{
    buffer_printf(text, "specular_%s", metric->name);
    add_label(text, "{campaign", campaign, "name");
    if (mutator)
        add_label(text, ",mutator", mutator, "name");
    const json_t *value = json_object_get(mutator ? mutator : campaign, metric->member);
    buffer_printf(text, "} %.15g\n", json_is_true(value) ? 1 : json_number_value(value));
}

static void add_builds(Buffer *text, const json_t *campaigns)
{
    add_heading(text, &(Metric){"campaign_info", NULL, "What the campaign fuzzes."});
    for (size_t i = 0; i < json_array_size(campaigns); i++) {
        const json_t *campaign = json_array_get(campaigns, i);
        add_label(text, "specular_campaign_info{campaign", campaign, "name");
        add_label(text, ",target", campaign, "target");
        add_label(text, ",version", campaign, "version");
        add_label(text, ",build", campaign, "build");
        buffer_add_string(text, "} 1\n");
    }
}

static void add_metrics(Buffer *text, const json_t *campaigns)
{
    add_builds(text, campaigns);
    for (size_t i = 0; i < COUNT_OF(CAMPAIGN_METRICS); i++) {
        add_heading(text, &CAMPAIGN_METRICS[i]);
        for (size_t j = 0; j < json_array_size(campaigns); j++)
            add_value(text, &CAMPAIGN_METRICS[i], json_array_get(campaigns, j), NULL);
    }
    for (size_t i = 0; i < COUNT_OF(MUTATOR_METRICS); i++) {
        add_heading(text, &MUTATOR_METRICS[i]);
        for (size_t j = 0; j < json_array_size(campaigns); j++) {
            const json_t *campaign = json_array_get(campaigns, j);
            const json_t *mutators = json_object_get(campaign, "mutators");
            for (size_t k = 0; k < json_array_size(mutators); k++)
                add_value(text, &MUTATOR_METRICS[i], campaign, json_array_get(mutators, k));
        }
    }
}

static json_t *summary_with_mutators(const StoreSnapshot *snapshot)
{
    json_t *summary = campaign_summary(snapshot);
    json_object_set_new(summary, "mutators", mutators_document(snapshot));
    return summary;
}

Response get_metrics(ApiCall *call)
{
    Error error;
    json_auto_t *document =
        serialize_campaigns(call->request->folder, summary_with_mutators, &error);
    if (!document)
        return response_error(MHD_HTTP_INTERNAL_SERVER_ERROR, error.message);
    Response response = {MHD_HTTP_OK, .type = "text/plain; version=0.0.4; charset=utf-8"};
    add_metrics(&response.bytes, json_object_get(document, "campaigns"));
    add_heading(&response.bytes,
                &(Metric){"unreadable_campaigns", NULL, "Campaigns that have no metrics here."});
    buffer_printf(&response.bytes, "specular_unreadable_campaigns %zu\n",
                  json_object_size(json_object_get(document, "unreadable")));
    return response;
}
