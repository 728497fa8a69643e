#include "worker/report/callgraph.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include "common/containers.h"
#include "worker/report/frame.h"

typedef struct {
    uint64_t key; /* its address */
    const char *name;
    const uint8_t *code;
    size_t size;
    uint64_t last_caller;
    uint32_t callers;
} Function;

typedef struct {
    char *key;
    uint32_t value;
} Count;

struct CallGraph {
    Count *counts;    /* a hash map, by demangled name */
    Count *same_name; /* the same, of how many of those end in each unqualified name */
};

/* Returns where the bytes would call to, if they were a call; or 0. Bytes in the middle of another
 * instruction may look like one, but hardly ever point at the start of a function. */
static uint64_t call_target(int machine, const Function *function, size_t at)
{
    enum { X86_CALL = 0xe8, X86_CALL_SIZE = 5, ARM_CALL = 0x25, ARM_OFFSET_BITS = 26 };
    int32_t word;
    if (machine == EM_X86_64 && function->code[at] == X86_CALL &&
        at + X86_CALL_SIZE <= function->size) {
        memcpy(&word, function->code + at + 1, sizeof word);
        return function->key + at + X86_CALL_SIZE + (uint64_t)(int64_t)word;
    }
    if (machine != EM_AARCH64 || at % sizeof word != 0 || at + sizeof word > function->size)
        return 0;
    memcpy(&word, function->code + at, sizeof word);
    int64_t offset = word & ((1 << ARM_OFFSET_BITS) - 1);
    offset -= offset >> (ARM_OFFSET_BITS - 1) << ARM_OFFSET_BITS;
    bool is_call = (uint32_t)word >> ARM_OFFSET_BITS == ARM_CALL;
    return is_call ? function->key + at + (uint64_t)offset * sizeof word : 0;
}

static const uint8_t *code_of(Elf *elf, const GElf_Sym *symbol)
{
    Elf_Scn *section = elf_getscn(elf, symbol->st_shndx);
    GElf_Shdr header;
    const Elf_Data *data = gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
    if (!data || !data->d_buf || symbol->st_size > data->d_size ||
        symbol->st_value - header.sh_addr > data->d_size - symbol->st_size)
        return NULL;
    return (const uint8_t *)data->d_buf + (symbol->st_value - header.sh_addr);
}

static Function *read_functions(Elf *elf)
{
    Function *functions = NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        GElf_Sym symbol;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
            continue;
        Elf_Data *table = elf_getdata(section, NULL);
        for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
            Function function = {symbol.st_value, elf_strptr(elf, header.sh_link, symbol.st_name),
                                 code_of(elf, &symbol), symbol.st_size};
            if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && function.name && function.code)
                hmputs(functions, function);
        }
    }
    return functions;
}

static void count_calls(int machine, Function *functions, const Function *caller)
{
    for (size_t at = 0; at < caller->size; at++) {
        uint64_t target = call_target(machine, caller, at);
        Function *called = target ? hmgetp_null(functions, target) : NULL;
        if (called && called->last_caller != caller->key) {
            called->last_caller = caller->key;
            called->callers++;
        }
    }
}

static const char *unqualified_part(const char *name)
{
    const char *part = name;
    for (int depth = 0; *name; name++) {
        depth += (*name == '<') - (*name == '>');
        if (depth == 0 && name[0] == ':' && name[1] == ':')
            part = name + 2;
    }
    return part;
}

static void add_count(CallGraph *graph, const Function *function)
{
    char *name = frame_demangle(function->name);
    if (shgeti(graph->counts, name) < 0) {
        uint32_t same_name = shget(graph->same_name, unqualified_part(name));
        shput(graph->same_name, unqualified_part(name), same_name + 1);
    }
    /* Overloads share a name, and so may static functions in several files. */
    uint32_t others = callgraph_count(graph, name);
    shput(graph->counts, name, MAX(function->callers, others));
    free(name);
}

static void read_counts(CallGraph *graph, Elf *elf)
{
    GElf_Ehdr header;
    Function *functions = gelf_getehdr(elf, &header) ? read_functions(elf) : NULL;
    for (ptrdiff_t i = 0; i < hmlen(functions); i++)
        count_calls(header.e_machine, functions, &functions[i]);
    for (ptrdiff_t i = 0; i < hmlen(functions); i++)
        add_count(graph, &functions[i]);
    hmfree(functions);
}

CallGraph *callgraph_read(const char *path)
{
    CallGraph *graph = allocate(sizeof *graph);
    sh_new_strdup(graph->counts);
    sh_new_strdup(graph->same_name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return graph;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    read_counts(graph, elf);
    elf_end(elf);
    close(file);
    return graph;
}

void callgraph_free(CallGraph *graph)
{
    if (!graph)
        return;
    shfree(graph->counts);
    shfree(graph->same_name);
    free(graph);
}

uint32_t callgraph_count(CallGraph *graph, const char *function)
{
    return shget(graph->counts, function);
}

bool callgraph_is_ambiguous(CallGraph *graph, const char *unqualified)
{
    return shget(graph->same_name, unqualified) > 1;
}
