#include "worker/target/instructions.h"

#include "common/containers.h"
#include "common/files.h"
#include "common/shell_word.h"
#include "common/strlist.h"
#include "common/text.h"
#include "worker/target/extension.h"
#include "worker/target/repository.h"
#include "worker/target/toolchain.h"

enum { RECIPE_SIZE_MAX = 8000 };

/* As deploy/wrappers/cc does, since many a Makefile takes no flags from outside. */
static const char WRAP_COMPILERS[] =
    "mkdir .cc\n"
    "for name in cc gcc clang c++ g++ clang++; do\n"
    "  real=$(command -v clang$(echo $name | tr -cd +))\n"
    "  printf '#!/bin/sh\\nexec %s \"$@\" %s\\n' \"$real\" \"$FLAGS $LINK -w\" >.cc/$name\n"
    "done\n"
    "chmod +x .cc/* && export PATH=\"$PWD/.cc:$PATH\" CC=clang CXX=clang++ JOBS=$(nproc)\n";

static const char RUN_RECIPE[] =
    "mkdir out && CC=" COMPILER " CXX=" COMPILER "++ CFLAGS=$FLAGS LDFLAGS=\"$FLAGS $LINK\" \\\n"
    "  VARIANT=%s OUT=$PWD/out JOBS=$(nproc) bash -e -c \"$(cat <<'END_OF_RECIPE'\n"
    "%s\nEND_OF_RECIPE\n)\"\n"
    "ln -s interpreter out/%.*s && export PATH=\"$PWD/out:$PATH\"\n";

static void add_lines(Buffer *manifest, const char *key, const Buffer *lines)
{
    for (Text rest = text_of_buffer(lines); rest.size > 0;) {
        Text line = text_split(&rest, '\n');
        buffer_printf(manifest, "%s = |%.*s\n", key, (int)line.size, line.bytes);
    }
}

static void add_url(Buffer *lines, const char *url)
{
    AUTO_FREE char *shown = origin_without_secrets(url);
    add_shell_word(lines, shown);
}

/* A path of this machine would mean nothing to the reader. */
static void get_source(Buffer *lines, const TargetConfig *target)
{
    const Source *source = &target->source;
    const char *url = config_get(&target->config, "source", "url");
    if (source->commit && source->repository && origin_is_remote(source->repository)) {
        buffer_add_string(lines, "git clone ");
        add_url(lines, source->repository);
        buffer_add_string(lines, " source && cd source\n");
    } else if (source->sha256 && url) {
        buffer_add_string(lines, "curl -Lo source.tar ");
        add_url(lines, url);
        buffer_add_string(
            lines,
            "\nmkdir source && tar -xf source.tar -C source --strip-components=1 && cd source\n");
        return;
    } else {
        buffer_printf(lines, "# Start in a clean copy of the source of %s %s.\n", target->name,
                      target->version);
    }
    if (source->commit)
        buffer_printf(lines, "git checkout %s && git submodule update --init --recursive\n",
                      source->commit);
}

static void run_build_command(Buffer *lines, const TargetConfig *target)
{
    AUTO_STRINGS char **ignored = NULL;
    strlist_from_config(&ignored, &target->config, "build", "sanitizer_ignore", "");
    array_each (line, ignored) {
        buffer_add_string(lines, "echo ");
        add_shell_word(lines, *line);
        buffer_add_string(lines, " >>ignored.txt\n");
    }
    if (ignored)
        buffer_add_string(lines, "FLAGS=\"$FLAGS -fsanitize-ignorelist=$PWD/ignored.txt\"\n");
    /* The command may change its folder. */
    buffer_printf(lines, "%s(\n%s\n)\n", WRAP_COMPILERS, target->build_command);
    if (extension_is_built_alone(target)) {
        buffer_add_string(lines, "export LD_PRELOAD=$(" COMPILER
                                 " -print-file-name=libclang_rt.asan-$(uname -m).so)\n");
        return;
    }
    const char *binary = target->built_binary;
    AUTO_FREE char *folder = string_format("/%.*s", (int)(basename(binary) - binary), binary);
    buffer_add_string(lines, "export PATH=\"$PWD\"");
    add_shell_word(lines, folder);
    buffer_add_string(lines, ":\"$PATH\"\n");
}

/* The first word of the target's command that sets no variable. */
static Text program_name(const TargetConfig *target)
{
    const char *command = config_get(&target->config, "target", "command");
    Text rest = text_of(command ? command : target_family(target)), word;
    do
        word = text_split(&rest, ' ');
    while (rest.size > 0 && text_contains(word, text_of("=")));
    return word;
}

static void run_recipe(Buffer *lines, const TargetConfig *target, const VariantSpec *variant)
{
    AUTO_FREE char *path = target_file(target, "recipe.sh");
    AUTO_FREE char *files = target_file(target, "files");
    AUTO_BUFFER Buffer recipe = {0};
    Error too_long_to_show;
    Text name = program_name(target);
    if (!file_exists(files) && file_read_source(path, RECIPE_SIZE_MAX, &recipe, &too_long_to_show))
        buffer_printf(lines, RUN_RECIPE, variant->name, buffer_string(&recipe), (int)name.size,
                      name.bytes);
}

/* Commands that were written for another target's recipe would build something else. */
static bool has_own_commands(const TargetConfig *target)
{
    const ConfigEntry *entry = config_find(&target->config, "report", "build");
    const char *recipe = target_folder_with(target, "recipe.sh");
    array_each (folder, target->folders) {
        AUTO_FREE char *path = string_format("%s/target.ini", *folder);
        if (entry && strcmp(entry->path, path) == 0)
            return true;
        if (*folder == recipe && !target->build_command)
            break;
    }
    return false;
}

void instructions_write(Buffer *manifest, const TargetConfig *target)
{
    AUTO_BUFFER Buffer source = {0};
    AUTO_BUFFER Buffer build = {0};
    bool has_stock = target->build_command || target->protocol == PROTOCOL_DRIVER;
    const VariantSpec *stock = has_stock ? &VARIANTS[VARIANT_STOCK] : &REPRL_VARIANT;
    if (target->prebuilt_binary)
        return;
    if (has_own_commands(target)) {
        array_each (entry, target->config.entries)
            if (config_entry_is(entry, "report", "build"))
                buffer_printf(&build, "%s\n", entry->value + (entry->value[0] == '|'));
    } else if (target->build_command) {
        run_build_command(&build, target);
    } else {
        run_recipe(&build, target, stock);
    }
    get_source(&source, target);
    buffer_printf(manifest, "\n[instructions]\nflags = %s\n",
                  target->build_command ? stock->wrapper_flags : stock->flags);
    add_lines(manifest, "source", &source);
    add_lines(manifest, "build", &build);
}
