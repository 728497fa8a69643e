/* REPRL, the read-eval-print-reset loop that Fuzzilli defined and the big JavaScript engines have.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/memory.h"
#include "worker/exec/protocol/external.h"

enum {
    CONTROL_IN = 100,
    CONTROL_OUT,
    SCRIPT_IN,
    PRINTED_OUT,
    SCRIPT_FILE_SIZE = 16 * 1024 * 1024, /* some engines map all of it */
    PRINTED_SIZE_MAX = 96 * 1024,
    WORD_SIZE = 4,
};

#define GREETING "HELO"

/* More may follow the word: an engine in its differential mode adds hashes. */
static bool receive_word(Control *control)
{
    buffer_clear(&control->received);
    while (control->received.size < WORD_SIZE)
        if (!control_receive(control))
            return false;
    return true;
}

static bool greet(Control *control, Error *error)
{
    if (receive_word(control) && memcmp(control->received.data, GREETING, WORD_SIZE) == 0 &&
        control_send(control, text_of(GREETING)))
        return true;
    Error cause;
    engine_fail(control->engine, &cause);
    return fail(error, "%s; it did not greet as REPRL does, so check its build and its arguments",
                cause.message);
}

static bool start(Control *control, Error *error)
{
    control->script = memfd_create("script", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    control->printed = memfd_create("printed", MFD_CLOEXEC);
    if (control->script < 0 || control->printed < 0 ||
        ftruncate(control->script, SCRIPT_FILE_SIZE) != 0 ||
        fcntl(control->script, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0 ||
        fcntl(control->printed, F_SETFL, O_APPEND) != 0)
        return fail_errno(error, "cannot make files for scripts and their output");
    const Descriptor files[] = {{SCRIPT_IN, control->script},
                                {PRINTED_OUT, control->printed},
                                {STDOUT_FILENO, control->printed}};
    return control_start(control, CONTROL_IN, CONTROL_OUT, files, COUNT_OF(files), error) &&
           greet(control, error);
}

/* Only the end, where the wrapper's reply is. */
static void read_printed(int file, Buffer *printed)
{
    struct stat status;
    buffer_clear(printed);
    if (fstat(file, &status) != 0)
        return;
    size_t size = MIN((size_t)status.st_size, PRINTED_SIZE_MAX);
    buffer_reserve(printed, size);
    ssize_t got = pread(file, printed->data, size, status.st_size - (off_t)size);
    printed->size = (size_t)MAX(got, 0);
    printed->data[printed->size] = '\0';
}

static bool evaluate(Control *control, Text source, Buffer *printed)
{
    char request[WORD_SIZE + sizeof(uint64_t)] = {'e', 'x', 'e', 'c'};
    memcpy(request + WORD_SIZE, &(uint64_t){source.size}, sizeof(uint64_t));
    if (pwrite(control->script, source.bytes, source.size, 0) != (ssize_t)source.size ||
        lseek(control->script, 0, SEEK_SET) != 0 || ftruncate(control->printed, 0) != 0) {
        control->engine->status = (SandboxStatus){SANDBOX_OUT_OF_MEMORY};
        return false;
    }
    /* The status that comes back says less than the wrapper's reply. */
    if (!control_send(control, (Text){request, sizeof request}) || !receive_word(control))
        return false;
    read_printed(control->printed, printed);
    return true;
}

Engine *engine_for_reprl(void)
{
    static const ExternalProtocol protocol = {start, evaluate};
    return engine_for_external(&protocol);
}
