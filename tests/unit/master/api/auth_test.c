#include <criterion/criterion.h>

#include "common/memory.h"
#include "common/token.h"
#include "master/api/auth.h"
#include "master/workdir.h"
#include "tests/unit/master/fixture.h"

TestSuite(access, .init = fixture_open, .fini = fixture_close);

Test(access, takes_a_code_once_and_only_where_it_was_made)
{
    Error error;
    Auth *access = auth_open(folder, &error), *other = auth_open(folder, &error);
    char *code = auth_new_code(access, 3600), *expired = auth_new_code(access, 0);
    cr_assert_not(auth_redeem(other, code));
    cr_assert(auth_redeem(access, code));
    cr_assert_not(auth_redeem(access, code));
    cr_assert_not(auth_redeem(access, expired));
    cr_assert_not(auth_redeem(access, ""));
    free(expired);
    free(code);
    auth_close(other);
    auth_close(access);
}

Test(access, takes_a_signature_only_for_its_request_and_its_server)
{
    Error error;
    Auth *access = auth_open(folder, &error), *other = auth_open(folder, &error);
    char *path = workdir_http_token_path(folder), *token = token_read(path, &error);
    char *challenge = auth_challenge(access);
    Request request = {.method = "POST", .path = "/a", .body = json_true()};
    char *signature = request_signature(&request, token, challenge);
    request.bearer = signature;
    cr_assert(auth_admits(access, &request));
    cr_assert_not(auth_admits(other, &request));
    Request changed[] = {request, request, request};
    changed[0].method = "GET";
    changed[1].path = "/b";
    changed[2].body = json_false();
    for (size_t i = 0; i < COUNT_OF(changed); i++)
        cr_assert_not(auth_admits(access, &changed[i]), "case %zu", i);
    free(signature);
    free(challenge);
    free(token);
    free(path);
    auth_close(other);
    auth_close(access);
}
