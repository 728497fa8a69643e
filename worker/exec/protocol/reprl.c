/* REPRL, the read-eval-print-reset loop that Fuzzilli defined and the big JavaScript engines have.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/memory.h"
#include "worker/exec/coverage/bitmap.h"
#include "worker/exec/protocol/external.h"

enum {
    CONTROL_IN = 100,
    CONTROL_OUT,
    SCRIPT_IN,
    PRINTED_OUT,
    SCRIPT_FILE_SIZE = 16 * 1024 * 1024, /* some engines map all of it */
    WORD_SIZE = 4,
};

#define GREETING "HELO"

/* More may follow the word: an engine in its differential mode adds hashes. */
static bool hear_word(Engine *engine)
{
    buffer_clear(&engine->heard);
    while (engine->heard.size < WORD_SIZE)
        if (!engine_hear(engine))
            return false;
    return true;
}

static bool open_files(Engine *engine, Error *error)
{
    engine->script = memfd_create("script", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (ftruncate(engine->script, SCRIPT_FILE_SIZE) != 0 ||
        fcntl(engine->script, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return fail_errno(error, "cannot make a file for scripts");
    engine->printed = output_open(error);
    return engine->printed >= 0;
}

static bool greet(Engine *engine, Error *error)
{
    if (hear_word(engine) && memcmp(engine->heard.data, GREETING, WORD_SIZE) == 0 &&
        engine_send(engine, text_of(GREETING)))
        return true;
    engine_fail(engine, error);
    Error cause = *error;
    return fail(error, "%s; it did not greet as REPRL does, so check its build and its arguments",
                cause.message);
}

static bool start(Engine *engine, Error *error)
{
    if (!open_files(engine, error))
        return false;
    char *name;
    engine->edge_map = edge_map_create(&name, error);
    const Descriptor descriptors[] = {{SCRIPT_IN, engine->script},
                                      {PRINTED_OUT, engine->printed},
                                      {STDOUT_FILENO, engine->printed}};
    EngineOptions plan = {CONTROL_IN, CONTROL_OUT, descriptors, COUNT_OF(descriptors), name};
    bool ok = engine->edge_map >= 0 && engine_start(engine, &plan, error) && greet(engine, error);
    /* It has been opened by now, and a worker that is killed must not leave it behind. */
    shm_unlink(name);
    free(name);
    return ok;
}

static bool evaluate(Engine *engine, Text source, Buffer *printed)
{
    char order[WORD_SIZE + sizeof(uint64_t)] = {'e', 'x', 'e', 'c'};
    memcpy(order + WORD_SIZE, &(uint64_t){source.size}, sizeof(uint64_t));
    if (pwrite(engine->script, source.bytes, source.size, 0) != (ssize_t)source.size ||
        lseek(engine->script, 0, SEEK_SET) != 0 || ftruncate(engine->printed, 0) != 0) {
        engine->status = (SandboxStatus){SANDBOX_OUT_OF_MEMORY};
        return false;
    }
    /* The status that comes back says less than the wrapper's reply. */
    if (!engine_send(engine, (Text){order, sizeof order}) || !hear_word(engine))
        return false;
    buffer_clear(printed);
    output_read(engine->printed, printed);
    return true;
}

static void open_session(Executor *executor)
{
    static const ExternalProtocol protocol = {start, evaluate};
    external_open(executor, &protocol);
}

const ProtocolMethods reprl_protocol = {open_session, external_run, external_close};
