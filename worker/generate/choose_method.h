/* Chooses what to call next (Reflecta 4.2): a receiver of a rare type, and a rare method or other
 * attribute. Both choices are random, with weights from the model's counts. */
#pragma once

#include "worker/generate/generator.h"

/* A call on the learned deny list keeps this much of its weight, and of its chances to be written.
 * Some of its arguments may still show a bug. */
static const double DENIED_RATE = 0.01;

/* A variable in scope that has attributes, or NO_VARIABLE. Its weight is the inverse of the number
 * of programs in the corpus that have its type. */
Variable choose_receiver(Generator *generator);

/* NULL if the table is empty. An attribute's weight falls as it is chosen, fails, hangs or crashes,
 * and grows with the programs that were kept for it. */
Attribute *choose_attribute(ChoiceTable *table, Rng *rng);
/* The same, but mostly the attribute that the mutant is aimed at, if the table has that. */
Attribute *choose_aimed(Generator *generator, ChoiceTable *table);
/* The attributes of all types and the global ones, or mostly those of the extension under test. */
ChoiceTable *choose_table(Generator *generator);
/* An attribute of any type, or now and then a form. */
Attribute *choose_any_attribute(Generator *generator);

/* The heavier of two random elements of a growable array, or NULL if it is empty. */
const Use *choose_use(const Use *uses, Rng *rng);
/* Something to do with a value of the type: mostly one of its attributes, and sometimes a call that
 * takes it as an argument. The attribute is NULL if there is neither. */
Use choose_use_of(Type *type, Rng *rng);
/* Now and then a use of the attribute that the mutant is aimed at, if that takes a value of the
 * type. Otherwise the attribute is NULL. */
Use choose_aimed_use(Generator *generator, TypeId type);
