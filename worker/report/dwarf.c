#include "worker/report/dwarf.h"

#include <dwarf.h>
#include <inttypes.h>

#include "common/containers.h"
#include "worker/report/machine_code.h"
#include "worker/target/elf_module.h"

/* Bytecode loops are tens of kilobytes long, and the helpers that call them a few. */
enum { HUGE_FUNCTION_SIZE = 12 * 1024, INSTRUCTION_END_MAX = 4 };

struct DebugInfo {
    ElfModule file;
    Dwarf *dwarf; /* NULL if there are only symbols */
};

DebugInfo *debug_info_open(const char *path, const char *debug_folder)
{
    ElfModule file;
    if (!elf_module_open_with(&file, path, debug_folder))
        return NULL;
    DebugInfo *info = allocate(sizeof *info);
    *info = (DebugInfo){file, dwfl_module_getdwarf(file.module, &(Dwarf_Addr){0})};
    return info;
}

void debug_info_close(DebugInfo *info)
{
    if (info)
        elf_module_close(&info->file);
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

static bool is_mangled(const char *symbol)
{
    return symbol && strncmp(symbol, "_Z", 2) == 0;
}

static void name_by_entry(Frame *frame, Dwarf_Die *function, const char *file)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_diename(function);
    const char *symbol =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    name = name ? name : "?";
    frame_name(frame, is_mangled(symbol) ? symbol : name, name, file);
}

/* Inlined code has no return to look for. It must be one piece, which ends at the address. */
static bool is_dead_end(DebugInfo *info, Dwarf_Die *inlined, uint64_t address)
{
    Extent code;
    return dwarf_lowpc(inlined, &code.start) == 0 && dwarf_highpc(inlined, &code.end) == 0 &&
           code.end - address <= INSTRUCTION_END_MAX && code_never_returns(info->file.module, code);
}

/* NULL if no function there has an entry. `place` may then still have the address's line. */
static Frame *source_frames(DebugInfo *info, uint64_t address, const char *module, Place *place)
{
    Dwarf_Die unit;
    Dwarf_Die *functions = NULL;
    if (!info->dwarf || !find_unit(info->dwarf, address, &unit))
        return NULL;
    find_functions(&unit, address, &functions);

    Frame *frames = NULL;
    *place = place_of_address(&unit, address);
    for (ptrdiff_t i = arrlen(functions) - 1; i >= 0; i--) {
        int first_line = 0;
        dwarf_decl_line(&functions[i], &first_line);
        Frame frame = {.line = place->line, .has_source = true, .inlined = i > 0};
        frame.line_in_function = place->line > 0 ? place->line - first_line : 0;
        frame.never_returns = frame.inlined && is_dead_end(info, &functions[i], address);
        name_by_entry(&frame, &functions[i], place->file ? place->file : module);
        arrput(frames, frame);
        *place = place_of_call(&unit, &functions[i]);
    }
    arrfree(functions);
    return frames;
}

static Frame symbol_frame(const char *symbol, uint64_t address, const char *module, Place place)
{
    Frame frame = {.line = place.line, .has_source = place.file != NULL};
    char *name = symbol ? string_copy_part(symbol, strcspn(symbol, ".@"))
                        : string_format("%s+0x%" PRIx64, module, address);
    frame_name(&frame, name, name, place.file ? place.file : symbol ? module : "");
    free(name);
    return frame;
}

/* GCC moves a function's unlikely code, such as its calls of abort, to a symbol of its own. */
static bool is_fragment(const char *symbol)
{
    return symbol && (strstr(symbol, ".cold") || strstr(symbol, ".part."));
}

Frame *debug_info_frames(DebugInfo *info, uint64_t address, const char *module)
{
    GElf_Sym symbol;
    GElf_Off offset;
    const char *name =
        dwfl_module_addrinfo(info->file.module, address, &offset, &symbol, NULL, NULL, NULL);
    name = name && offset < symbol.st_size ? name : NULL;
    Extent code = name ? (Extent){address - offset, address - offset + symbol.st_size}
                       : code_find_function(info->file.module, address);

    Place place = {0};
    Frame *frames = source_frames(info, address, module, &place);
    Frame by_symbol = symbol_frame(name, address, module, place);
    if (!frames)
        arrput(frames, by_symbol);
    /* Line tables alone name a method without its class. */
    if (is_mangled(name) && strcmp(arrlast(frames).function, arrlast(frames).key) == 0) {
        memcpy(arrlast(frames).function, by_symbol.function, sizeof by_symbol.function);
        arrlast(frames).foreign |= by_symbol.foreign;
    }
    bool is_huge = code.end - code.start >= HUGE_FUNCTION_SIZE;
    /* A function without a name is still one function, wherever in it the address is. */
    if (!name && !frames->has_source && !is_huge && code.start > 0)
        memcpy(frames->key, symbol_frame(NULL, code.start, module, place).key, sizeof frames->key);
    array_each (frame, frames)
        frame->huge = is_huge;
    arrlast(frames).never_returns =
        !is_huge && !is_fragment(name) && code_never_returns(info->file.module, code);
    return frames;
}
