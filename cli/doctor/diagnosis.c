#include <stdarg.h>
#include <stdio.h>

#include "cli/doctor/doctor.h"
#include "common/containers.h"

Diagnosis *diagnose(Diagnosis **all, const char *check, Health health, const char *format, ...)
{
    char found[2 * ERROR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(found, sizeof found, format, arguments);
    va_end(arguments);
    arrput(*all, ((Diagnosis){check, health, string_copy(found)}));
    return &arrlast(*all);
}

void diagnosis_advise(Diagnosis *diagnosis, const char *cost, const char *remedy)
{
    diagnosis->cost = string_copy(cost);
    diagnosis->remedy = remedy ? string_copy(remedy) : NULL;
}

void diagnoses_free(Diagnosis *all)
{
    array_each (diagnosis, all) {
        free(diagnosis->found);
        free(diagnosis->cost);
        free(diagnosis->remedy);
    }
    arrfree(all);
}
