#include "proto/transport/join.h"

#include "common/config.h"
#include "common/containers.h"
#include "common/files.h"
#include "common/text.h"
#include "proto/transport/certificate.h"
#include "proto/transport/framing.h"

static const ConfigKey KEYS[] = {
    {"master", "address", .required = true},
    {"master", "token", .required = true},
    {"master", "certificate", .repeats = true},
    {0},
};

static char *read_certificate(const Config *config)
{
    AUTO_BUFFER Buffer lines = {0};
    array_each (entry, config->entries)
        if (config_entry_is(entry, "master", "certificate"))
            buffer_printf(&lines, "%s\n", entry->value);
    return lines.size > 0 ? string_format(CERTIFICATE_BEGIN "\n%s" CERTIFICATE_END "\n", lines.data)
                          : string_copy("");
}

bool join_read(Join *join, const char *path, Error *error)
{
    Config config;
    *join = (Join){0};
    if (!config_read(&config, path, KEYS, error))
        return false;
    join->address = string_copy(config_get(&config, "master", "address"));
    join->token = string_copy(config_get(&config, "master", "token"));
    join->certificate = read_certificate(&config);
    config_free(&config);
    return true;
}

static bool is_written(const Join *join, const char *path)
{
    Join written;
    Error missing;
    bool same = join_read(&written, path, &missing) && join_equals(join, &written);
    join_free(&written);
    return same;
}

bool join_write(const Join *join, const char *path, Error *error)
{
    AUTO_BUFFER Buffer text = {0};
    buffer_printf(&text,
                  "# For 'specular worker --join FILE'. The token is a secret.\n"
                  "[master]\naddress = %s\ntoken = %s\n",
                  join->address, join->token);
    for (Text rest = text_of(join->certificate); rest.size > 0;) {
        Text line = text_split(&rest, '\n');
        if (line.size > 0 && line.bytes[0] != '-')
            buffer_printf(&text, "certificate = %.*s\n", (int)line.size, line.bytes);
    }
    return is_written(join, path) || file_save(path, text.data, text.size, 0600, error);
}

bool join_equals(const Join *one, const Join *other)
{
    return strcmp(one->address, other->address) == 0 && strcmp(one->token, other->token) == 0 &&
           strcmp(one->certificate, other->certificate) == 0;
}

bool join_is_local(const Join *join)
{
    return endpoint_is_local(join->address);
}

void join_free(Join *join)
{
    free(join->address);
    free(join->token);
    free(join->certificate);
    *join = (Join){0};
}
