#define STB_DS_IMPLEMENTATION
#include "common/containers.h"

void auto_array_free(void *variable)
{
    arrfree(*(char **)variable);
}
