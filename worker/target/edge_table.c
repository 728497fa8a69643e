#include "worker/target/edge_table.h"

#include "common/containers.h"
#include "common/files.h"
#include "common/strlist.h"
#include "worker/target/pc_table.h"

/* An engine with coverage may have some of it in a library of its own. */
static uint32_t count_guards(const char *folder)
{
    char **files = NULL;
    char *runtime = string_format("%s/runtime", folder);
    strlist_add(&files, "%s/" SOLE_BINARY, folder);
    strlist_from_folder(&files, runtime, "*.so*");
    uint32_t count = 0;
    array_each (file, files)
        count += pc_table_count_guards(*file);
    free(runtime);
    strings_free(files);
    return count;
}

bool edge_table_write(const char *folder, Protocol protocol, uint32_t *count, Error *error)
{
    char *fast = string_format("%s/fast", folder);
    char *path = string_format("%s/edges.tsv", folder);
    Buffer edges = {0};
    *count = protocol == PROTOCOL_REPRL ? count_guards(folder) : 0;
    bool ok = (protocol != PROTOCOL_DRIVER || pc_table_describe(fast, &edges, count, error)) &&
              file_write(path, edges.data, edges.size, 0644, error);
    buffer_free(&edges);
    free(path);
    free(fast);
    return ok;
}
