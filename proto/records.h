/* What a campaign learns, in the form in which fuzz threads, workers and the master hand it to each
 * other. Everything goes by name. A record owns its strings and arrays (growable ones, from
 * common/containers.h); no string is NULL. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/buffer.h"

/* The sender keeps within these, and the receiver refuses what does not. */
enum {
    NAME_SIZE_MAX = 255,           /* of a type, an attribute, a mutator or a frame */
    PROGRAM_SIZE_MAX = 128 * 1024, /* of an encoding, and of source text */
    PROGRAM_TYPES_MAX = 4096,
    EDGES_MAX = 4 * 1024 * 1024,
    TYPES_MAX = 16 * 1024, /* in a campaign */
    TYPE_ATTRIBUTES_MAX = 16 * 1024,
    SIGNATURE_ARGUMENTS_MAX = 8,
    HINT_SIZE_MAX = 255,
    SWEEP_TRIED_MAX = 256,
    SWEEP_FUNCTIONS_MAX = 16,
    PENDING_HISTORY_MAX = 256,
    PATTERN_PARTS_MAX = 16,
    STACK_FRAMES_MAX = 256, /* as many as ASan prints */
    REPORT_SIZE_MAX = 16 * 1024,
    CRASH_SCRIPT_SIZE_MAX = 1024 * 1024,
};

/* The owner of the interpreter's global functions and values, and the name of their TypeRecord. */
#define GLOBAL_SCOPE "<global>"
/* The owner of operators and the language's other forms. No TypeRecord lists these. */
#define SYNTAX_SCOPE "<syntax>"

typedef struct {
    uint64_t id;     /* hash of the encoding */
    Buffer encoding; /* opaque to the master */
    Buffer source;   /* a script for the stock interpreter */
    char **types;    /* of each instruction's value in turn; "" where it is unknown */
    uint32_t *edges; /* all that it reaches, in rising order */
    uint32_t microseconds;
    bool raises; /* kept for its edges, and never a parent */
    /* The finder knew no value of its kind, so it is worth keeping without a new edge or type.
     * The master keeps the first program for each such key; 0 is none. */
    uint64_t novelty;
    uint32_t edge_count; /* of all that it reaches, where `edges` names only some; or 0 */
    /* Some oracle has not run it, so whoever reads it shows it to them. A record with only the id
     * tells the master that this has changed. */
    bool is_unjudged;
    uint32_t judged_by; /* with that: a bit for each oracle that has, by its place in their table */
} ProgramRecord;

typedef struct {
    char *owner; /* the type that defines it, which may be an ancestor of the types that have it */
    char *kind;  /* "method", "property", "function", "global", "module", "binary"... */
    char *name;
} AttributeKey;

enum { ARITY_UNBOUNDED = -1 };

typedef struct {
    AttributeKey key;
    int32_t min_arity;
    int32_t max_arity;
    char **parameters; /* as declared, where reflection tells: "Type", "name:Type" or "" */
} AttributeRecord;

/* A type as reflection describes it. */
typedef struct {
    char *name;
    AttributeRecord *attributes;
} TypeRecord;

/* A call that succeeded. */
typedef struct {
    AttributeKey attribute;
    char *receiver; /* "" if there is none */
    char **arguments;
    char *result;
} SignatureRecord;

/* The kinds of hint that put a call on the learned deny list. A signature overrules the first two,
 * since it shows that the call can return. */
#define HINT_KIND_EXITS "exits"
#define HINT_KIND_ABORTS "aborts"
#define HINT_KIND_BLOCKS "blocks"

/* Anything else that is known of an attribute: a hook that it calls, a keyword, a string that
 * worked. But for those above, only the fuzzer reads `kind` and `value`. */
typedef struct {
    AttributeKey attribute;
    char *kind;
    int32_t position; /* of the argument, from 0; -1 for the receiver or the call as a whole */
    Buffer value;
} HintRecord;

/* Stores hold these by number. Those from CRASH_STACK_EXHAUSTION to CRASH_DELIBERATE_ABORT are
 * hidden unless asked for. Among the others, the worst come first. */
typedef enum {
    CRASH_MEMORY_WRITE,
    CRASH_MEMORY_READ,
    CRASH_NULL_DEREFERENCE,
    CRASH_ASSERTION,
    CRASH_UNDEFINED_BEHAVIOUR,
    CRASH_STACK_EXHAUSTION,
    CRASH_OUT_OF_MEMORY,
    CRASH_TIMEOUT,
    CRASH_DELIBERATE_ABORT,
    CRASH_UNINITIALIZED_READ,
    CRASH_LEAK,
    CRASH_WRONG_RESULT,
    CRASH_CLASS_COUNT,
} CrashClass;

/* How a script must be run to show its bug. Each may be "" or NULL. */
typedef struct {
    char *variant; /* of the build; by default "sanitized" */
    char *oracle;  /* that sees the bug (worker/oracle/oracle.h); by default "crash" */
    char *site;    /* the oracle's name for a place in the interpreter: the allocation to fail */
} RunOptions;

/* What a maintainer does to see a bug that a plain run with ASan does not show. Or all empty. */
typedef struct {
    char *note;      /* a sentence or two */
    char *file_name; /* of a file that the note tells of, or "" */
    Buffer file;
    char *command; /* for a shell, with the script in crash.EXTENSION */
    Buffer test;
} ReproSteps;

typedef struct {
    Buffer script;
    RunOptions options;
} Reproducer;

/* What experiments on a reproducer have shown (worker/triage/cause/cause.h). Each string may be
 * NULL. */
typedef struct {
    bool is_examined;
    uint64_t key; /* shared by the buckets of one bug; 0 if nothing explains the crash */
    /* A cause that can crash any function is part of the bucket, so that it hides no bug of that
     * function. This is then the bucket that the stack alone gives, and otherwise 0. */
    uint64_t symptom;
    char *call;         /* in which the script crashes: "Array#rotate!" */
    char *circumstance; /* " after shift" */
    char *finding;      /* a sentence or two */
    uint64_t *pattern;  /* by which workers know a program that has it (corpus/known_causes.h) */
} Cause;

/* One reproducer of a crash, with what it shows. The master keeps several for a bucket. */
typedef struct {
    uint64_t bucket;
    char *kind; /* "heap-use-after-free", "SEGV"... */
    CrashClass class;
    char **frames; /* the few that identify the bucket */
    char **stack;  /* every function, innermost first */
    char **needs;  /* what it takes beyond a stock ASan build */
    Buffer report; /* the trimmed report, with source lines */
    Reproducer reproducer;
    uint32_t reproduced; /* 0: flaky, and out of the default list */
    uint32_t attempts;
    char *build; /* its hash, if that is not the batch's; otherwise "" or NULL */
    /* Of the memory that was misused, where the report tells: */
    char **free_stack;
    char **allocation_stack;
    uint64_t abort_site; /* as in worker/report/bucket.h; it is not sent */
    ReproSteps steps;
    Cause cause;
    Buffer build_commands; /* for a shell, to build an interpreter that shows it; may be empty */
    char *refusal;         /* why its project refuses reports of its kind; else "" or NULL */
} CrashRecord;

/* A crash that was seen before the variants that triage needs were compiled. The master keeps it
 * until some worker has triaged it, and sends the same key again with the bucket and no more. */
typedef struct {
    uint64_t key;
    uint64_t bucket;       /* 0 while it waits */
    uint64_t dedup_key;    /* shared by the runs that look like this one */
    CrashRecord seen;      /* what the run itself showed, with its script */
    ProgramRecord program; /* the encoding and the types, unless they are too large */
    Buffer query;          /* that the prelude was asked after the script */
    uint64_t fault_hash;
    uint32_t milliseconds;
    ProgramRecord *history; /* the programs that the same interpreter ran before it, oldest first */
    bool is_stale; /* with the bucket: it was seen on an earlier build, and not on this one */
} PendingCrash;

/* How far one site of the sweep has come (worker/stage/sweep.c). proto/sweep.h merges two. */
typedef struct {
    AttributeKey attribute;
    char *site;
    uint32_t generation; /* rises when a build changes the site's code, which starts it over */
    uint32_t *tried;     /* the ids of disturbances */
    uint32_t left;       /* how many more the sender knew */
    uint32_t misses;     /* visits that found no way to the site */
    uint32_t *functions; /* the fingerprints of its code */
} SweepRecord;

typedef enum {
    RECORD_PROGRAM,
    RECORD_TYPE,
    RECORD_SIGNATURE,
    RECORD_HINT,
    RECORD_CRASH,
    RECORD_PENDING_CRASH,
    RECORD_SWEEP,
    RECORD_KIND_COUNT,
} RecordKind;

typedef struct {
    RecordKind kind;
    union {
        ProgramRecord program;
        TypeRecord type;
        SignatureRecord signature;
        HintRecord hint;
        CrashRecord crash;
        PendingCrash pending;
        SweepRecord sweep;
    };
} Record;

/* The attribute count map's entry. */
typedef struct {
    AttributeKey attribute;
    uint64_t chosen;
    uint64_t succeeded;
    uint64_t costly; /* calls that ended in a time-out or a crash */
} AttributeCount;

typedef struct {
    char *name;
    uint64_t programs;
    uint64_t valid;
    uint64_t microseconds;
    uint64_t edges;
    uint64_t types;
    uint64_t crashes;
    uint64_t known_calls; /* that followed a known signature */
    uint64_t known_successes;
} MutatorCount;

typedef struct {
    char *name;
    uint64_t programs;
    uint64_t microseconds;
    uint64_t bugs; /* that were new to their finder */
} OracleCount;

typedef struct {
    uint64_t bucket;
    uint64_t hits;
} CrashCount;

/* What is summed over threads and workers: either totals, or what was added since the last time. */
typedef struct {
    uint64_t execs;
    uint64_t programs; /* the executions that `valid_rate` is a share of */
    uint64_t valid;
    uint64_t timeouts;
    AttributeCount *attributes;
    MutatorCount *mutators;
    CrashCount *crashes;
    OracleCount *oracles;
} Counters;

/* "memory-write", "null-dereference"...: the words of the JSON. */
const char *crash_class_name(CrashClass class);
bool crash_class_is_hidden(CrashClass class);
/* The class that takes this place in a list, for each place below CRASH_CLASS_COUNT. */
CrashClass crash_class_at(size_t place);
/* Findings go to the master first, are dropped last, and outlive the build they were made on. */
bool record_is_finding(const Record *record);
bool hint_is_denial(const HintRecord *hint);

AttributeKey attribute_key_make(const char *owner, const char *kind, const char *name);
uint64_t attribute_key_hash(const AttributeKey *key);
void attribute_key_free(AttributeKey *key);

AttributeCount attribute_count_copy(const AttributeCount *count);
void mutator_count_add(MutatorCount *sum, const MutatorCount *added);
void oracle_count_add(OracleCount *sum, const OracleCount *added);
Counters counters_copy_but_attributes(const Counters *counters);

/* These free what the struct's schema lists (record_schema.c), and leave it empty. */
void crash_record_free(CrashRecord *crash);
void cause_free(Cause *cause);
void record_free(Record *record);
void counters_free(Counters *counters);
