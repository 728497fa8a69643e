#include "worker/add/add.h"

#include <ctype.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/log.h"
#include "common/strlist.h"
#include "common/tree.h"
#include "worker/add/definition.h"
#include "worker/exec/sandbox/sandbox.h"
#include "worker/target/binary.h"
#include "worker/target/extension.h"
#include "worker/target/installation.h"
#include "worker/target/manifest.h"
#include "worker/target/paths.h"
#include "worker/target/target.h"

/* In the target's folder: the options that its target.ini was written for. */
#define OPTIONS_FILE "added-with"

enum { FILE_SIZE_MAX = 1024 * 1024, NAME_STEM_MAX = 40 };

/* A target on its way from the options to its folder. */
typedef struct {
    Definition definition;
    const char *folder;
    Buffer old;     /* the target.ini that is there already, if any */
    bool is_update; /* that file stays, with the user's edits, and gets a new version and source */
} Addition;

static char *added_folder(const char *name, Error *error)
{
    AUTO_FREE char *inside = string_format(CUSTOM_FOLDER "/%s", name);
    return paths_cache(inside, error);
}

/* Only its folder is resolved, since a link such as /usr/bin/ruby outlasts upgrades. */
static char *absolute_path(const char *path)
{
    const char *name = basename(path);
    AUTO_FREE char *folder = string_format("%.*s.", (int)(name - path), path);
    char real[PATH_MAX] = "";
    return realpath(folder, real) ? string_format("%s/%s", real[1] ? real : "", name)
                                  : string_copy(path);
}

static char *binary_of(const AddOptions *options)
{
    return options->source ? string_copy(options->binary) : absolute_path(options->binary);
}

static char *extension_of(const AddOptions *options)
{
    if (!options->extension)
        return NULL;
    return options->source ? string_copy(options->extension) : absolute_path(options->extension);
}

/* Whether the name means a target that was added, and nothing on $SPECULAR_PATH hides that. */
static bool is_added(const char *name)
{
    Error ignored;
    AUTO_FREE char *added = added_folder(name, &ignored);
    AUTO_FREE char *found = paths_find(PLACE_TARGETS, name);
    return added && found && strcmp(found, added) == 0;
}

static bool check_name(const char *name, Error *error)
{
    return (is_added(name) || target_name_is_free(name, error)) &&
           (!custom_exists(name) ||
            fail(error, "'target build --as' has taken the name '%s'; choose another", name));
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

static bool continues_path(char letter)
{
    return isalnum((unsigned char)letter) || (letter && strchr("._-", letter));
}

/* "make -C /src" names /src, and "make -C ./src" does not. */
static bool names_path(const char *command, const char *path)
{
    for (const char *at = command; (at = strstr(at, path)); at++)
        if ((at == command || strchr(BLANKS "=:'\"", at[-1])) && !continues_path(at[strlen(path)]))
            return true;
    return false;
}

static bool check_source(const AddOptions *options, Error *error)
{
    const char *module = options->extension;
    if (module && (module[0] == '/' || strstr(module, "../")))
        return fail(error, "with --source, --extension is a path within the source, such as %s",
                    basename(module));
    if (builds_only_extension(options) && !check_binary(options->binary, error))
        return false;
    if (!builds_only_extension(options) &&
        (options->binary[0] == '/' || strstr(options->binary, "../")))
        return fail(error, "with --source, --binary is a path within the source, such as build/%s",
                    basename(options->binary));
    if (!options->command[strspn(options->command, BLANKS)])
        return fail(error, "--build needs the command that builds the source, such as 'make'");
    char origin[PATH_MAX];
    return !realpath(options->source, origin) || !names_path(options->command, origin) ||
           fail(error,
                "the command runs in a copy of the source, so it must not name %s; use "
                "relative paths",
                origin);
}

/* Whether it comes back from target.ini as it went in. */
static bool fits_on_a_line(const char *value)
{
    return *value && !strpbrk(value, "\r\n") && !isblank((unsigned char)*value) &&
           !isblank((unsigned char)value[strlen(value) - 1]);
}

bool add_options_check(const AddOptions *options, Error *error)
{
    if (!options->source != !options->command)
        return fail(error, "--source and --build go together");
    if (options->ref && !options->source)
        return fail(error, "--ref goes with --source");
    AUTO_FREE char *binary = binary_of(options);
    if (!*options->binary || !fits_on_a_line(binary) || manifest_reason(binary))
        return fail(error, "the binary's path must be one line, with no ' #' in it and no space at "
                           "its end; give a link to the binary instead");
    AUTO_FREE char *module = extension_of(options);
    if (module && (!*options->extension || !fits_on_a_line(module) || manifest_reason(module)))
        return fail(error, "the extension's path must be one line, with no ' #' in it and no space "
                           "at its end");
    array_each (argument, options->arguments)
        if (!fits_on_a_line(*argument))
            return fail(error,
                        "an argument must be one line, not empty, with no space at its ends");
    return check_name(options->name, error) &&
           (!options->language || paths_check_language(options->language, error)) &&
           (options->source ? check_source(options, error) : check_binary(options->binary, error));
}

/* Not the source, which may be another tarball each time. */
static void describe_options(Buffer *text, const Definition *definition)
{
    const AddOptions *options = definition->options;
    const char *flags[][2] = {{"--build", options->command},
                              {"--binary", definition->binary},
                              {"--language", options->language},
                              {"--extension", definition->extension}};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (flags[i][1])
            buffer_printf(text, "%s %s\n", flags[i][0], flags[i][1]);
    AUTO_STRINGS char **settings = definition_environment(options);
    array_each (setting, settings)
        buffer_printf(text, "%s\n", *setting);
    array_each (argument, options->arguments)
        buffer_printf(text, "-- %s\n", *argument);
}

static bool read_optional(const char *folder, const char *name, Buffer *text, Error *error)
{
    AUTO_FREE char *path = string_format("%s/%s", folder, name);
    return !file_exists(path) || file_read(path, FILE_SIZE_MAX, text, error);
}

static bool write_in(const char *folder, const char *name, const Buffer *text, Error *error)
{
    AUTO_FREE char *path = string_format("%s/%s", folder, name);
    return folder_make(folder, error) && file_write(path, text->data, text->size, 0644, error);
}

static bool read_earlier(Addition *addition, Error *error)
{
    AUTO_BUFFER Buffer earlier = {0}, now = {0};
    describe_options(&now, &addition->definition);
    bool ok = read_optional(addition->folder, "target.ini", &addition->old, error) &&
              read_optional(addition->folder, OPTIONS_FILE, &earlier, error);
    addition->is_update |=
        addition->old.size > 0 && text_equals(text_of_buffer(&earlier), text_of_buffer(&now));
    if (!ok || !addition->is_update)
        return ok;
    /* So that a mistake is blamed on the user's file, and not on the draft. */
    TargetConfig edited;
    if (!target_config_read(&edited, addition->definition.options->name, addition->folder, error))
        return false;
    addition->definition.detection.language = string_copy(edited.language);
    target_config_free(&edited);
    return true;
}

static bool write_config(const Addition *addition, const char *folder, const char *tarball,
                         Error *error)
{
    AUTO_BUFFER Buffer text = {0};
    if (addition->is_update)
        definition_update(&text, &addition->old, &addition->definition, tarball);
    else
        definition_write(&text, &addition->definition, tarball);
    return write_in(folder, "target.ini", &text, error);
}

static bool compile_fast(const TargetConfig *target, const Staging *staging, Error *error)
{
    Binary fast;
    AUTO_FREE char *compiler = toolchain_version(target, error);
    return compiler && binary_init(&fast, target, &VARIANTS[VARIANT_FAST], compiler, error) &&
           binary_make(&fast, staging, error);
}

/* Leaves an installation in the staging folder. */
static bool install_draft(const Addition *addition, const Staging *staging, Error *error)
{
    const char *name = addition->definition.options->name;
    AUTO_FREE char *folder = string_format("%s/%s", staging->scratch, name);
    TargetConfig draft = {0};
    bool ok = write_config(addition, folder, addition->definition.source.tarball, error) &&
              target_config_read(&draft, name, folder, error) &&
              (draft.prebuilt_binary ? installation_copy_prebuilt(&draft, staging->folder, error) &&
                                           extension_install(&draft, NULL, staging->folder, error)
                                     : compile_fast(&draft, staging, error));
    target_config_free(&draft);
    return ok;
}

static bool detect(Definition *definition, const char *folder, Error *error)
{
    const AddOptions *options = definition->options;
    Variant command = {options->source ? (char *)variant_name(VARIANT_FAST) : SOLE_BINARY,
                       .is_packaged = !options->source};
    strlist_extend(&command.arguments, options->arguments);
    installation_locate(&command, "{build}");
    if (options->language && !definition->detection.language)
        definition->detection.language = string_copy(options->language);
    bool ok = detect_interpreter(&definition->detection, folder, &command, error) ||
              fail_within(error, "cannot tell what %s is", options->binary);
    strings_free(command.arguments);
    strings_free(command.environment);
    return ok;
}

/* It may have the user's edits, so no backup takes the place of another. */
static bool back_up_config(const Addition *addition, Error *error)
{
    if (addition->is_update || addition->old.size == 0)
        return true;
    unsigned number = 1;
    while (path_exists("%s/target.ini.%u", addition->folder, number))
        number++;
    AUTO_FREE char *name = string_format("target.ini.%u", number);
    log_line(LOG_PROGRESS, "the target's earlier settings go to %s/%s", addition->folder, name);
    return write_in(addition->folder, name, &addition->old, error);
}

static bool save_dialect(const Addition *addition, Error *error)
{
    const TargetConfig *known = &addition->definition.detection.known;
    if (!known->name || !path_exists("%s/" DIALECT_FILE, target_folder_with(known, DIALECT_FILE)) ||
        path_exists("%s/" DIALECT_FILE, addition->folder))
        return true;
    AUTO_BUFFER Buffer text = {0};
    buffer_printf(&text, "[language]\ninherits = %s\n", known->name);
    return write_in(addition->folder, DIALECT_FILE, &text, error);
}

static bool save_options(const Addition *addition, Error *error)
{
    AUTO_BUFFER Buffer text = {0};
    describe_options(&text, &addition->definition);
    return write_in(addition->folder, OPTIONS_FILE, &text, error);
}

static bool save(const Addition *addition, Error *error)
{
    const char *folder = addition->folder;
    const char *tarball = addition->definition.source.tarball;
    if (!folder_make(folder, error))
        return false;
    AUTO_FREE char *kept = tarball ? custom_keep_tarball(tarball, folder, error) : NULL;
    bool ok =
        (kept || !tarball) && back_up_config(addition, error) &&
        write_config(addition, folder, kept ? basename(kept) : NULL, error) &&
        (addition->is_update || (save_dialect(addition, error) && save_options(addition, error)));
    if (ok)
        custom_remove_other_tarballs(folder, kept);
    return ok;
}

static void announce(const Addition *addition)
{
    const Definition *definition = &addition->definition;
    const char *known = definition->detection.known.name;
    log_line(LOG_PROGRESS, "%s: language %s, version %s%s%s; its settings are in %s/target.ini",
             definition->options->name, definition->detection.language,
             definition_version(definition), known ? ", recognized as " : "", known ? known : "",
             addition->folder);
}

static bool add_staged(const Staging *staging, const void *context, Error *error)
{
    Addition addition = *(const Addition *)context;
    Definition *definition = &addition.definition;
    const char *source = definition->options->source;
    bool ok = read_earlier(&addition, error) &&
              (!source ||
               custom_take_source(&definition->source, source, definition->options->ref, error)) &&
              install_draft(&addition, staging, error) &&
              detect(definition, staging->folder, error) &&
              extension_loader_read(&definition->loader, definition->detection.language,
                                    staging->folder, error) &&
              save(&addition, error);
    if (ok)
        announce(&addition);
    detection_free(&definition->detection);
    extension_loader_free(&definition->loader);
    custom_free(&definition->source);
    buffer_free(&addition.old);
    return ok;
}

static bool add(const AddOptions *options, bool is_update, Error *error)
{
    AUTO_FREE char *parent = paths_cache(CUSTOM_FOLDER, error);
    AUTO_FREE char *folder = added_folder(options->name, error);
    AUTO_FREE char *binary = binary_of(options);
    AUTO_FREE char *extension = extension_of(options);
    Addition addition = {{options, binary, extension}, folder, .is_update = is_update};
    return parent && sandbox_check(error) && folder_make(parent, error) &&
           cache_update(folder, add_staged, &addition, error);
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
    AUTO_FREE char *stem = string_format("%.*s", NAME_STEM_MAX, *file ? file : SOLE_BINARY);
    for (char *letter = stem; *letter; letter++)
        if (!isalnum((unsigned char)*letter) && !strchr("._+-", *letter))
            *letter = '-';
    if (number < 2)
        return string_format("%s%s", stem, number == 0 ? "" : "-bin");
    return string_format("%s-bin%u", stem, number);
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
    AUTO_FREE char *folder = paths_find(PLACE_TARGETS, name);
    TargetConfig target = {0};
    bool ok = !is_added(name) || target_config_read(&target, name, folder, error);
    *is_its = target.prebuilt_binary && !target.extension_module &&
              strcmp(target.prebuilt_binary, binary) == 0;
    if (*is_its && has_changed_since(binary, target.config.path))
        ok = add(&(AddOptions){name, binary}, true, error);
    target_config_free(&target);
    return ok;
}

char *add_target_for_path(const char *path, Error *error)
{
    AUTO_FREE char *binary = absolute_path(path);
    bool ok = check_binary(path, error);
    for (unsigned number = 0; ok; number++) {
        AUTO_FREE char *name = candidate_name(binary, number);
        AddOptions options = {name, binary};
        Error unknown;
        bool is_its = true;
        ok = target_exists(name, &unknown)
                 ? reuse_target(name, binary, &is_its, error)
                 : add_options_check(&options, error) && add(&options, false, error);
        if (ok && is_its)
            return string_copy(name);
    }
    return NULL;
}
