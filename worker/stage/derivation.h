/* Derivations from a grammar, and their mutations, as in Nautilus. A grammar for editors accepts
 * far more than any interpreter, so each alternative's weight follows how often it has parsed. */
#pragma once

#include "common/rng.h"
#include "worker/language/rules.h"

/* A derivation is a growable array of these, each before those of its parts. */
typedef struct {
    uint32_t rule;
    uint16_t choice; /* the alternative, or how often a repeat's part comes */
    uint16_t copies; /* if not 0, a repeat writes its parts this often, with other serial numbers */
} Derived;

typedef struct {
    float tries, parses;
} Odds;

typedef struct {
    Rules rules;
    Odds **odds; /* by rule and alternative */
} Deriver;

/* Once its rules have been read. */
void deriver_start(Deriver *deriver);
void deriver_free(Deriver *deriver);

/* These replace `to`. A mutation derives a part anew, takes it from the donor, nests it in itself,
 * or makes a list hundreds long. */
void derive(const Deriver *deriver, Derived **to, Rng *rng);
void derive_mutant(const Deriver *deriver, Derived **to, const Derived *parent,
                   const Derived *donor, Rng *rng);

/* A count at which an instruction's operand may need another byte. */
uint16_t pick_many(Rng *rng);
/* Appends the source, whose lines have no indentation but their own. */
void derivation_write(const Deriver *deriver, const Derived *derivation, Buffer *source);
void deriver_learn(Deriver *deriver, const Derived *derivation, bool parses);
