#include "proto/transport/certificate.h"

#include <mbedtls/x509_crt.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/rng.h"

/* mbedTLS 3 deprecates the only way that version 2 has to set a serial number. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

enum { PEM_SIZE_MAX = 4096 };

static int give_random(void *context, unsigned char *bytes, size_t size)
{
    (void)context;
    random_bytes(bytes, size);
    return 0;
}

static bool write_certificate(mbedtls_pk_context *key, unsigned char pem[PEM_SIZE_MAX])
{
    mbedtls_x509write_cert writer;
    mbedtls_mpi serial;
    mbedtls_x509write_crt_init(&writer);
    mbedtls_mpi_init(&serial);
    mbedtls_x509write_crt_set_md_alg(&writer, MBEDTLS_MD_SHA256);
    mbedtls_x509write_crt_set_subject_key(&writer, key);
    mbedtls_x509write_crt_set_issuer_key(&writer, key);
    bool ok =
        mbedtls_mpi_lset(&serial, 1) == 0 &&
        mbedtls_x509write_crt_set_serial(&writer, &serial) == 0 &&
        mbedtls_x509write_crt_set_subject_name(&writer, "CN=" CERTIFICATE_NAME) == 0 &&
        mbedtls_x509write_crt_set_issuer_name(&writer, "CN=" CERTIFICATE_NAME) == 0 &&
        mbedtls_x509write_crt_set_validity(&writer, "19700101000000", "99991231235959") == 0 &&
        mbedtls_x509write_crt_pem(&writer, pem, PEM_SIZE_MAX, give_random, NULL) == 0;
    mbedtls_mpi_free(&serial);
    mbedtls_x509write_crt_free(&writer);
    return ok;
}

static bool make(const char *path, Error *error)
{
    unsigned char pem[PEM_SIZE_MAX], secret[PEM_SIZE_MAX];
    mbedtls_pk_context key;
    mbedtls_pk_init(&key);
    bool ok =
        mbedtls_pk_setup(&key, mbedtls_pk_info_from_type(MBEDTLS_PK_ECKEY)) == 0 &&
        mbedtls_ecp_gen_key(MBEDTLS_ECP_DP_SECP256R1, mbedtls_pk_ec(key), give_random, NULL) == 0 &&
        mbedtls_pk_write_key_pem(&key, secret, sizeof secret) == 0 && write_certificate(&key, pem);
    mbedtls_pk_free(&key);
    if (!ok)
        return fail(error, "mbedTLS cannot make a certificate");
    AUTO_FREE char *text = string_format("%s%s", pem, secret);
    return file_save(path, text, strlen(text), 0600, error);
}

bool certificate_obtain(Certificate *certificate, const char *path, Error *error)
{
    AUTO_BUFFER Buffer text = {0};
    *certificate = (Certificate){0};
    if ((file_exists(path) || make(path, error)) && file_read(path, PEM_SIZE_MAX, &text, error)) {
        const char *start = buffer_string(&text), *end = strstr(start, CERTIFICATE_END "\n");
        const char *key = end ? end + strlen(CERTIFICATE_END "\n") : NULL;
        if (key)
            *certificate =
                (Certificate){string_copy_part(start, (size_t)(key - start)), string_copy(key)};
        else
            fail(error, "%s is damaged; remove it, and give every node the new join.conf", path);
    }
    return certificate->key;
}

void certificate_free(Certificate *certificate)
{
    free(certificate->certificate);
    free(certificate->key);
    *certificate = (Certificate){0};
}
