#include "master/api/markdown.h"

#include <ctype.h>

#include "common/controls.h"
#include "common/memory.h"

enum { FENCE_MIN = 3, BASE64_COLUMNS = 76 };

/* Without the first, a huge allocation is a report of its own, and without the second an assertion
 * has no stack. Leaks are only noise. */
static const char OPTIONS[] =
    "ASAN_OPTIONS=allocator_may_return_null=1:handle_abort=1:detect_leaks=0";

static void add_inline(Buffer *page, const char *text)
{
    for (Text rest = text_of(text); rest.size > 0;) {
        const char *at = rest.bytes;
        bool is_within_word =
            at > text && isalnum((unsigned char)at[-1]) && isalnum((unsigned char)at[1]);
        if (strchr("\\`*<>[]&#|~$@", *at) || (*at == '_' && !is_within_word))
            buffer_add_byte(page, '\\');
        move_harmless_character(&rest, page);
        if (*at == '\n')
            page->data[page->size - 1] = ' ';
    }
}

static Text member_bytes(const json_t *object, const char *key)
{
    return (Text){member_text(object, key), json_string_length(json_object_get(object, key))};
}

static void add_fence(Buffer *page, Text text)
{
    size_t length = FENCE_MIN;
    for (size_t i = 0, run = 0; i < text.size; i++) {
        run = text.bytes[i] == '`' ? run + 1 : 0;
        length = MAX(length, run + 1);
    }
    while (length-- > 0)
        buffer_add_byte(page, '`');
}

static bool is_shown_exactly(Text text)
{
    json_auto_t *utf8 = json_stringn(text.size > 0 ? text.bytes : "", text.size);
    return utf8 && !has_controls(text);
}

json_t *exact_script_copy(Text script)
{
    return is_shown_exactly(script) ? json_null() : json_base64(script.bytes, script.size);
}

static void add_block(Buffer *page, const char *language, Text text)
{
    bool hides_controls = false;
    buffer_add_byte(page, '\n');
    add_fence(page, text);
    for (; isalnum((unsigned char)*language); language++)
        buffer_add_byte(page, *language);
    buffer_add_byte(page, '\n');
    for (Text rest = text; rest.size > 0;) {
        if (rest.size > 1 && memcmp(rest.bytes, "\r\n", 2) == 0)
            rest = text_after(rest, 1);
        hides_controls |= is_control(first_character(rest).code);
        move_harmless_character(&rest, page);
    }
    if (page->data[page->size - 1] != '\n')
        buffer_add_byte(page, '\n');
    add_fence(page, text);
    buffer_add_string(page, hides_controls ? "\n\nControl characters are shown as `?`.\n" : "\n");
}

static void add_fact(Buffer *page, const char *label, const char *text)
{
    if (!*text)
        return;
    buffer_printf(page, "- **%s:** ", label);
    add_inline(page, text);
    buffer_add_byte(page, '\n');
}

static void add_link(Buffer *page, const char *link)
{
    if (strncasecmp(link, "http", strlen("http")) != 0) {
        add_fact(page, "Link", link);
        return;
    }
    buffer_add_string(page, "- **Link:** <");
    for (const unsigned char *at = (const unsigned char *)link; *at; at++)
        buffer_printf(page, isgraph(*at) && !strchr("<>`", *at) ? "%c" : "%%%02X", *at);
    buffer_add_string(page, ">\n");
}

void add_crash_state(Buffer *text, const json_t *crash)
{
    const char *original = member_text(crash, "duplicate_of");
    buffer_printf(text, "%s%s%s%s", member_text(crash, "state"), *original ? " of " : "", original,
                  json_is_true(json_object_get(crash, "came_back")) ? ", but came back" : "");
}

static void add_bisected(Buffer *page, const json_t *crash, const char *label, const char *words,
                         const char *key)
{
    AUTO_FREE char *note_key = string_format("%s_note", key);
    const char *commit = member_text(crash, key), *note = member_text(crash, note_key);
    AUTO_FREE char *named = string_format("%s %s (%s)", words, commit, note);
    add_fact(page, label, *commit ? named : note);
}

static void add_release_note(Buffer *page, const json_t *crash)
{
    const char *newer = member_text(crash, "newer_version");
    if (!*newer)
        return;
    AUTO_FREE char *note = string_format(
        "%s %s is not the newest release, so this may be fixed already. Try %s or later.",
        member_text(crash, "target"), member_text(crash, "version"), newer);
    buffer_add_string(page, "> ");
    add_inline(page, note);
    buffer_add_string(page, "\n\n");
}

static void add_refusal(Buffer *page, const json_t *crash)
{
    if (!*member_text(crash, "refused"))
        return;
    buffer_add_string(page, "> This is of a kind that the project refuses: ");
    add_inline(page, member_text(crash, "refused"));
    buffer_add_string(page, ".\n\n");
}

static void add_facts(Buffer *page, const json_t *crash)
{
    const json_t *needs = json_object_get(crash, "needs");
    AUTO_BUFFER Buffer text = {0};
    buffer_printf(&text, "%s %s", member_text(crash, "target"), member_text(crash, "version"));
    add_fact(page, "Version", text.data);
    add_fact(page, "Commit", member_text(crash, "commit"));
    add_bisected(page, crash, "Introduced", "since commit", "introduced");
    add_bisected(page, crash, "Fixed", "by commit", "fixed_by");
    add_fact(page, json_array_size(needs) > 0 ? "Usual build" : "Build",
             member_text(crash, "recipe"));
    for (size_t i = 0; i < json_array_size(needs); i++) {
        const char *need = json_string_value(json_array_get(needs, i));
        add_fact(page, "Also needs", need ? need : "");
    }
    buffer_clear(&text);
    buffer_printf(&text, "%s (%s)", member_text(crash, "class"), member_text(crash, "kind"));
    add_fact(page, "Class", text.data);
    buffer_clear(&text);
    buffer_printf(&text, "in %.0f of %.0f runs", member_number(crash, "reproduced"),
                  member_number(crash, "attempts"));
    add_fact(page, "Reproduced", text.data);
    buffer_clear(&text);
    if (strcmp(member_text(crash, "state"), "new") != 0)
        add_crash_state(&text, crash);
    add_fact(page, "State", buffer_string(&text));
    add_fact(page, "Retest", member_text(crash, "retest"));
    add_link(page, member_text(crash, "link"));
}

static void add_exact_copy(Buffer *page, Text base64)
{
    AUTO_BUFFER Buffer lines = {0};
    for (size_t i = 0; i < base64.size; i += BASE64_COLUMNS)
        buffer_printf(&lines, "%.*s\n", BASE64_COLUMNS, base64.bytes + i);
    buffer_add_string(page, "\nThe text above is not exact, since some of the script's bytes "
                            "cannot be shown. `base64 -d` makes the script from this:\n");
    add_block(page, "text", text_of_buffer(&lines));
}

static void add_script(Buffer *page, const json_t *crash, const char *extension)
{
    Text script = member_bytes(crash, "script");
    Text base64 = member_bytes(crash, "script_base64");
    add_block(page, extension, script);
    if (base64.size > 0)
        add_exact_copy(page, base64);
    else if (script.size > 0 && script.bytes[script.size - 1] != '\n')
        buffer_add_string(page, "\nThe script has no newline at its end.\n");
}

/* One script that replays is all that a maintainer needs. */
static void add_other_scripts(Buffer *page, const json_t *crash, const char *extension)
{
    const json_t *reproducers = json_object_get(crash, "reproducers");
    if (member_count(crash, "reproduced") > 0 || json_array_size(reproducers) < 2)
        return;
    buffer_add_string(page, "\n## Other scripts\n\nThese crashed alike, and may be other bugs.\n");
    for (size_t i = 1; i < json_array_size(reproducers); i++)
        add_script(page, json_array_get(reproducers, i), extension);
}

/* What stands between backticks becomes code. No backtick is left inside, so none can end it. */
static void add_quoting(Buffer *page, const char *text)
{
    bool is_code = false;
    for (Text rest = text_of(text); rest.size > 0; is_code = !is_code) {
        AUTO_FREE char *part = text_copy(text_split(&rest, '`'));
        if (is_code && *part && !strchr(part, '\n') && !has_controls(text_of(part)))
            buffer_printf(page, "`%s`", part);
        else
            add_inline(page, part);
    }
}

static void add_cause(Buffer *page, const json_t *crash, const char *extension)
{
    enum { SCRIPTS_SHOWN_MAX = 3 };
    const json_t *symptoms = json_object_get(crash, "symptoms");
    if (*member_text(crash, "cause")) {
        buffer_add_string(page, "\n## Cause\n\n");
        add_quoting(page, member_text(crash, "cause"));
        buffer_add_byte(page, '\n');
    }
    if (json_array_size(symptoms) > 1) {
        buffer_add_string(page, "\n## Other ways in which it shows\n\nThe script above is ");
        add_inline(page, member_text(json_array_get(symptoms, 0), "id"));
        buffer_add_string(page, ".\n");
    }
    for (size_t i = 1; i < json_array_size(symptoms); i++) {
        const json_t *symptom = json_array_get(symptoms, i);
        AUTO_FREE char *line =
            string_format("%s: %s", member_text(symptom, "id"), member_text(symptom, "title"));
        buffer_add_string(page, i <= SCRIPTS_SHOWN_MAX + 1 ? "\n- " : "- ");
        add_inline(page, line);
        buffer_add_byte(page, '\n');
        if (i <= SCRIPTS_SHOWN_MAX)
            add_script(page, symptom, extension);
    }
}

/* A bug that takes more than a plain run to show has steps. */
static void add_how_to_run(Buffer *page, const json_t *crash, const char *extension)
{
    const json_t *steps = json_object_get(crash, "steps");
    Text build = member_bytes(crash, "build_commands");
    if (build.size > 0) {
        buffer_add_string(page, "\nBuild the interpreter, in bash:\n");
        add_block(page, "sh", build);
    }
    buffer_add_string(page, "\nSave the script as crash.");
    add_inline(page, extension);
    if (!json_is_object(steps)) {
        AUTO_FREE char *command =
            string_format("%s %s crash.%s", OPTIONS, member_text(crash, "command"), extension);
        buffer_add_string(page, ", and run:\n");
        add_block(page, "sh", text_of(command));
        return;
    }
    const char *dot = strrchr(member_text(steps, "file_name"), '.');
    buffer_add_string(page, ". ");
    add_inline(page, member_text(steps, "note"));
    buffer_add_byte(page, '\n');
    if (dot && !text_contains(build, member_bytes(steps, "file")))
        add_block(page, dot + 1, member_bytes(steps, "file"));
    add_block(page, "sh", member_bytes(steps, "command"));
}

char *crash_markdown(const json_t *crash)
{
    const char *extension = member_text(crash, "extension");
    Buffer page = {0};
    buffer_add_string(&page, "# ");
    add_inline(&page, member_text(crash, "title"));
    buffer_add_string(&page, "\n\n");
    add_refusal(&page, crash);
    add_release_note(&page, crash);
    add_facts(&page, crash);
    buffer_add_string(&page, "\n## Script\n");
    add_script(&page, crash, extension);
    buffer_add_string(&page, "\n## To reproduce\n");
    add_how_to_run(&page, crash, extension);
    buffer_add_string(&page, "\n**Expected:** ");
    add_inline(&page, member_text(crash, "expected"));
    buffer_add_byte(&page, '\n');
    buffer_add_string(&page, "\n## Report\n");
    add_block(&page, "text", member_bytes(crash, "report"));
    add_cause(&page, crash, extension);
    add_other_scripts(&page, crash, extension);
    buffer_add_string(&page, "\nCrash ");
    add_inline(&page, member_text(crash, "id"));
    buffer_add_string(&page, ", written up by Specular.\n");
    return buffer_take(&page);
}
