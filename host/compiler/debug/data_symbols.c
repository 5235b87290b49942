/* Adds the symbols of a kernel's static data to its debug information, for --memory-access. */
#include "host/compiler/debug/program_info.h"

static void add_symbol(struct debug_state *state, const char *name, struct debug_symbol symbol)
{
    symbol.name = debug_demangle(state->arena, name);
    if (symbol.size > 0)
        ARENA_PUSH(state->arena, state->info.symbols, state->info.symbol_count, symbol);
}

/* Returns the data fragment that `symbol` of the object of `state` is a label in, or null. */
static const struct fragment *find_data_fragment(const struct debug_state *state,
                                                 const struct symbol *symbol)
{
    if (symbol->kind != SYMBOL_IN_SECTION || strchr(".$", *symbol->name) ||
        !strncmp(symbol->name, "bc.", 3) ||
        !strcmp(symbol->name, state->object->sections[symbol->section].name))
        return nullptr;
    size_t index = state->section_fragments[symbol->section];
    return index != NO_FRAGMENT && state->kernel->fragments[index].stage == STAGE_DATA
               ? &state->kernel->fragments[index]
               : nullptr;
}

static int compare_symbols(const void *a, const void *b)
{
    const struct symbol *one = a, *other = b;
    if (one->section != other->section)
        return one->section < other->section ? -1 : 1;
    if (one->value != other->value)
        return one->value < other->value ? -1 : 1;
    return strcmp(one->name, other->name);
}

/* A label without a size, as is usual in assembly, extends to the next one. */
void debug_add_object_symbols(struct debug_state *state)
{
    struct symbol *labels =
        arena_alloc(state->arena, state->object->symbol_count * sizeof(*labels));
    size_t count = 0;
    for (size_t i = 0; i < state->object->symbol_count; i++)
        if (find_data_fragment(state, &state->object->symbols[i]))
            labels[count++] = state->object->symbols[i];
    qsort(labels, count, sizeof(*labels), compare_symbols);
    for (size_t i = count, end = 0; i-- > 0;) {
        const struct symbol *label = &labels[i];
        const struct fragment *fragment = find_data_fragment(state, label);
        size_t fragment_size = fragment->size + fragment->zero_count, offset = (size_t)label->value;
        if (i + 1 == count || label[1].section != label->section)
            end = fragment_size;
        else if (label[1].value != label->value)
            end = MIN((size_t)label[1].value, fragment_size);
        if (offset < end)
            add_symbol(
                state, label->name,
                (struct debug_symbol){
                    .fragment = (uint32_t)(fragment - state->kernel->fragments),
                    .offset = (uint32_t)offset,
                    .size = (uint32_t)MIN(label->size ?: end - offset, fragment_size - offset)});
    }
}

void debug_add_program_symbols(struct debug_state *state, Elf *elf)
{
    for (Elf_Scn *section = nullptr; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        GElf_Sym symbol;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
            continue;
        for (int i = 1; gelf_getsym(elf_getdata(section, nullptr), i, &symbol); i++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            uint64_t offset = symbol.st_value - PROGRAM_ADDRESS;
            if (name && *name && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT &&
                offset < PROGRAM_LIMIT && symbol.st_size < PROGRAM_LIMIT)
                add_symbol(state, name,
                           (struct debug_symbol){.fragment = DEBUG_NONE,
                                                 .offset = (uint32_t)offset,
                                                 .size = (uint32_t)symbol.st_size});
        }
    }
}
