/* Reads the attribute lines with which a prelude describes a type (docs/languages.md). */
#pragma once

#include "common/text.h"
#include "proto/records.h"

/* The answer is untrusted. Lines that are not attributes are passed over. */
Record description_record(const char *type_name, Text answer);
