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
    Access *access = access_open(folder, &error), *other = access_open(folder, &error);
    char *code = access_new_code(access, 3600), *expired = access_new_code(access, 0);
    cr_assert_not(access_redeem(other, code));
    cr_assert(access_redeem(access, code));
    cr_assert_not(access_redeem(access, code));
    cr_assert_not(access_redeem(access, expired));
    cr_assert_not(access_redeem(access, ""));
    free(expired);
    free(code);
    access_close(other);
    access_close(access);
}

Test(access, takes_a_signature_only_for_its_request_and_its_server)
{
    Error error;
    Access *access = access_open(folder, &error), *other = access_open(folder, &error);
    char *path = home_http_token_path(folder), *token = token_read(path, &error);
    char *challenge = access_challenge(access);
    Request request = {.method = "POST", .path = "/a", .body = json_true()};
    char *signature = request_signature(&request, token, challenge);
    request.bearer = signature;
    cr_assert(access_admits(access, &request));
    cr_assert_not(access_admits(other, &request));
    Request changed[] = {request, request, request};
    changed[0].method = "GET";
    changed[1].path = "/b";
    changed[2].body = json_false();
    for (size_t i = 0; i < COUNT_OF(changed); i++)
        cr_assert_not(access_admits(access, &changed[i]), "case %zu", i);
    free(signature);
    free(challenge);
    free(token);
    free(path);
    access_close(other);
    access_close(access);
}
