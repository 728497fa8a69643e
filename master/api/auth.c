#include "master/api/auth.h"

#include <arpa/inet.h>
#include <math.h>
#include <mbedtls/md.h>
#include <microhttpd.h>
#include <netdb.h>
#include <pthread.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/containers.h"
#include "common/files.h"
#include "common/rng.h"
#include "common/token.h"
#include "master/api/handlers.h"
#include "master/campaign/workdir.h"

enum { CHALLENGE_SECONDS = 60, DIGEST_SIZE = 32, GRANTS_MAX = 1000 };

/* A code or a session. */
typedef struct {
    char *secret;
    double expiry; /* by clock_seconds() */
} Grant;

struct Auth {
    char *token_path;
    char *server_key; /* makes the challenges */
    pthread_mutex_t lock;
    char *token;
    Grant *codes, *sessions; /* growable arrays, the oldest first */
};

static void grants_free(Grant **grants)
{
    array_each (grant, *grants)
        free(grant->secret);
    arrfree(*grants);
}

static void grants_remove(Grant *grants, ptrdiff_t index)
{
    free(grants[index].secret);
    arrdel(grants, index);
}

/* The index of one that is still good, or -1. */
static ptrdiff_t grants_find(const Grant *grants, const char *secret)
{
    array_each (grant, grants)
        if (token_matches(grant->secret, secret, strlen(secret)) && clock_seconds() < grant->expiry)
            return grant - grants;
    return -1;
}

/* Takes the lock, and notices a new token. */
static void lock_auth(Auth *auth)
{
    pthread_mutex_lock(&auth->lock);
    Error unreadable;
    AUTO_FREE char *token = token_read(auth->token_path, &unreadable);
    if (token && *token && strcmp(token, auth->token) != 0) {
        free(auth->token);
        auth->token = string_copy(token);
        grants_free(&auth->codes);
        grants_free(&auth->sessions);
    }
}

static char *obtain_token(const char *path, Error *error)
{
    char *token = file_exists(path) ? token_read(path, error) : string_copy("");
    if (!token || *token)
        return token;
    free(token);
    AUTO_FREE char *made = token_new();
    return file_write(path, made, strlen(made), 0600, error) ? string_copy(made) : NULL;
}

Auth *auth_open(const char *folder, Error *error)
{
    Auth *auth = allocate(sizeof *auth);
    *auth = (Auth){workdir_http_token_path(folder), token_new(), PTHREAD_MUTEX_INITIALIZER};
    auth->token = obtain_token(auth->token_path, error);
    if (auth->token)
        return auth;
    auth_close(auth);
    return NULL;
}

void auth_close(Auth *auth)
{
    if (!auth)
        return;
    grants_free(&auth->codes);
    grants_free(&auth->sessions);
    free(auth->token);
    free(auth->server_key);
    free(auth->token_path);
    free(auth);
}

static char *hmac(const char *key, const void *bytes, size_t size)
{
    unsigned char digest[DIGEST_SIZE];
    /* It fails only for want of memory, and nothing must be accepted then. */
    if (mbedtls_md_hmac(mbedtls_md_info_from_type(MBEDTLS_MD_SHA256), (const uint8_t *)key,
                        strlen(key), bytes, size, digest) != 0)
        random_bytes(digest, sizeof digest);
    Buffer digits = {0};
    for (size_t i = 0; i < sizeof digest; i++)
        buffer_printf(&digits, "%02x", digest[i]);
    return buffer_take(&digits);
}

static char *earlier_challenge(const Auth *auth, uint64_t periods_ago)
{
    uint64_t period = (uint64_t)clock_seconds() / CHALLENGE_SECONDS - periods_ago;
    return hmac(auth->server_key, &period, sizeof period);
}

char *auth_challenge(const Auth *auth)
{
    return earlier_challenge(auth, 0);
}

char *request_signature(const Request *request, const char *token, const char *challenge)
{
    json_auto_t *parts = json_pack("[oooO?]", json_text(challenge), json_text(request->method),
                                   json_text(request->path), request->body);
    AUTO_BUFFER Buffer text = {0};
    json_print_line(parts, &text);
    return hmac(token, text.data, text.size);
}

static bool is_signed(const Auth *auth, const Request *request, uint64_t periods_ago)
{
    AUTO_FREE char *challenge = earlier_challenge(auth, periods_ago);
    AUTO_FREE char *expected = request_signature(request, auth->token, challenge);
    return token_matches(expected, request->bearer, strlen(request->bearer));
}

bool auth_admits(Auth *auth, const Request *request)
{
    if (!request->bearer)
        return false;
    lock_auth(auth);
    bool admits = token_matches(auth->token, request->bearer, strlen(request->bearer)) ||
                  grants_find(auth->sessions, request->bearer) >= 0 ||
                  is_signed(auth, request, 0) || is_signed(auth, request, 1);
    pthread_mutex_unlock(&auth->lock);
    return admits;
}

static char *issue(Auth *auth, Grant **grants, double expiry)
{
    char *secret = token_new();
    lock_auth(auth);
    if (arrlen(*grants) == GRANTS_MAX)
        grants_remove(*grants, 0);
    arrput(*grants, ((Grant){string_copy(secret), expiry}));
    pthread_mutex_unlock(&auth->lock);
    return secret;
}

static bool revoke_grant(Auth *auth, Grant **grants, const char *secret)
{
    lock_auth(auth);
    ptrdiff_t index = *grants ? grants_find(*grants, secret) : -1;
    if (index >= 0)
        grants_remove(*grants, index);
    pthread_mutex_unlock(&auth->lock);
    return index >= 0;
}

char *auth_new_code(Auth *auth, uint64_t seconds)
{
    return issue(auth, &auth->codes, clock_seconds() + (double)seconds);
}

bool auth_redeem(Auth *auth, const char *code)
{
    return revoke_grant(auth, &auth->codes, code);
}

static bool is_numeric(const char *host)
{
    struct in_addr number;
    return host[0] == '[' || inet_pton(AF_INET, host, &number) == 1;
}

static bool is_full_name(const char *host, const char *short_name)
{
    struct addrinfo *found;
    if (getaddrinfo(short_name, NULL, &(struct addrinfo){.ai_flags = AI_CANONNAME}, &found) != 0)
        return false;
    bool same = found->ai_canonname && strcasecmp(host, found->ai_canonname) == 0;
    freeaddrinfo(found);
    return same;
}

/* With its own domain or with none: anybody can put the name before a domain of theirs. */
static bool names_this_machine(const char *host)
{
    char name[HOST_SIZE] = "";
    gethostname(name, sizeof name - 1);
    size_t length = strcspn(name, ".");
    if (strcspn(host, ".") != length || strncasecmp(host, name, length) != 0)
        return false;
    return !host[length] || strcasecmp(host, name) == 0 || is_full_name(host, name);
}

bool host_is_ours(const char *header, const Address *served)
{
    const char *colon = strrchr(header, ':');
    AUTO_FREE char *place = string_format("%s%s", header, colon && !strchr(colon, ']') ? "" : ":0");
    Address named;
    Error malformed;
    bool parsed = address_parse(&named, place, &malformed);
    if (!parsed || address_is_loopback(&named))
        return parsed;
    return !address_is_loopback(served) &&
           (is_numeric(named.host) || strcasecmp(named.host, served->host) == 0 ||
            names_this_machine(named.host));
}

bool is_cross_site(const char *fetch_site, const char *origin, const char *host)
{
    /* Unlike the origin, this verdict of the browser's holds behind a proxy that changes Host. */
    if (fetch_site)
        return strcmp(fetch_site, "same-origin") != 0;
    if (!origin)
        return false;
    const char *authority = strstr(origin, "://");
    return !authority || !host || strcasecmp(authority + strlen("://"), host) != 0;
}

static Response respond_with_secret(const char *key, char *secret)
{
    json_t *document = json_pack("{ss}", key, secret);
    free(secret);
    return success(document);
}

Response post_code(ApiCall *call)
{
    const Request *request = call->request;
    const json_t *seconds = json_object_get(request->body, "seconds");
    if (!json_is_integer(seconds) || json_integer_value(seconds) < 0 ||
        json_integer_value(seconds) > CODE_SECONDS_MAX)
        return response_error(MHD_HTTP_BAD_REQUEST,
                              "send {\"seconds\": ...}, the code's life of at most a week");
    return respond_with_secret("code", auth_new_code(request->auth, json_integer_value(seconds)));
}

Response post_session(ApiCall *call)
{
    const Request *request = call->request;
    const char *code = json_string_value(json_object_get(request->body, "code"));
    if (!code && !(request->bearer && json_is_object(request->body)))
        return response_error(MHD_HTTP_BAD_REQUEST, "send {\"code\": ...} from a sign-in link");
    if (!code && !request->has_token)
        return response_error(MHD_HTTP_UNAUTHORIZED, "that is not this server's token");
    if (code && !auth_redeem(request->auth, code))
        return response_error(MHD_HTTP_UNAUTHORIZED,
                              "the link has expired, was used already or is another server's; "
                              "'specular dashboard' prints a new one");
    return respond_with_secret("token", issue(request->auth, &request->auth->sessions, INFINITY));
}

Response delete_session(ApiCall *call)
{
    Auth *auth = call->request->auth;
    revoke_grant(auth, &auth->sessions, call->request->bearer);
    return success(json_object());
}
