#include "proto/join.h"

#include "common/config.h"
#include "common/files.h"
#include "common/memory.h"

static const ConfigKey KEYS[] = {
    {"master", "address", .required = true},
    {"master", "token", .required = true},
    {0},
};

bool join_read(Join *join, const char *path, Error *error)
{
    Config config;
    *join = (Join){0};
    if (!config_read(&config, path, KEYS, error))
        return false;
    join->address = string_copy(config_get(&config, "master", "address"));
    join->token = string_copy(config_get(&config, "master", "token"));
    config_free(&config);
    return true;
}

bool join_write(const Join *join, const char *path, Error *error)
{
    char *text = string_format("# For 'specular worker --join FILE'. The token is a secret.\n"
                               "[master]\naddress = %s\ntoken = %s\n",
                               join->address, join->token);
    bool ok = file_write(path, text, strlen(text), 0600, error);
    free(text);
    return ok;
}

void join_free(Join *join)
{
    free(join->address);
    free(join->token);
    *join = (Join){0};
}
