#include "worker/add/extension_loader.h"

#include <string.h>

#include "common/containers.h"
#include "common/strlist.h"
#include "worker/target/elf_module.h"
#include "worker/target/extension.h"
#include "worker/target/layers.h"

/* What follows `entry` in a function that the module exports, or NULL. Its file's name is
 * preferred, since one file may hold several modules. */
static char *find_name(const char *path, const char *entry)
{
    AUTO_FREE char *stem = string_copy_part(basename(path), strcspn(basename(path), "."));
    ElfModule file;
    char *found = NULL;
    int count = elf_module_open(&file, path, false) ? dwfl_module_getsymtab(file.module) : 0;
    for (int i = 0; i < count; i++) {
        GElf_Sym symbol;
        const char *name = dwfl_module_getsym(file.module, i, &symbol, NULL);
        if (!name || strncmp(name, entry, strlen(entry)) != 0 || symbol.st_shndx == SHN_UNDEF ||
            GELF_ST_BIND(symbol.st_info) == STB_LOCAL)
            continue;
        if (!found || strcmp(name + strlen(entry), stem) == 0) {
            free(found);
            found = string_copy(name + strlen(entry));
        }
    }
    elf_module_close(&file);
    return found;
}

static bool read_section(ExtensionLoader *loader, const Config *config, const char *language,
                         const char *path, Error *error)
{
    const char *entry = config_get(config, "extension", "entry");
    if (!entry)
        return fail(error, "the language %s has no [extension] section that says how to load one",
                    language);
    loader->file = string_copy(basename(path));
    AUTO_FREE char *name = find_name(path, entry);
    if (!name)
        return fail(error, "%s is no extension module for %s: it exports no function %s...",
                    loader->file, language, entry);
    strlist_from_config(&loader->environment, config, "extension", "environment", "");
    strlist_from_config(&loader->arguments, config, "extension", "argument", "");
    strlist_replace(loader->environment, "{name}", name);
    strlist_replace(loader->arguments, "{name}", name);
    return true;
}

bool extension_loader_read(ExtensionLoader *loader, const char *language, const char *folder,
                           Error *error)
{
    *loader = (ExtensionLoader){0};
    AUTO_FREE char *path = extension_find(folder);
    Layers layers = {0};
    bool ok = !path || (layers_read_named(&layers, language, error) &&
                        read_section(loader, &layers.config, language, path, error));
    layers_free(&layers);
    return ok;
}

void extension_loader_free(ExtensionLoader *loader)
{
    free(loader->file);
    strings_free(loader->environment);
    strings_free(loader->arguments);
}

char **extension_loader_fill(const ExtensionLoader *loader, char **templates, const char *folder)
{
    char **words = NULL;
    if (!templates)
        return NULL;
    AUTO_FREE char *path = string_format("%s/%s", folder, loader->file);
    strlist_extend(&words, templates);
    strlist_replace(words, "{folder}", folder);
    strlist_replace(words, "{file}", path);
    return words;
}
