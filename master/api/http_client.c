#include "master/api/http_client.h"

#include "common/address.h"
#include "common/memory.h"
#include "master/api/auth.h"

enum {
    CONNECT_SECONDS = 10,
    STALL_SECONDS = 60,
    BODY_SIZE_MAX = 1 << 30,
    STATUS_OK = 200,
    STATUS_UNAUTHORIZED = 401
};

static const char PLAIN[] = "text/plain";

char *url_part(const char *url, CURLUPart part, unsigned flags)
{
    CURLU *parts = curl_url();
    char *text = NULL;
    if (curl_url_set(parts, CURLUPART_URL, url, flags) == CURLUE_OK)
        curl_url_get(parts, part, &text, flags);
    curl_url_cleanup(parts);
    char *copy = text ? string_copy(text) : NULL;
    curl_free(text);
    return copy;
}

static bool read_address(const char *url, Address *address)
{
    AUTO_FREE char *host = url_part(url, CURLUPART_HOST, CURLU_GUESS_SCHEME);
    AUTO_FREE char *port = url_part(url, CURLUPART_PORT, CURLU_GUESS_SCHEME | CURLU_DEFAULT_PORT);
    AUTO_FREE char *place = host && port ? string_format("%s:%s", host, port) : NULL;
    Error malformed;
    return place && address_parse(address, place, &malformed);
}

static bool is_loopback(const char *url)
{
    Address address;
    return read_address(url, &address) && address_is_loopback(&address);
}

bool urls_name_one_server(const char *url, const char *other_url)
{
    Address one, other;
    return read_address(url, &one) && read_address(other_url, &other) && one.port == other.port &&
           strcasecmp(one.host, other.host) == 0;
}

/* The URL's own path is kept as a prefix, for a master behind a proxy. */
static void add_path(CURLU *parts, const char *path)
{
    char *prefix = NULL;
    curl_url_get(parts, CURLUPART_PATH, &prefix, 0);
    size_t length = prefix ? strlen(prefix) : 0;
    while (length > 0 && prefix[length - 1] == '/')
        length--;
    AUTO_FREE char *whole = string_format("%.*s%s", (int)length, prefix ? prefix : "", path);
    curl_url_set(parts, CURLUPART_PATH, whole, 0);
    curl_free(prefix);
}

static void add_query(CURLU *parts, json_t *query)
{
    const char *name;
    json_t *value;
    json_object_foreach(query, name, value)
    {
        AUTO_FREE char *pair = string_format("%s=%s", name, json_string_value(value));
        curl_url_set(parts, CURLUPART_QUERY, pair, CURLU_APPENDQUERY | CURLU_URLENCODE);
    }
}

static size_t collect(const char *bytes, size_t size, size_t count, void *context)
{
    Buffer *body = context;
    buffer_add(body, bytes, size * count);
    return body->size <= BODY_SIZE_MAX ? size * count : 0;
}

static bool transfer(CURL *curl, Response *response, Error *error)
{
    AUTO_BUFFER Buffer body = {0};
    long status = 0;
    const char *type = NULL;
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "specular");
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(curl, CURLINFO_CONTENT_TYPE, &type);
    *response = (Response){(unsigned)status};
    if (code == CURLE_OK && status == STATUS_OK && type &&
        strncmp(type, PLAIN, strlen(PLAIN)) == 0) {
        *response = (Response){STATUS_OK, .type = PLAIN, .bytes = body};
        body = (Buffer){0};
        return true;
    }
    if (code != CURLE_OK)
        return fail(error, "%s; check the address that the master printed",
                    curl_easy_strerror(code));
    response->body = json_loadb(buffer_string(&body), body.size, JSON_ALLOW_NUL, NULL);
    return response->body ||
           fail(error, "what answers there is not a master (HTTP status %ld, no JSON)", status);
}

static bool send_request(const char *url, const char *signature, const Request *request,
                         Response *response, Error *error)
{
    CURLU *parts = curl_url();
    if (curl_url_set(parts, CURLUPART_URL, url, CURLU_GUESS_SCHEME) != CURLUE_OK) {
        curl_url_cleanup(parts);
        return fail(error, "it is not a URL such as http://127.0.0.1:7732");
    }
    add_path(parts, request->path);
    add_query(parts, (json_t *)request->query);
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_CURLU, parts);
    if (is_loopback(url))
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    if (signature) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, signature);
    }
    AUTO_FREE char *body = request->body ? json_dumps(request->body, 0) : NULL;
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    if (body) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);
        curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    }
    bool ok = transfer(curl, response, error);
    curl_slist_free_all(headers);
    curl_easy_cleanup(curl);
    curl_url_cleanup(parts);
    return ok;
}

bool http_send(const char *url, const char *token, const Request *request, Response *response,
               Error *error)
{
    if (!send_request(url, NULL, request, response, error))
        return false;
    if (response->status != STATUS_UNAUTHORIZED || !token)
        return true;
    AUTO_FREE char *signature =
        request_signature(request, token, member_text(response->body, "challenge"));
    response_free(response);
    return send_request(url, signature, request, response, error) ||
           (request->body && fail(error, "%s; the change may not have been saved", error->message));
}
