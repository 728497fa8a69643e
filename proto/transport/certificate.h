/* The certificate that a master makes for itself and its workers pin. It is valid at any date, so
 * a node's clock does not matter, and for one fixed name, so the master may move. */
#pragma once

#include "common/error.h"

#define CERTIFICATE_NAME "specular-master"
#define CERTIFICATE_BEGIN "-----BEGIN CERTIFICATE-----"
#define CERTIFICATE_END "-----END CERTIFICATE-----"

/* Both are PEM. */
typedef struct {
    char *certificate;
    char *key;
} Certificate;

/* Reads the file, which is made first if need be. On failure there is nothing to free. */
bool certificate_obtain(Certificate *certificate, const char *path, Error *error);
void certificate_free(Certificate *certificate);
