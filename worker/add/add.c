#include "worker/add/add.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/log.h"
#include "common/strlist.h"
#include "common/tree.h"
#include "worker/add/detect.h"
#include "worker/exec/sandbox/sandbox.h"
#include "worker/target/binary.h"
#include "worker/target/custom.h"
#include "worker/target/installation.h"
#include "worker/target/paths.h"
#include "worker/target/target.h"

enum { FILE_SIZE_MAX = 1024 * 1024, NAME_STEM_MAX = 40 };

/* A target on its way from the options to its folder. */
typedef struct {
    const AddOptions *options;
    char *folder;
    char *binary;  /* as target.ini has it */
    Custom source; /* its tarball is NULL for a prebuilt binary */
    Detection detection;
    bool is_update; /* only the version is to be written, and the user's edits stay */
} Addition;

static char *added_folder(const char *name, Error *error)
{
    char *inside = string_format(CUSTOM_FOLDER "/%s", name);
    char *folder = paths_cache(inside, error);
    free(inside);
    return folder;
}

/* Its folder is resolved and its name is not, since a link such as /usr/bin/ruby outlasts upgrades.
 */
static char *absolute_path(const char *path)
{
    const char *name = basename(path);
    char *folder = string_format("%.*s.", (int)(name - path), path);
    char real[PATH_MAX] = "";
    char *whole = realpath(folder, real) ? string_format("%s/%s", real[1] ? real : "", name)
                                         : string_copy(path);
    free(folder);
    return whole;
}

static bool check_name(const char *name, Error *error)
{
    char *added = added_folder(name, error);
    char *found = paths_find(PLACE_TARGETS, name);
    bool ok = added && ((found && strcmp(found, added) == 0) || target_name_is_free(name, error)) &&
              (!custom_exists(name) ||
               fail(error, "'target build --as' has taken the name '%s'; choose another", name));
    free(found);
    free(added);
    return ok;
}

static bool check_binary(const char *path, Error *error)
{
    if (path_is_folder(path))
        return fail(error,
                    "%s is a folder; give an interpreter's binary, or have its source compiled: "
                    "specular target add NAME --source DIR --build 'COMMAND' --binary PATH",
                    path);
    return access(path, X_OK) == 0 || fail_errno(error, "cannot run %s", path);
}

static bool check_source(const AddOptions *options, Error *error)
{
    if (options->binary[0] == '/' || strstr(options->binary, "../"))
        return fail(error, "with --source, --binary is a path within the source, such as build/%s",
                    basename(options->binary));
    char origin[PATH_MAX];
    return !realpath(options->source, origin) || !strstr(options->command, origin) ||
           fail(error,
                "the command runs in a copy of the source, so it must not name %s; use "
                "relative paths",
                origin);
}

bool add_options_check(const AddOptions *options, Error *error)
{
    if (!options->source != !options->command)
        return fail(error, "--source and --build go together");
    bool has_break = strpbrk(options->binary, "\r\n");
    array_each (argument, options->arguments)
        has_break |= !**argument || strpbrk(*argument, "\r\n");
    if (has_break)
        return fail(error, "the binary's path and its arguments must each be one line, not empty");
    return check_name(options->name, error) &&
           (!options->language || paths_check_language(options->language, error)) &&
           (options->source ? check_source(options, error) : check_binary(options->binary, error));
}

static void add_lines(Buffer *text, const char *key, char **values)
{
    array_each (value, values)
        buffer_printf(text, "%s = %s\n", key, *value);
}

/* Copies the values of a key of the known target, but for those that name its own files. */
static void inherit(Buffer *text, const Addition *addition, const char *section, const char *key,
                    const char *new_key)
{
    array_each (entry, addition->detection.known.config.entries)
        if (config_entry_is(entry, section, key) && !strstr(entry->value, "{build}"))
            buffer_printf(text, "%s = %s\n", new_key ? new_key : entry->key, entry->value);
}

/* The line with which a bug report runs its script. */
static void write_command(Buffer *text, const Addition *addition)
{
    char **words = NULL;
    const Config *known = &addition->detection.known.config;
    array_each (entry, known->entries)
        if (config_entry_is(entry, "run", "environment") && !strchr(entry->value, '{'))
            strlist_add(&words, "%s", entry->value);
    strlist_add(&words, "%s", basename(addition->binary));
    strlist_extend(&words, addition->detection.arguments);
    strlist_extend(&words, addition->options->arguments);
    char *line = strlist_join(words, " ");
    buffer_printf(text, "command = %s\n", line);
    free(line);
    strings_free(words);
}

static void write_build(Buffer *text, const Addition *addition)
{
    const AddOptions *options = addition->options;
    char **words = NULL;
    buffer_add_string(text, "\n[build]\n");
    if (options->source) {
        strlist_split(&words, options->command, "\r\n");
        add_lines(text, "command", words);
        inherit(text, addition, "recognize", "sanitizer_ignore", NULL);
    } else {
        detect_leave_out(&words, addition->detection.language);
        add_lines(text, "leave_out", words);
    }
    strings_free(words);
    /* A build sees nothing else of the user's environment. */
    static const char *const VARIABLES[] = {"LD_LIBRARY_PATH", "PATH", "PKG_CONFIG_PATH"};
    for (size_t i = 0; i < (options->source ? COUNT_OF(VARIABLES) : 1); i++) {
        const char *value = getenv(VARIABLES[i]);
        if (value && *value)
            buffer_printf(text, "environment = %s=%s\n", VARIABLES[i], value);
    }
}

static void write_run(Buffer *text, const Addition *addition)
{
    buffer_add_string(text, "\n# In an argument or a variable, {root} is the interpreter's prefix "
                            "or its built tree.\n[run]\n");
    add_lines(text, "argument", addition->detection.arguments);
    add_lines(text, "argument", addition->options->arguments);
    inherit(text, addition, "run", "environment", NULL);
    inherit(text, addition, "recognize", "environment", NULL);
    for (VariantId variant = 0; variant < VARIANT_COUNT; variant++) {
        Buffer lines = {0};
        if (addition->detection.known.protocol == PROTOCOL_LOOP)
            inherit(&lines, addition, variant_name(variant), NULL, NULL);
        else
            inherit(&lines, addition, variant_name(variant), "environment", NULL);
        if (variant == VARIANT_SANITIZED && addition->options->source)
            inherit(&lines, addition, "recognize", "sanitized_flags", "flags");
        if (lines.size > 0)
            buffer_printf(text, "\n[%s]\n%s", variant_name(variant), lines.data);
        buffer_free(&lines);
    }
}

static void write_crash_rules(Buffer *text, const Addition *addition)
{
    static const char *const RULES[] = {"ignored_frames", "abort_frames", "fatal_messages"};
    buffer_add_string(text, "\n# names = PATTERN...  # why they must not be called\n[deny]\n");
    inherit(text, addition, "deny", "names", NULL);
    inherit(text, addition, "recognize", "names", NULL);
    buffer_add_string(text, "\n[crashes]\n");
    for (size_t i = 0; i < COUNT_OF(RULES); i++)
        inherit(text, addition, "crashes", RULES[i], NULL);
    if (addition->options->source) {
        buffer_add_string(text, "needs = assertions (no -DNDEBUG)\n");
        inherit(text, addition, "recognize", "sanitized_flags", "needs");
    }
}

static const char *version_of(const Addition *addition)
{
    const char *of_source = addition->source.version;
    if (of_source && strcmp(of_source, UNKNOWN_VERSION) != 0)
        return of_source;
    return addition->detection.version ? addition->detection.version : "unknown";
}

/* Before the probes have run, this gives a draft that is enough to compile or copy the binary. */
static void write_config(Buffer *text, const Addition *addition, const char *tarball)
{
    const Detection *detection = &addition->detection;
    buffer_add_string(text, "# Written by `specular target add`, and yours to edit.\n");
    if (detection->known.name)
        buffer_printf(text, "# It was recognized as %s, and has that target's settings.\n",
                      detection->known.name);
    buffer_printf(text, "[target]\nversion = %s\nlanguage = %s\nprotocol = loop\nbinary = %s\n",
                  version_of(addition), detection->language ? detection->language : "unknown",
                  addition->binary);
    write_command(text, addition);
    if (tarball)
        buffer_printf(text, "\n# A copy of %s\n[source]\npath = %s\n", addition->source.origin,
                      tarball);
    write_build(text, addition);
    write_run(text, addition);
    write_crash_rules(text, addition);
}

/* Leaves an installation in the staging folder. */
static bool install_draft(const Addition *addition, const Staging *staging, Error *error)
{
    const char *name = addition->options->name;
    char *folder = string_format("%s/%s", staging->scratch, name);
    char *path = string_format("%s/target.ini", folder);
    Buffer text = {0};
    write_config(&text, addition, addition->source.tarball);
    TargetConfig draft = {0};
    bool ok = folder_make(folder, error) && file_write(path, text.data, text.size, 0644, error) &&
              target_config_read(&draft, name, folder, error);
    if (ok && draft.prebuilt_binary) {
        ok = installation_copy_prebuilt(&draft, staging->folder, error);
    } else if (ok) {
        Binary fast;
        char *compiler = toolchain_version(&draft, error);
        ok = compiler && binary_init(&fast, &draft, &VARIANTS[VARIANT_FAST], compiler, error) &&
             binary_make(&fast, staging, error);
        free(compiler);
    }
    target_config_free(&draft);
    buffer_free(&text);
    free(path);
    free(folder);
    return ok;
}

static bool detect(Addition *addition, const char *folder, Error *error)
{
    const AddOptions *options = addition->options;
    Variant command = {string_copy(options->source ? variant_name(VARIANT_FAST) : SOLE_BINARY),
                       .is_packaged = !options->source};
    strlist_extend(&command.arguments, options->arguments);
    installation_locate(&command, "{build}");
    bool ok =
        detect_interpreter(&addition->detection, folder, &command, options->language, error) ||
        fail_within(error, "cannot tell what %s is", options->binary);
    free(command.file);
    strings_free(command.arguments);
    strings_free(command.environment);
    return ok;
}

static void replace_version(Buffer *text, const Buffer *old, const char *version)
{
    for (Text rest = text_of_buffer(old); rest.size > 0;) {
        Text line = text_split(&rest, '\n');
        if (strncmp(line.bytes, "version =", strlen("version =")) == 0)
            buffer_printf(text, "version = %s\n", version);
        else
            buffer_printf(text, "%.*s\n", (int)line.size, line.bytes);
    }
}

static bool save_config(const Addition *addition, const char *tarball, Error *error)
{
    char *path = string_format("%s/target.ini", addition->folder);
    char *backup = string_format("%s.old", path);
    Buffer old = {0}, text = {0};
    bool ok = !file_exists(path) || file_read(path, FILE_SIZE_MAX, &old, error);
    if (addition->is_update) {
        replace_version(&text, &old, version_of(addition));
    } else {
        write_config(&text, addition, tarball ? basename(tarball) : NULL);
        if (ok && old.size > 0 && strcmp(old.data, text.data) != 0) {
            ok = file_write(backup, old.data, old.size, 0644, error);
            log_line(LOG_PROGRESS, "the target's earlier settings are in %s", backup);
        }
    }
    ok = ok && file_write(path, text.data, text.size, 0644, error);
    buffer_free(&text);
    buffer_free(&old);
    free(backup);
    free(path);
    return ok;
}

static bool save_dialect(const Addition *addition, Error *error)
{
    const char *known = addition->detection.known.folder;
    char *from = string_format("%s/" DIALECT_FILE, known ? known : "");
    char *to = string_format("%s/" DIALECT_FILE, addition->folder);
    bool ok = !known || !file_exists(from) || file_exists(to) || tree_copy(from, to, error);
    free(to);
    free(from);
    return ok;
}

static bool save(const Addition *addition, Error *error)
{
    const char *tarball = addition->source.tarball;
    bool ok = folder_make(addition->folder, error);
    char *kept = ok && tarball ? custom_keep_tarball(tarball, addition->folder, error) : NULL;
    ok = ok && (kept || !tarball) && save_dialect(addition, error) &&
         save_config(addition, kept, error);
    if (ok)
        custom_remove_other_tarballs(addition->folder, kept);
    free(kept);
    return ok;
}

static void announce(const Addition *addition)
{
    const Detection *detection = &addition->detection;
    const char *known = detection->known.name;
    log_line(LOG_PROGRESS, "%s: the language is %s, the version %s%s%s; settings: %s/target.ini",
             addition->options->name, detection->language, version_of(addition),
             known ? ", the implementation " : "", known ? known : "", addition->folder);
}

static bool add_staged(const Staging *staging, const void *context, Error *error)
{
    Addition addition = *(const Addition *)context;
    const AddOptions *options = addition.options;
    bool ok = (!options->source || custom_take_source(&addition.source, options->source, error)) &&
              install_draft(&addition, staging, error) &&
              detect(&addition, staging->folder, error) && save(&addition, error);
    if (ok)
        announce(&addition);
    detection_free(&addition.detection);
    custom_free(&addition.source);
    return ok;
}

static bool add(const AddOptions *options, bool is_update, Error *error)
{
    Addition addition = {options, added_folder(options->name, error),
                         options->source ? string_copy(options->binary)
                                         : absolute_path(options->binary),
                         .is_update = is_update};
    char *parent = paths_cache(CUSTOM_FOLDER, error);
    bool ok = parent && sandbox_check(error) && folder_make(parent, error) &&
              cache_update(addition.folder, add_staged, &addition, error);
    free(parent);
    free(addition.binary);
    free(addition.folder);
    return ok;
}

bool add_target(const AddOptions *options, Error *error)
{
    return add(options, false, error) || fail_within(error, "cannot add %s", options->name);
}

/* The file's own name, then NAME-bin, NAME-bin2 and so on. */
static char *candidate_name(const char *binary, unsigned number)
{
    const char *file = basename(binary);
    while (*file && !isalnum((unsigned char)*file))
        file++;
    char *stem = string_format("%.*s", NAME_STEM_MAX, *file ? file : SOLE_BINARY);
    for (char *letter = stem; *letter; letter++)
        if (!isalnum((unsigned char)*letter) && !strchr("._+-", *letter))
            *letter = '-';
    if (number == 0)
        return stem;
    char *name = string_format("%s-bin%.0u", stem, number == 1 ? 0 : number);
    free(stem);
    return name;
}

static bool has_changed_since(const char *binary, const char *config)
{
    struct stat file, written;
    return stat(binary, &file) == 0 && stat(config, &written) == 0 &&
           (file.st_ctim.tv_sec != written.st_mtim.tv_sec
                ? file.st_ctim.tv_sec > written.st_mtim.tv_sec
                : file.st_ctim.tv_nsec > written.st_mtim.tv_nsec);
}

/* Sets `is_its` if the binary was added under this name. A binary that has been upgraded since is
 * asked for its version again. */
static bool reuse_target(const char *name, const char *binary, bool *is_its, Error *error)
{
    char *folder = paths_find(PLACE_TARGETS, name);
    char *added = added_folder(name, error);
    TargetConfig target = {0};
    bool ok = added && (!folder || strcmp(folder, added) != 0 ||
                        target_config_read(&target, name, folder, error));
    *is_its = target.prebuilt_binary && strcmp(target.prebuilt_binary, binary) == 0;
    if (*is_its && has_changed_since(binary, target.config.path))
        ok = add(&(AddOptions){name, binary, .language = target.language}, true, error);
    target_config_free(&target);
    free(added);
    free(folder);
    return ok;
}

char *add_target_for_path(const char *path, Error *error)
{
    char *binary = absolute_path(path);
    char *name = NULL;
    bool ok = check_binary(path, error), is_found = false;
    for (unsigned number = 0; ok && !is_found; number++) {
        free(name);
        name = candidate_name(binary, number);
        Error unknown;
        AddOptions options = {name, binary};
        if (target_exists(name, &unknown))
            ok = reuse_target(name, binary, &is_found, error);
        else
            ok = is_found = add_options_check(&options, error) && add(&options, false, error);
    }
    free(binary);
    if (ok)
        return name;
    free(name);
    return NULL;
}
