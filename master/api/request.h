/* What a route's handler gets. A bad parameter reads as its default, and the router then replaces
 * the response with an error; so it does if a parameter is left that the route never read. */
#pragma once

#include "master/api/routes.h"
#include "master/api/snapshot.h"
#include "master/store/paging.h"

enum { PAGE_ROWS = 100, PAGE_ROWS_MAX = 500 };

typedef struct {
    const Request *request;
    const ListQuery *list_query;   /* the route's, or NULL */
    const char *campaign;          /* if the path names one */
    const StoreSnapshot *snapshot; /* of that campaign, for a route that reads */
    const char *subject; /* what the path names within the campaign, such as a crash's id */
    const char **read;   /* a growable array: the names of the parameters asked for so far */
    char **strings;      /* a growable array of what is freed with the call */
    bool failed;
    Error error;
} ApiCall;

typedef Response Handler(ApiCall *call);

/* NULL if it is missing or empty. */
const char *parameter_text(ApiCall *call, const char *name);
uint64_t parameter_number(ApiCall *call, const char *name, uint64_t fallback, uint64_t least,
                          uint64_t most);
bool parameter_switch(ApiCall *call, const char *name, bool fallback);
/* The place of the value among `choices`, which end with NULL; 0 if it is missing. */
size_t parameter_choice(ApiCall *call, const char *name, const char *const *choices);
bool parameters_check(const ApiCall *call, Error *error);

typedef struct {
    uint64_t offset, limit;
} Paging;

Paging parameter_paging(ApiCall *call);
bool parameter_descending(ApiCall *call, bool fallback);
/* {NAME: rows, "total", "next_offset"}. It takes over the rows. */
json_t *page_document(const char *name, json_t *rows, Paging paging, uint64_t total);

/* It takes over the document. */
Response success(json_t *document);
/* Calls the handler with a snapshot of the call's campaign, which is open for just that long. */
Response handle_with_snapshot(ApiCall *call, Handler *handler);
