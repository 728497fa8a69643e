/* Greets the master as a worker would. That changes nothing there. */
#include "cli/doctor/doctor.h"
#include "common/clock.h"
#include "common/containers.h"
#include "common/strlist.h"
#include "proto/transport/join.h"
#include "worker/sync/client.h"

enum { PATIENCE_SECONDS = 10 };

static const char COST[] = "a worker cannot join";
static const char COPY_AGAIN[] = "copy DIR/join.conf from the master again";

static void report_campaigns(Diagnosis **all, const char *address, const HelloReply *reply)
{
    AUTO_STRINGS char **names = NULL;
    array_each (campaign, reply->campaigns)
        arrput(names, string_copy(campaign->name));
    AUTO_FREE char *list = strlist_join(names, ", ");
    diagnose(all, "master", HEALTH_OK, "%s answers, and serves %s", address,
             names ? list : "nothing yet");
}

static const char *remedy_for(SyncOutcome outcome, const Join *join)
{
    if (outcome == SYNC_REFUSED)
        return COPY_AGAIN;
    return join_is_local(join) ? "start the master; for a worker on another machine, with "
                                 "--listen 0.0.0.0:PORT, and copy its join.conf again"
                               : "start the master, and open its port in any firewall between";
}

void doctor_check_master(Diagnosis **all, const char *join_file)
{
    Error error;
    Join join;
    _Atomic uint64_t give_up_at = clock_microseconds() + (uint64_t)PATIENCE_SECONDS * ONE_SECOND;
    ClientOptions options = {.join_file = join_file, .give_up_at = &give_up_at};
    Client *client = client_new(&options, &error);
    if (!client || !join_read(&join, join_file, &error)) {
        diagnosis_advise(diagnose(all, "master", HEALTH_FAILED, "%s", error.message), COST,
                         COPY_AGAIN);
        client_free(client);
        return;
    }
    SyncOutcome outcome = client_connect(client, &error);
    if (outcome == SYNC_DONE)
        report_campaigns(all, join.address, client_hello_reply(client));
    else
        diagnosis_advise(diagnose(all, "master", HEALTH_FAILED, "%s", error.message), COST,
                         remedy_for(outcome, &join));
    join_free(&join);
    client_free(client);
}
