#include "worker/model/features.h"

#include "common/buffer.h"
#include "common/containers.h"
#include "common/text.h"

/* In the order of their bits. */
static const char *const names[] = {
    "reflection", "counts",   "signatures", "types",    "hooks",     "dictionary",  "repair",
    "forms",      "steering", "recent",     "oracles",  "sweep",     "protocols",   "coroutines",
    "grammar",    "fusion",   "siblings",   "contents", "numbers",   "comparisons", "strings",
    "outputs",    "seeds",    "retry",      "reentry",  "sequences", "substitution"};

static bool refuse(Text name, Error *error)
{
    Buffer all = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        buffer_printf(&all, "%s%s", i > 0 ? ", " : "", names[i]);
    fail(error, "'%.*s' is none of %s", (int)name.size, name.bytes, buffer_string(&all));
    buffer_free(&all);
    return false;
}

bool features_parse(Features *features, const char *list, Error *error)
{
    *features = 0;
    for (Text rest = text_of(list); rest.size > 0;) {
        Text name = text_split(&rest, ',');
        size_t bit = text_index(name, names, COUNT_OF(names));
        if (bit == COUNT_OF(names))
            return refuse(name, error);
        *features |= 1U << bit;
    }
    return true;
}
