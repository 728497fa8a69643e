#include "worker/exec/report/dwarf.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include "common/containers.h"

/* Bytecode loops are tens of kilobytes long, and the helpers that call them a few. */
enum { HUGE_FUNCTION_SIZE = 12 * 1024 };

struct DebugInfo {
    Dwfl *session;
    Dwfl_Module *module;
    Dwarf *dwarf; /* NULL if there are only symbols */
};

/* The standard search would ask debuginfod servers, and make nodes disagree. */
/* NOLINTNEXTLINE(readability-function-size): the parameters are libdw's. */
static int find_no_other_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                              const char *file, const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)data, (void)name, (void)base;
    (void)file, (void)link, (void)checksum, (void)found;
    return -1;
}

DebugInfo *debug_info_open(const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_no_other_file};
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = session ? dwfl_report_elf(session, "", path, -1, 0, true) : NULL;
    if (!module || dwfl_report_end(session, NULL, NULL) != 0) {
        dwfl_end(session);
        return NULL;
    }
    Dwarf_Addr bias;
    DebugInfo *info = allocate(sizeof *info);
    *info = (DebugInfo){session, module, dwfl_module_getdwarf(module, &bias)};
    return info;
}

void debug_info_close(DebugInfo *info)
{
    if (info)
        dwfl_end(info->session);
    free(info);
}

/* clang writes the index that libdw wants only when it is asked to. */
static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *unit)
{
    if (dwarf_addrdie(dwarf, address, unit))
        return true;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, unit, NULL) == 0;)
        if (dwarf_haspc(unit, address) == 1)
            return true;
    return false;
}

/* Appends the functions that hold the address, outermost first. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the source's own nesting. */
static bool find_functions(Dwarf_Die *parent, uint64_t address, Dwarf_Die **functions)
{
    Dwarf_Die child;
    for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        if (tag == DW_TAG_namespace && find_functions(&child, address, functions))
            return true;
        if ((is_function || tag == DW_TAG_lexical_block) && dwarf_haspc(&child, address) == 1) {
            if (is_function)
                arrput(*functions, child);
            find_functions(&child, address, functions);
            return true;
        }
    }
    return false;
}

typedef struct {
    const char *file;
    int line;
} Place;

static Place place_of_address(Dwarf_Die *unit, uint64_t address)
{
    Place place = {0};
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    if (row && dwarf_lineno(row, &place.line) == 0)
        place.file = dwarf_linesrc(row, NULL, NULL);
    return place;
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) == 0 ? number : 0;
}

static Place place_of_call(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Place place = {.line = (int)number_of(inlined, DW_AT_call_line)};
    Dwarf_Files *files;
    if (dwarf_getsrcfiles(unit, &files, NULL) == 0)
        place.file = dwarf_filesrc(files, number_of(inlined, DW_AT_call_file), NULL, NULL);
    return place;
}

static Frame *source_frames(Dwarf *dwarf, uint64_t address, const char *module)
{
    Dwarf_Die unit;
    Dwarf_Die *functions = NULL;
    if (!find_unit(dwarf, address, &unit))
        return NULL;
    find_functions(&unit, address, &functions);

    Frame *frames = NULL;
    Place place = place_of_address(&unit, address);
    for (ptrdiff_t i = arrlen(functions) - 1; i >= 0; i--) {
        const char *name = dwarf_diename(&functions[i]);
        int first_line = 0;
        dwarf_decl_line(&functions[i], &first_line);
        Frame frame = {.line = place.line, .inlined = i > 0};
        frame.line_in_function = place.line > 0 ? place.line - first_line : 0;
        frame_name(&frame, name ? name : "?", place.file ? place.file : module);
        arrput(frames, frame);
        place = place_of_call(&unit, &functions[i]);
    }
    arrfree(functions);
    return frames;
}

Frame *debug_info_frames(DebugInfo *info, uint64_t address, const char *module)
{
    GElf_Sym symbol;
    GElf_Off offset;
    const char *name =
        dwfl_module_addrinfo(info->module, address, &offset, &symbol, NULL, NULL, NULL);
    bool named = name && offset < symbol.st_size;

    Frame *frames = info->dwarf ? source_frames(info->dwarf, address, module) : NULL;
    if (!frames && named) {
        /* Where the interpreter has debug information, what lacks it is a runtime library. */
        Frame frame = {.foreign = info->dwarf != NULL};
        char *plain = string_copy_part(name, strcspn(name, ".@"));
        frame_name(&frame, plain, module);
        free(plain);
        arrput(frames, frame);
    }
    array_each (frame, frames)
        frame->huge = named && symbol.st_size >= HUGE_FUNCTION_SIZE;
    return frames;
}
