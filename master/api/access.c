#include "master/api/access.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <mbedtls/md.h>
#include <netdb.h>
#include <time.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/rng.h"
#include "common/token.h"
#include "master/home.h"
#include "proto/records.h"

/* A code is the time of its making, that of its expiry and a seal over both, in hexadecimal. */
enum { TIME_DIGITS = 14, SEALED_DIGITS = 2 * TIME_DIGITS, SEAL_SIZE = 12, SECOND = 1000 * 1000 };

struct Access {
    char *token;
    uint64_t opened_at;
    char **redeemed; /* since then */
};

static uint64_t wall_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec / 1000;
}

Access *access_open(const char *folder, Error *error)
{
    Access *access = allocate(sizeof *access);
    access->opened_at = wall_microseconds();
    char *path = home_http_token_path(folder);
    Buffer text = {0};
    bool ok = !file_exists(path) || file_read(path, NAME_SIZE_MAX, &text, error);
    buffer_truncate(&text, strcspn(buffer_string(&text), " \r\n"));
    access->token = text.size > 0 ? string_copy(text.data) : token_new();
    if (ok && text.size == 0)
        ok = file_write(path, access->token, strlen(access->token), 0600, error);
    buffer_free(&text);
    free(path);
    if (ok)
        return access;
    access_close(access);
    return NULL;
}

void access_close(Access *access)
{
    if (!access)
        return;
    strings_free(access->redeemed);
    free(access->token);
    free(access);
}

const char *access_token(const Access *access)
{
    return access->token;
}

static char *seal(const char *token, const char *digits)
{
    unsigned char digest[MBEDTLS_MD_MAX_SIZE];
    /* It fails only for want of memory, and no code must be accepted then. */
    if (mbedtls_md_hmac(mbedtls_md_info_from_type(MBEDTLS_MD_SHA256), (const uint8_t *)token,
                        strlen(token), (const uint8_t *)digits, SEALED_DIGITS, digest) != 0)
        random_bytes(digest, sizeof digest);
    Buffer code = {0};
    buffer_add(&code, digits, SEALED_DIGITS);
    for (size_t i = 0; i < SEAL_SIZE; i++)
        buffer_printf(&code, "%02x", digest[i]);
    return buffer_take(&code);
}

char *sign_in_code(const char *token, uint64_t seconds)
{
    uint64_t now = wall_microseconds();
    char *digits = string_format("%0*" PRIx64 "%0*" PRIx64, TIME_DIGITS, now, TIME_DIGITS,
                                 now + seconds * SECOND);
    char *code = seal(token, digits);
    free(digits);
    return code;
}

static uint64_t read_time(const char *digits)
{
    char copy[TIME_DIGITS + 1] = "";
    return strtoull(memcpy(copy, digits, TIME_DIGITS), NULL, 16);
}

bool access_redeem(Access *access, const char *code)
{
    if (strlen(code) < SEALED_DIGITS)
        return false;
    char *expected = seal(access->token, code);
    bool good = token_matches(expected, code, strlen(code)) &&
                read_time(code) >= access->opened_at &&
                read_time(code + TIME_DIGITS) > wall_microseconds();
    array_each (used, access->redeemed)
        good = good && strcmp(*used, code) != 0;
    if (good)
        arrput(access->redeemed, string_copy(code));
    free(expected);
    return good;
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
    char *place = string_format("%s%s", header, colon && !strchr(colon, ']') ? "" : ":0");
    Address named;
    Error malformed;
    bool parsed = address_parse(&named, place, &malformed);
    free(place);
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
