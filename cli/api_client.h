/* How a command reads campaigns: it asks the API, in this process for --dir and over HTTP for
 * --url. Each result is a new reference, or NULL on failure. */
#pragma once

#include "cli/command.h"
#include "master/api/json.h"

extern const Flag URL_FLAG, TOKEN_FILE_FLAG;

#define READER_FLAGS &DIR_FLAG, &CAMPAIGN_FLAG, &URL_FLAG, &TOKEN_FILE_FLAG

/* The array of `status --json`, or of it only the entry that --campaign names. Never empty. */
json_t *read_campaigns(const Arguments *arguments, Error *error);
/* For a command that needs exactly one of those entries. */
ExitStatus read_one_campaign(const Arguments *arguments, json_t **campaign, Error *error);
/* What lies under such an entry's path, such as "crashes"; of a list, all pages as one. `query` is
 * an object of strings or NULL, and is taken over. */
json_t *read_part(const Arguments *arguments, const json_t *campaign, const char *part,
                  json_t *query, Error *error);
/* The same for a part that is plain text. Free the text even after a failure. */
bool read_text_part(const Arguments *arguments, const json_t *campaign, const char *part,
                    Buffer *text, Error *error);
/* Makes a change, such as "crashes/ID/state", and returns the answer. With --dir, it goes through
 * that folder's master if one runs. */
json_t *post_part(const Arguments *arguments, const char *campaign, const char *part,
                  const json_t *body, Error *error);

/* Has the server at `url` make the code of a sign-in link, for the caller to free. */
char *read_sign_in_code(const Arguments *arguments, const char *url, int seconds, Error *error);

/* Prints {"KEY": list} to standard output. */
void print_json_list(const char *key, json_t *list, bool on_one_line);
