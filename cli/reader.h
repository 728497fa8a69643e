/* How a command reads campaigns: it asks the API, in this process for --dir and over HTTP for
 * --url. Each result is a new reference, or NULL on failure. */
#pragma once

#include <jansson.h>

#include "cli/command.h"

extern const Flag URL_FLAG, TOKEN_FILE_FLAG;

#define READER_FLAGS &DIR_FLAG, &CAMPAIGN_FLAG, &URL_FLAG, &TOKEN_FILE_FLAG

/* The array of `status --json`, or of it only the entry that --campaign names. Never empty. */
json_t *read_campaigns(const Arguments *arguments, Error *error);
/* What lies under such an entry's path, such as "crashes". `query` is an object of strings or
 * NULL, and is taken over. */
json_t *read_part(const Arguments *arguments, const json_t *campaign, const char *part,
                  json_t *query, Error *error);
/* Posts to the master at `url`, which is that of --url, or else DIR's own. */
json_t *post_part(const Arguments *arguments, const char *url, const char *campaign,
                  const char *part, const json_t *body, Error *error);
/* For a command that takes one campaign, and was not told which of these. */
ExitStatus ask_which_campaign(const json_t *campaigns, Error *error);

/* A master may have sent anything, so what is missing reads as "" or 0. */
const char *member_text(const json_t *object, const char *key);
double member_number(const json_t *object, const char *key);
uint64_t member_count(const json_t *object, const char *key);

/* Prints {"KEY": list} to standard output. */
void print_json_list(const char *key, json_t *list);
