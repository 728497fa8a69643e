#include "worker/generate/generator.h"

enum { ROOMY_NESTING = 2, ROOMY_DEPTH = 4, ROOMY_LENGTH = INSTRUCTIONS_MAX / 2 };

static const double APPEND_RATE = 0.75;

void author_start(Author *author, Draft *draft)
{
    author->draft = draft;
    author->copied = 0;
    author->nesting = 0;
    author->is_modest = author->is_hostile = author->wants_seed = false;
    author->lifter.syntax = &author->known->language->syntax;
    draft->parent = NULL;
    draft->repairs = 0;
    draft->may_catch = false;
    draft->probe.attribute = draft->hook.attribute = NULL;
    array_clear(draft->calls);
    builder_start(&author->builder, &draft->program);
}

void author_free(Author *author)
{
    builder_free(&author->builder);
    buffer_free(&author->text);
}

const Program *author_adopt_parent(Author *author)
{
    Entry *parent = author->draft->parent =
        (author->wants_seed ? corpus_pick_seed : corpus_pick_parent)(author->corpus, author->rng);
    return parent ? &parent->program : NULL;
}

void author_copy_until(Author *author, Variable end)
{
    builder_copy_range(&author->builder, &author->draft->parent->program, author->copied, end,
                       author->renaming);
    author->copied = MAX(author->copied, end);
}

bool author_enter_parent(Author *author)
{
    const Program *parent = author_adopt_parent(author);
    if (!parent)
        return false;
    Variable place = program_length(parent);
    if (place > 0 && !rng_chance(author->rng, APPEND_RATE))
        place = (Variable)(1 + rng_below(author->rng, place));
    while (place < program_length(parent) && program_opcode(parent, place) == OP_PARAMETER)
        place++;
    author_copy_until(author, place);
    return true;
}

bool author_is_cramped(const Author *author)
{
    return author->nesting >= ROOMY_NESTING || builder_depth(&author->builder) >= ROOMY_DEPTH ||
           program_length(author->builder.program) >= ROOMY_LENGTH;
}

/* The body of a condition or a loop is neither the top level nor a closure, so it takes only what
 * parses in both. */
static unsigned placement_needed(size_t depth, size_t closures)
{
    return depth == 0 ? PLACEMENT_TOP : closures > 0 ? PLACEMENT_CLOSURE : PLACEMENT_ANY;
}

bool author_may_place(const Author *author, const Attribute *attribute)
{
    size_t closures = 0;
    array_each (scope, author->builder.scopes)
        closures += program_opcode(author->builder.program, scope->opener) == OP_CLOSURE;
    unsigned needed = placement_needed(builder_depth(&author->builder), closures);
    return (attribute->placements & needed) == needed;
}

/* Parts of other programs have been copied in, to other depths than they were written at. Returns
 * false if a form is now where it would not parse. */
static bool review_forms(Knowledge *known, Draft *draft)
{
    const Program *program = &draft->program;
    size_t closures[NESTING_MAX + 1] = {0};
    size_t depth = 0;
    for (Variable at = 0; at < program_length(program); at++) {
        Opcode opcode = program_opcode(program, at);
        const Attribute *form =
            opcode_is(opcode, IS_TEMPLATE) ? knowledge_attribute_at(known, program, at) : NULL;
        unsigned needed = placement_needed(depth, closures[depth]);
        if (form && depth > 0 && (form->placements & needed) != needed)
            return false;
        draft->may_catch |= form && form->catches;
        if (opcode_is(opcode, OPENS_BODY)) {
            if (++depth > NESTING_MAX)
                return false;
            closures[depth] = closures[depth - 1] + (opcode == OP_CLOSURE);
        }
        depth -= opcode == OP_END && depth > 0;
    }
    return true;
}

bool author_finish(Author *author)
{
    Draft *draft = author->draft;
    if (draft->parent)
        author_copy_until(author, program_length(&draft->parent->program));
    return program_length(&draft->program) > 0 &&
           program_length(&draft->program) <= INSTRUCTIONS_MAX &&
           draft->program.text.size <= PROGRAM_SIZE_MAX / 8 && review_forms(author->known, draft);
}
