#include "master/api/releases.h"

#include <pthread.h>

#include "common/memory.h"

static ReleaseFinder *find;
/* A list asks for each of its crashes, and an answer takes reading several files. */
static json_t *answers;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void releases_use(ReleaseFinder *finder)
{
    find = finder;
    answers = json_object();
}

json_t *newer_version_of(const BuildFacts *build)
{
    if (!find || !build->target || !build->version)
        return json_null();
    AUTO_FREE char *key = string_format("%s@%s", build->target, build->version);
    pthread_mutex_lock(&lock);
    if (!json_object_get(answers, key)) {
        AUTO_FREE char *version = find(build->target, build->version);
        json_object_set_new_nocheck(answers, key, version ? json_text(version) : json_null());
    }
    json_t *answer = json_copy(json_object_get(answers, key));
    pthread_mutex_unlock(&lock);
    return answer;
}
