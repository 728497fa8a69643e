#include <criterion/criterion.h>

#include "common/memory.h"
#include "common/token.h"
#include "master/api/auth.h"
#include "master/campaign/workdir.h"
#include "tests/unit/master/fixture.h"

TestSuite(auth, .init = fixture_open, .fini = fixture_close);

Test(auth, takes_a_code_once_and_only_where_it_was_made)
{
    Error error;
    Auth *auth = auth_open(folder, &error), *other = auth_open(folder, &error);
    char *code = auth_new_code(auth, 3600), *expired = auth_new_code(auth, 0);
    cr_assert_not(auth_redeem(other, code));
    cr_assert(auth_redeem(auth, code));
    cr_assert_not(auth_redeem(auth, code));
    cr_assert_not(auth_redeem(auth, expired));
    cr_assert_not(auth_redeem(auth, ""));
    free(expired);
    free(code);
    auth_close(other);
    auth_close(auth);
}

Test(auth, takes_a_signature_only_for_its_request_and_its_server)
{
    Error error;
    Auth *auth = auth_open(folder, &error), *other = auth_open(folder, &error);
    char *path = workdir_http_token_path(folder), *token = token_read(path, &error);
    char *challenge = auth_challenge(auth);
    Request request = {.method = "POST", .path = "/a", .body = json_true()};
    char *signature = request_signature(&request, token, challenge);
    request.bearer = signature;
    cr_assert(auth_admits(auth, &request));
    cr_assert_not(auth_admits(other, &request));
    Request changed[] = {request, request, request};
    changed[0].method = "GET";
    changed[1].path = "/b";
    changed[2].body = json_false();
    for (size_t i = 0; i < COUNT_OF(changed); i++)
        cr_assert_not(auth_admits(auth, &changed[i]), "case %zu", i);
    free(signature);
    free(challenge);
    free(token);
    free(path);
    auth_close(other);
    auth_close(auth);
}
