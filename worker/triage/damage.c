#include "worker/triage/damage.h"

#include "common/hash.h"

/* Beyond this all are forgotten, and the frequent ones soon learned again. */
enum { DAMAGES_MAX = 1024 };

static uint64_t *calls_of(const Program *program)
{
    uint64_t *calls = NULL;
    for (Variable at = 0; at < program_length(program); at++) {
        Opcode opcode = program_opcode(program, at);
        Text text = program_text(program, at);
        if (!opcode_is(opcode, IS_LITERAL))
            arrput(calls, hash_text(text) + opcode);
    }
    return calls;
}

/* Damage that took no call at all explains no program that has one. */
static bool explains(const Damage *damage, const uint64_t *calls)
{
    array_each (needed, damage->calls)
        if (!array_contains(calls, *needed))
            return false;
    return damage->calls || !calls;
}

uint64_t damage_find(const Damage *damages, const Program *program, uint64_t fault_hash)
{
    uint64_t key = 0, *calls = calls_of(program);
    array_each (damage, damages)
        if (!key && damage->fault_hash == fault_hash && explains(damage, calls))
            key = damage->key;
    arrfree(calls);
    return key;
}

uint64_t damage_add(Damage **damages, const Program *minimized, uint64_t fault_hash)
{
    Damage damage = {fault_hash, calls_of(minimized)};
    damage.key =
        fault_hash + hash_bytes(damage.calls, arrlenu(damage.calls) * sizeof *damage.calls);
    if (arrlen(*damages) >= DAMAGES_MAX)
        damages_free(damages);
    arrput(*damages, damage);
    return damage.key;
}

void damages_free(Damage **damages)
{
    array_each (damage, *damages)
        arrfree(damage->calls);
    arrfree(*damages);
}
