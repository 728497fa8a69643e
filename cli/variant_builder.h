/* A thread that compiles, beside a master, the variants that its campaigns' builds await, and adds
 * each to the campaign's copy. Workers find it there, or fetch it. */
#pragma once

#include "cli/arguments.h"
#include "master/master.h"

typedef struct VariantBuilder VariantBuilder;

/* Sets `*builder` to NULL if no variant is missing. The master must outlive it. */
bool variant_builder_start(VariantBuilder **builder, const Master *master, Error *error);
/* These take NULL too. The first three tell only of the required variants, which come first. */
bool variant_builder_was_needed(const VariantBuilder *builder);
bool variant_builder_is_running(const VariantBuilder *builder);
bool variant_builder_has_failed(const VariantBuilder *builder);
/* Ends the compilers. What they had not finished is left for the next run. */
void variant_builder_cancel(VariantBuilder *builder);
/* Cancels it, waits and frees it. Fails, and logs how to go on, if a variant could not be made. */
bool variant_builder_finish(VariantBuilder *builder, const Arguments *arguments, Error *error);
