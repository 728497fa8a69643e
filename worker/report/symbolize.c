#include "worker/report/symbolize.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/containers.h"
#include "common/tree.h"
#include "worker/report/callgraph.h"
#include "worker/report/dwarf.h"
#include "worker/report/text.h"
#include "worker/target/elf_module.h"
#include "worker/target/libraries.h"
#include "worker/target/system.h"

/* Reports are untrusted, and could otherwise fill memory over months. */
enum { MODULES_MAX = 64, CACHED_ADDRESSES_MAX = 8192 };

enum { POPULAR_CALLERS_MIN = 8 };

typedef struct {
    uint64_t key;
    Frame *value;
} CachedAddress;

typedef struct {
    char *path;
    char *debug_folder; /* the build's, or NULL */
    DebugInfo *info;    /* NULL if it cannot be read */
    CachedAddress *cache;
} Module;

struct Symbolizer {
    const Build *build;
    Module *modules;
    CallGraph *graph;      /* NULL until it is needed */
    uint64_t last_address; /* of the last symbolized line */
};

Symbolizer *symbolizer_new(const Build *build)
{
    Symbolizer *symbolizer = allocate(sizeof *symbolizer);
    symbolizer->build = build;
    return symbolizer;
}

static void forget_addresses(Module *module)
{
    for (ptrdiff_t i = 0; i < hmlen(module->cache); i++)
        arrfree(module->cache[i].value);
    hmfree(module->cache);
}

static void forget_modules(Symbolizer *symbolizer)
{
    array_each (module, symbolizer->modules) {
        forget_addresses(module);
        debug_info_close(module->info);
        free(module->path);
        free(module->debug_folder);
    }
    arrfree(symbolizer->modules);
}

void symbolizer_free(Symbolizer *symbolizer)
{
    forget_modules(symbolizer);
    callgraph_free(symbolizer->graph);
    free(symbolizer);
}

/* What follows the build's folder, under either name that a sandbox gives it; or NULL. */
static const char *part_in_build(const Build *build, const char *module)
{
    if (path_below(module, build->folder))
        return module + strlen(build->folder);
    return text_starts(module, "/build/") ? strchr(module + 1, '/') : NULL;
}

/* NULL if it is missing or leads outside, as a link to a package's folder in /usr does. */
static char *resolve_in_build(const Build *build, const char *part)
{
    AUTO_FREE char *path = string_format("%s%s", build->folder, part);
    AUTO_FREE char *real = realpath(path, NULL), *folder = realpath(build->folder, NULL);
    return folder && path_below(real, folder) ? string_copy(real) : NULL;
}

/* Where a library is that is the system's, be that the node's or the build's; or NULL. */
static char *path_in_system(const Build *build, const char *module)
{
    const char *inside = part_in_build(build, module);
    if (!inside)
        return path_is_system_library(module) ? string_copy(module) : NULL;
    AUTO_FREE char *real = strstr(inside, "/system/") ? resolve_in_build(build, inside) : NULL;
    AUTO_FREE char *carried = real ? system_debug_folder(build->folder, real) : NULL;
    if (!carried)
        return NULL;
    /* The loader keeps its link's name. A deferred variant finds the build's libraries by "..". */
    return strstr(inside, "/../") ? string_copy(real)
                                  : string_format("%s%s", build->folder, inside);
}

/* A loop's own files are under root/, and its executable is a link to one that has the name by
 * which its users know it. */
static char *path_in_loop_build(const Build *build, const char *module)
{
    const char *inside = part_in_build(build, module);
    if (!inside || text_starts(inside, "/preload/") || strstr(inside, "/system/") ||
        fnmatch("*" LOADER_SUFFIX, inside, 0) == 0)
        return NULL;
    return resolve_in_build(build, inside);
}

/* Where the build keeps what the sandbox showed as `module`, or NULL if it is not the build's. */
static char *path_in_build(const Build *build, const char *module)
{
    if (build->protocol == PROTOCOL_LOOP)
        return path_in_loop_build(build, module);
    for (int kind = 0; kind < VARIANT_COUNT; kind++) {
        const char *file = build->variants[kind].file;
        if (file && strcmp(basename(file), basename(module)) == 0)
            return file[0] == '/' ? string_copy(file) : string_format("%s/%s", build->folder, file);
    }
    const char *inside = text_following(module, build->folder);
    const char *runtime = strstr(inside ? inside : module, "/runtime/");
    return runtime ? string_format("%s%s", build->folder, runtime) : NULL;
}

static Module *find_module(Symbolizer *symbolizer, const char *path, bool is_foreign)
{
    array_each (module, symbolizer->modules)
        if (strcmp(module->path, path) == 0)
            return module;
    struct stat status;
    if (strstr(path, "/../") || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    if (arrlen(symbolizer->modules) == MODULES_MAX)
        forget_modules(symbolizer);
    /* The node's own debug files would give one bug another bucket on each node. */
    AUTO_FREE char *real = realpath(path, NULL);
    Module module = {string_copy(path), system_debug_folder(symbolizer->build->folder, real)};
    const char *debug_folder = module.debug_folder ? module.debug_folder : INSTALLED_DEBUG_FOLDER;
    module.info = debug_info_open(path, is_foreign ? NULL : debug_folder);
    arrput(symbolizer->modules, module);
    return &arrlast(symbolizer->modules);
}

static const Frame *look_up(Module *module, uint64_t address)
{
    if (!module || !module->info)
        return NULL;
    ptrdiff_t index = hmgeti(module->cache, address);
    if (index >= 0)
        return module->cache[index].value;
    if (hmlen(module->cache) == CACHED_ADDRESSES_MAX)
        forget_addresses(module);
    Frame *frames = debug_info_frames(module->info, address, basename(module->path));
    hmput(module->cache, address, frames);
    return frames;
}

/* One binary's serve for all, or a function near a limit would split a bug between them. */
static CallGraph *callgraph_of(Symbolizer *symbolizer)
{
    if (!symbolizer->graph) {
        const char *file = symbolizer->build->variants[VARIANT_SANITIZED].file;
        char *shown = string_format("%s/%s", symbolizer->build->folder, file ? file : "");
        char *path = file ? path_in_build(symbolizer->build, file[0] == '/' ? file : shown) : NULL;
        free(shown);
        symbolizer->graph = callgraph_read(path ? path : "");
        free(path);
    }
    return symbolizer->graph;
}

static void add_call_counts(Frame *frame, CallGraph *graph)
{
    frame->popular = callgraph_count(graph, frame->function) >= POPULAR_CALLERS_MIN;
    if (callgraph_is_ambiguous(graph, frame->key))
        memcpy(frame->key, frame->function, sizeof frame->key);
}

/* A packaged interpreter, such as node, may be a stub in front of a library. */
static bool may_be_engine(const Build *build, const char *module)
{
    return build->variants[VARIANT_SANITIZED].is_packaged && !library_is_runtime(basename(module));
}

static void add_address(Symbolizer *symbolizer, const char *module, uint64_t address, Frame **stack)
{
    AUTO_FREE char *own = path_in_build(symbolizer->build, module);
    AUTO_FREE char *system = own ? NULL : path_in_system(symbolizer->build, module);
    const char *path = own ? own : system;
    bool is_foreign = !own && !(system && may_be_engine(symbolizer->build, module));
    const Frame *frames = path ? look_up(find_module(symbolizer, path, is_foreign), address) : NULL;
    array_each (frame, frames) {
        arrput(*stack, *frame);
        arrlast(*stack).foreign |= is_foreign;
        if (own)
            add_call_counts(&arrlast(*stack), callgraph_of(symbolizer));
    }
    if (!frames) {
        char *name = string_format("%s+0x%" PRIx64, basename(module), address);
        Frame frame = {.foreign = is_foreign};
        frame_name(&frame, name, name, "");
        arrput(*stack, frame);
        free(name);
    }
}

/* "(MODULE+0xOFFSET)" */
static void add_unsymbolized(Symbolizer *symbolizer, char *text, Frame **stack)
{
    char *plus = strstr(text, "+0x");
    if (text[0] != '(' || !plus)
        return;
    char *end;
    uint64_t address = strtoull(plus + 1, &end, 16);
    *plus = '\0';
    if (*end == ')')
        add_address(symbolizer, text + 1, address, stack);
}

/* "(MODULE+0xOFFSET)" */
static bool is_in_build(const Build *build, const char *place)
{
    char *module = string_copy_part(place + 1, strcspn(place + 1, "+"));
    char *path = path_in_build(build, module);
    bool is_own = path != NULL;
    free(path);
    free(module);
    return is_own;
}

/* "FUNCTION FILE:LINE:COLUMN" or "FUNCTION (MODULE+0xOFFSET)" */
static void add_symbolized(const Build *build, char *text, Frame **stack)
{
    char *place = strrchr(text, ' ');
    if (!place || place == text)
        return;
    *place++ = '\0';
    char *colon = strchrnul(place, ':');
    Frame frame = {.line = *colon ? (int)strtol(colon + 1, NULL, 10) : 0,
                   .has_source = *place != '('};
    frame.foreign = !frame.has_source && !is_in_build(build, place);
    *colon = '\0';
    text[strcspn(text, "(")] = '\0';
    char *function = text_without_paths(text[0] ? text : "?");
    frame_name(&frame, function, function, frame.has_source ? place : "");
    free(function);
    arrput(*stack, frame);
}

/* Returns where the address's digits begin, or NULL. */
static const char *skip_frame_number(const char *line)
{
    line += strspn(line, " ");
    size_t digits = line[0] == '#' ? strspn(line + 1, "0123456789") : 0;
    return digits > 0 && text_starts(line + 1 + digits, " 0x") ? line + 2 + digits : NULL;
}

bool symbolizer_accepts(const char *line)
{
    return skip_frame_number(line) != NULL;
}

void symbolizer_add_frames(Symbolizer *symbolizer, const char *line, Frame **stack)
{
    char *rest;
    uint64_t address = strtoull(skip_frame_number(line), &rest, 16);
    char *text = string_copy(rest + strspn(rest, " "));
    char *build_id = strstr(text, " (BuildId:");
    if (build_id)
        *build_id = '\0';

    if (text_starts(text, "in ")) {
        ptrdiff_t before = arrlen(*stack);
        add_symbolized(symbolizer->build, text + strlen("in "), stack);
        if (before > 0 && arrlen(*stack) > before && address == symbolizer->last_address)
            (*stack)[before - 1].inlined = true;
        symbolizer->last_address = address;
    } else {
        add_unsymbolized(symbolizer, text, stack);
    }
    free(text);
}
