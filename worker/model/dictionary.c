#include "worker/model/dictionary.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/hash.h"
#include "worker/target/extension.h"

enum {
    KEPT_MAX = 200 * 1000,
    CONSTANTS_MAX = 50 * 1000,
    CONSTANT_SIZE_MAX = 24,
    LEARNED_SIZE_MAX = 64,
    NEIGHBOURHOOD_BITS = 7,
};

void dictionary_free(Dictionary *dictionary)
{
    for (ptrdiff_t i = 0; i < hmlen(dictionary->kept); i++)
        free((char *)dictionary->kept[i].value.bytes);
    hmfree(dictionary->kept);
    arrfree(dictionary->constants);
    arrfree(dictionary->learned);
}

/* The entry lasts until the next is made. */
static KeptText *entry_of(Dictionary *dictionary, Text text)
{
    uint64_t key = hash_text(text);
    KeptText *kept = hmgetp_null(dictionary->kept, key);
    if (kept)
        return kept;
    Text copy = {memcpy(allocate(text.size + 1), text.bytes, text.size), text.size};
    hmputs(dictionary->kept, ((KeptText){key, copy}));
    return hmgetp(dictionary->kept, key);
}

Text dictionary_keep(Dictionary *dictionary, Text text)
{
    return entry_of(dictionary, text)->value;
}

bool dictionary_is_full(const Dictionary *dictionary)
{
    return hmlen(dictionary->kept) >= KEPT_MAX;
}

bool dictionary_can_learn(Dictionary *dictionary, Text text)
{
    if (text.size == 0 || text.size > LEARNED_SIZE_MAX || dictionary_is_full(dictionary))
        return false;
    const KeptText *kept = hmgetp_null(dictionary->kept, hash_text(text));
    return !kept || !kept->is_learned;
}

void dictionary_learn(Dictionary *dictionary, Text text)
{
    if (!dictionary_can_learn(dictionary, text))
        return;
    KeptText *kept = entry_of(dictionary, text);
    arrput(dictionary->learned, kept->value);
    kept->is_learned = true;
}

void dictionary_mark_incidental(Dictionary *dictionary, Text text)
{
    if (!dictionary_is_full(dictionary))
        entry_of(dictionary, text)->is_incidental = true;
}

bool dictionary_is_incidental(Dictionary *dictionary, Text text)
{
    const KeptText *kept = hmgetp_null(dictionary->kept, hash_text(text));
    return kept && kept->is_incidental;
}

Text dictionary_pick_neighbour(Dictionary *dictionary, Text text, Rng *rng)
{
    const KeptText *kept = hmgetp_null(dictionary->kept, hash_text(text));
    size_t count = arrlenu(dictionary->constants);
    if (!kept || kept->rank == 0 || count == 0)
        return NO_TEXT;
    size_t distance = 1 + rng_below(rng, 2U << rng_below(rng, NEIGHBOURHOOD_BITS));
    size_t step = rng_chance(rng, 0.5) ? distance : count - distance % count;
    return dictionary->constants[(kept->rank - 1 + step) % count];
}

/* Leaves out error messages, which are most of a binary's strings and useless as arguments. */
static bool is_word(Text text)
{
    size_t spaces = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.bytes[i] < ' ' || text.bytes[i] > '~')
            return false;
        spaces += text.bytes[i] == ' ';
    }
    return text.size > 1 && text.size <= CONSTANT_SIZE_MAX && spaces <= 1;
}

static void read_constants(Dictionary *dictionary, Text data)
{
    while (data.size > 0 && arrlen(dictionary->constants) < CONSTANTS_MAX) {
        Text text = text_split(&data, '\0');
        KeptText *kept = is_word(text) ? entry_of(dictionary, text) : NULL;
        if (kept && kept->rank == 0) {
            arrput(dictionary->constants, kept->value);
            kept->rank = (uint32_t)arrlen(dictionary->constants);
        }
    }
}

static void read_sections(Dictionary *dictionary, Elf *elf)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        Elf_Data *data = name && strcmp(name, ".rodata") == 0 ? elf_getdata(section, NULL) : NULL;
        if (data && data->d_buf)
            read_constants(dictionary, (Text){data->d_buf, data->d_size});
    }
}

void dictionary_read_binary(Dictionary *dictionary, const Build *build)
{
    char *path = extension_find(build->folder);
    if (!path)
        path = string_format("%s/%s", build->folder, build->variants[VARIANT_FAST].file);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    if (file < 0)
        return;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    if (elf)
        read_sections(dictionary, elf);
    elf_end(elf);
    close(file);
}
