/* Signing a browser in and out. */
#include <microhttpd.h>

#include "master/api/auth.h"
#include "master/api/handlers.h"

static Response hand_out(const char *key, char *secret)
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
        return response_refusal(MHD_HTTP_BAD_REQUEST,
                                "send {\"seconds\": ...}, the code's life of at most a week");
    return hand_out("code", auth_new_code(request->access, json_integer_value(seconds)));
}

Response post_session(ApiCall *call)
{
    const Request *request = call->request;
    const char *code = json_string_value(json_object_get(request->body, "code"));
    if (!code && !(request->bearer && json_is_object(request->body)))
        return response_refusal(MHD_HTTP_BAD_REQUEST, "send {\"code\": ...} from a sign-in link");
    if (!code && !request->has_token)
        return response_refusal(MHD_HTTP_UNAUTHORIZED, "that is not this server's token");
    if (code && !auth_redeem(request->access, code))
        return response_refusal(MHD_HTTP_UNAUTHORIZED,
                                "the link has expired, was used already or is another server's; "
                                "'specular dashboard' prints a new one");
    return hand_out("token", auth_new_session(request->access));
}

Response delete_session(ApiCall *call)
{
    auth_end_session(call->request->access, call->request->bearer);
    return success(json_object());
}
