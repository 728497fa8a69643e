#include "proto/changed_lines.h"

#include "common/containers.h"
#include "common/files.h"
#include "common/text.h"

enum { FILE_SIZE_MAX = 64 * 1024 * 1024 };

static const char *const KINDS[] = {"", "use", "deletion", "edit"};

const char *change_kind_name(ChangeKind kind)
{
    return KINDS[kind];
}

static uint32_t take_number(Text *row)
{
    AUTO_FREE char *digits = text_copy(text_split(row, '\t'));
    return (uint32_t)strtoul(digits, NULL, 10);
}

ChangedLine *changed_lines_read(const char *build_folder)
{
    AUTO_FREE char *path = string_format("%s/changes.tsv", build_folder);
    AUTO_BUFFER Buffer table = {0};
    Error missing;
    ChangedLine *lines = NULL;
    if (!file_read(path, FILE_SIZE_MAX, &table, &missing))
        return NULL;
    for (Text rest = text_of_buffer(&table); rest.size > 0;) {
        Text row = text_split(&rest, '\n');
        ChangedLine line = {text_copy(text_split(&row, '\t'))};
        line.line = take_number(&row);
        line.days = take_number(&row);
        line.kind = text_index(text_split(&row, '\t'), KINDS, COUNT_OF(KINDS) - 1);
        line.anchor = take_number(&row);
        line.text = text_copy(row);
        arrput(lines, line);
    }
    return lines;
}

bool changed_lines_write(const ChangedLine *lines, const char *build_folder, Error *error)
{
    AUTO_FREE char *path = string_format("%s/changes.tsv", build_folder);
    AUTO_BUFFER Buffer table = {0};
    array_each (line, lines)
        buffer_printf(&table, "%s\t%u\t%u\t%s\t%u\t%s\n", line->file, line->line, line->days,
                      KINDS[line->kind], line->anchor, line->text);
    return file_write(path, table.data, table.size, 0644, error);
}

void changed_lines_free(ChangedLine *lines)
{
    array_each (line, lines) {
        free(line->file);
        free(line->text);
    }
    arrfree(lines);
}
