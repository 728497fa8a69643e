#include "cli/node/node.h"

#include <nss.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/files.h"
#include "common/log.h"
#include "common/memory.h"
#include "worker/target/download.h"
#include "worker/target/paths.h"

static bool is_writable(const char *folder)
{
    return folder && folder[0] == '/' && access(folder, W_OK) == 0;
}

void node_choose_folders(void)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *temporary = getenv("TMPDIR");
    AUTO_FREE char *here = getcwd(NULL, 0);
    if (here && !(cache && cache[0] == '/') && !is_writable(getenv("HOME"))) {
        AUTO_FREE char *own = string_format("%s/.cache", here[1] ? here : "");
        setenv("XDG_CACHE_HOME", own, true);
        log_line(LOG_PROGRESS, "there is no home to write in, so the cache is %s/specular", own);
    }
    if ((temporary && temporary[0] == '/') || is_writable(P_tmpdir))
        return;
    Error reported_on_use;
    AUTO_FREE char *own = paths_cache("tmp", &reported_on_use);
    if (own && folder_make(own, &reported_on_use))
        setenv("TMPDIR", own, true);
}

/* These two are part of libc. Any other that nsswitch.conf names is a plug-in of the node's libc.
 */
__attribute__((constructor)) static void choose_name_services(void)
{
    __nss_configure_lookup("hosts", "files dns");
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap, which keeps libcurl out. */
typeof(download) __wrap_download;

bool __wrap_download(const char *url, const char *path, const atomic_bool *cancelled, Error *error)
{
    (void)path, (void)cancelled;
    return fail(error, "the node's binary cannot download %s; use the whole of Specular", url);
}
/* NOLINTEND(bugprone-reserved-identifier) */
