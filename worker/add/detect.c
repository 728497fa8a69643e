#include "worker/add/detect.h"

#include <sys/mman.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/strlist.h"
#include "worker/exec/sandbox/sandbox.h"
#include "worker/exec/sanitizer_options.h"
#include "worker/target/custom.h"
#include "worker/target/layers.h"
#include "worker/target/paths.h"

/* A probe computes this, so an interpreter that only echoes its script does not print it. */
#define MARK "specular42"

enum { PROBE_MILLISECONDS = 10 * 1000, OUTPUT_SIZE_MAX = 4096, QUOTED_MAX = 80, VERSION_MAX = 40 };

static const ConfigKey KEYS[] = {
    {"detect", "script", .required = true},
    {"detect", "leave_out", .repeats = true},
    {0},
};

typedef struct {
    const char *folder;
    Variant command; /* it owns its list of arguments */
    char *script_name;
    char output[OUTPUT_SIZE_MAX]; /* these three are of the last run */
    Buffer errors;
    SandboxStatus status;
    bool has_run;
    bool has_failed; /* no sandbox could be started, and the error says why */
    Error *error;
} Prober;

/* What waits, as a server or a prompt does, would wait as long on every other probe. */
static bool is_stuck(const Prober *prober)
{
    return prober->has_run && prober->status.state == SANDBOX_RUNNING;
}

/* Without a script, the interpreter gets its arguments alone. */
static void run(Prober *prober, const char *script)
{
    AUTO_CLOSE int output = memfd_create("output", MFD_CLOEXEC);
    AUTO_BUFFER Buffer text = {0};
    buffer_printf(&text, "%s\n", script ? script : "");
    SandboxOptions options = {
        .folder = prober->folder,
        .binary = &prober->command,
        .environment = (const char *const[]){ASAN_VARIABLE, NULL},
        .script_name = script ? prober->script_name : NULL,
        .script = &text,
        .descriptors = &(Descriptor){STDOUT_FILENO, output},
        .descriptor_count = 1,
        .memory_limit = SANDBOX_MEMORY_MAX,
        .keeps_errors = true,
    };
    Sandbox *sandbox = prober->has_failed ? NULL : sandbox_start(&options, prober->error);
    prober->has_failed = !sandbox;
    buffer_clear(&prober->errors);
    if (sandbox) {
        prober->has_run = true;
        prober->status = sandbox_wait(sandbox, PROBE_MILLISECONDS);
        sandbox_read_errors(sandbox, &prober->errors);
        sandbox_stop(sandbox);
    }
    ssize_t size = pread(output, prober->output, OUTPUT_SIZE_MAX - 1, 0);
    prober->output[MAX(size, 0)] = '\0';
}

/* What the script prints after the mark, or NULL if it prints none. */
static const char *probe(Prober *prober, const char *script)
{
    run(prober, script);
    const char *mark = strstr(prober->output, MARK);
    return mark ? mark + strlen(MARK) : NULL;
}

static void describe_last_run(const Prober *prober, Buffer *text)
{
    if (prober->status.state == SANDBOX_EXITED || prober->status.state == SANDBOX_SIGNALLED)
        buffer_printf(text, "%s %d", prober->status.state == SANDBOX_EXITED ? "status" : "signal",
                      prober->status.code);
    else
        buffer_add_string(text, is_stuck(prober) ? "it did not end" : "it ran out of memory");
    const char *said = prober->errors.size > 0 ? prober->errors.data : prober->output;
    said += strspn(said, BLANKS);
    size_t size = 0;
    while (size < QUOTED_MAX && (unsigned char)said[size] >= ' ')
        size++;
    buffer_printf(text, "%s%.*s", size > 0 ? ", " : "", (int)size, said);
}

/* A language without a detect.ini gives an empty config. */
static bool read_file(Config *config, const char *language, Error *error)
{
    Layers layers;
    Error reported_by_the_build;
    layers_read_named(&layers, language, &reported_by_the_build);
    bool ok = layers_read_file(&layers, "detect.ini", KEYS, config, error) &&
              (!config->path || config_check(config, KEYS, error));
    layers_free(&layers);
    return ok;
}

/* An inherited probe detects the parent, unless that has the same name. */
static const char *own_script(const Config *config, const char *language)
{
    const ConfigEntry *script = config_find(config, "detect", "script");
    AUTO_FREE char *folder = string_format("/%s/detect.ini", language);
    return script && strstr(script->path, folder) ? script->value : NULL;
}

static void name_script(Prober *prober, const char *language)
{
    Layers layers;
    Error reported_by_the_build;
    layers_read_named(&layers, language, &reported_by_the_build);
    const char *extension = config_get(&layers.config, "language", "extension");
    free(prober->script_name);
    prober->script_name =
        string_format("probe.%s", extension && name_is_valid(extension) ? extension : language);
    layers_free(&layers);
}

static bool detect_language(Detection *detection, Prober *prober, Error *error)
{
    AUTO_STRINGS char **names = layers_list_languages();
    AUTO_BUFFER Buffer tried = {0};
    bool ok = true;
    for (size_t i = 0; ok && !detection->language && !is_stuck(prober) && i < arrlenu(names); i++) {
        Config config;
        ok = read_file(&config, names[i], error);
        const char *script = ok ? own_script(&config, names[i]) : NULL;
        name_script(prober, names[i]);
        if (script && probe(prober, script)) {
            detection->language = string_copy(names[i]);
        } else if (script) {
            buffer_printf(&tried, "\n  %s: ", names[i]);
            describe_last_run(prober, &tried);
        }
        config_free(&config);
        ok = ok && !prober->has_failed;
    }
    if (ok && !detection->language)
        ok = fail(error,
                  "it ran no probe in the sandbox. Give 'specular target add' its --language, or "
                  "after -- the arguments that it needs before a script. Each probe was a script "
                  "of one line:%s",
                  buffer_string(&tried));
    return ok;
}

/* Options come and go between versions, so each is tried. */
static void choose_arguments(Detection *detection, Prober *prober, const char *script)
{
    array_each (entry, detection->known.config.entries) {
        bool is_argument = config_entry_is(entry, "run", "argument") ||
                           config_entry_is(entry, "run", "optional_argument") ||
                           config_entry_is(entry, "recognize", "argument");
        if (!is_argument || strchr(entry->value, '{') ||
            strlist_contain(prober->command.arguments, entry->value))
            continue;
        size_t place = arrlenu(detection->arguments);
        arrins(prober->command.arguments, place, entry->value);
        bool is_taken = probe(prober, script) && prober->status.code == 0;
        arrdel(prober->command.arguments, place);
        if (is_taken) {
            arrins(prober->command.arguments, place, string_copy(entry->value));
            strlist_add(&detection->arguments, "%s", entry->value);
        }
    }
}

static bool recognize_as(Detection *detection, Prober *prober, const char *name)
{
    TargetConfig *known = &detection->known;
    Error shown_by_target_list;
    AUTO_FREE char *folder = paths_find(PLACE_TARGETS, name);
    bool is_read = folder && target_config_read(known, name, folder, &shown_by_target_list);
    const char *script = is_read && strcmp(known->language, detection->language) == 0
                             ? config_get(&known->config, "recognize", "script")
                             : NULL;
    const char *rest = script ? probe(prober, script) : NULL;
    if (!rest) {
        target_config_free(known);
        return false;
    }
    rest += strspn(rest, " \t");
    size_t size = strcspn(rest, BLANKS);
    if (size > 0)
        detection->version = string_copy_part(rest, MIN(size, VERSION_MAX));
    choose_arguments(detection, prober, script);
    return true;
}

static void recognize(Detection *detection, Prober *prober)
{
    AUTO_STRINGS char **names = NULL;
    paths_list(PLACE_TARGETS, &names);
    strlist_sort(names);
    array_each (name, names)
        if (is_stuck(prober) || (!name_version(*name) && recognize_as(detection, prober, *name)))
            break;
}

static void ask_version(Detection *detection, Prober *prober)
{
    static const char *const OPTIONS[] = {"--version", "-v", "-h"};
    for (size_t i = 0; !detection->version && !is_stuck(prober) && i < COUNT_OF(OPTIONS); i++) {
        strings_free(prober->command.arguments);
        prober->command.arguments = NULL;
        strlist_add(&prober->command.arguments, "%s", OPTIONS[i]);
        run(prober, NULL);
        /* A usage message has the executable's path, and that may have a number in it. */
        char *said = prober->output[0] ? prober->output : prober->errors.data;
        if (said && !memchr(said, '/', strcspn(said, "0123456789"))) {
            said[strcspn(said, "\n")] = '\0';
            detection->version = version_in(said);
        }
    }
}

bool detect_interpreter(Detection *detection, const char *folder, const Variant *command,
                        Error *error)
{
    Prober prober = {folder, *command, .error = error};
    prober.command.arguments = NULL;
    strlist_extend(&prober.command.arguments, command->arguments);
    bool ok = detection->language || detect_language(detection, &prober, error);
    if (ok) {
        name_script(&prober, detection->language);
        recognize(detection, &prober);
        ask_version(detection, &prober);
    }
    strings_free(prober.command.arguments);
    free(prober.script_name);
    buffer_free(&prober.errors);
    return ok && !prober.has_failed;
}

void detection_free(Detection *detection)
{
    free(detection->language);
    target_config_free(&detection->known);
    strings_free(detection->arguments);
    free(detection->version);
}

void detect_leave_out(char ***patterns, const char *language)
{
    AUTO_STRINGS char **names = NULL;
    paths_list(PLACE_LANGUAGES, &names);
    array_each (name, names) {
        Config config = {0};
        Error reported_by_detection;
        if (!language || strcmp(*name, language) == 0)
            read_file(&config, *name, &reported_by_detection);
        strlist_from_config(patterns, &config, "detect", "leave_out", BLANKS);
        config_free(&config);
    }
}
