/* Names the code of a static executable after its symbols. */
#include "host/compiler/debug/program_info.h"

#include <libiberty/demangle.h>

#define MAX_NAME_LENGTH 240

struct code_symbol {
    uint64_t address, size;
    const char *name, *file;
    enum { KIND_FUNCTION, KIND_LABEL, KIND_SECTION } kind; /* in order of preference */
    bool is_indirect;                                      /* the resolver of an ifunc */
};

struct symbol_table {
    struct debug_state *state;
    Elf *elf;
    struct code_symbol *symbols;
    size_t count;
};

/* Returns the length of `symbol` without the suffix that a compiler gives to a copy or a part. */
static size_t get_length_without_suffix(const char *symbol)
{
    static const char *const suffixes[] = {".cold",  ".constprop",  ".isra",    ".llvm.",
                                           ".part.", ".localalias", ".lto_priv"};
    size_t length = strlen(symbol);
    for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
        const char *suffix = strstr(symbol, suffixes[i]);
        if (suffix && suffix > symbol && suffix[-1] != '.')
            length = MIN(length, (size_t)(suffix - symbol));
    }
    return length;
}

const char *debug_demangle(struct arena *arena, const char *symbol)
{
    const char *name = arena_copy(arena, symbol, get_length_without_suffix(symbol));
    /* Rust's older symbols are also valid as those of C++. */
    char *demangled =
        rust_demangle(name, DMGL_NO_OPTS) ?: cplus_demangle_v3(name, DMGL_PARAMS | DMGL_RET_DROP);
    if (demangled)
        name = arena_printf(arena, "%.*s%s", MAX_NAME_LENGTH, demangled,
                            strlen(demangled) > MAX_NAME_LENGTH ? "..." : "");
    free(demangled);
    return name;
}

static void add_symbol(struct symbol_table *table, struct code_symbol symbol)
{
    if (symbol.name && *symbol.name && symbol.address - PROGRAM_ADDRESS < table->state->code_size)
        ARENA_PUSH(table->state->arena, table->symbols, table->count, symbol);
}

static void read_symbols(struct symbol_table *table, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Data *data = elf_getdata(section, nullptr);
    const char *file = nullptr;
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(table->elf, header->sh_link, symbol.st_name);
        unsigned type = GELF_ST_TYPE(symbol.st_info);
        GElf_Shdr owner;
        if (name && type == STT_FILE)
            file = debug_is_memory_file_name(name) ? nullptr : name;
        if (!name || strchr(".$", *name) ||
            (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
            !gelf_getshdr(elf_getscn(table->elf, symbol.st_shndx), &owner) ||
            !(owner.sh_flags & SHF_EXECINSTR) || symbol.st_value < owner.sh_addr)
            continue;
        add_symbol(table, (struct code_symbol){symbol.st_value, symbol.st_size, name,
                                               i < (int)header->sh_info ? file : nullptr,
                                               type == STT_NOTYPE ? KIND_LABEL : KIND_FUNCTION,
                                               type == STT_GNU_IFUNC});
    }
}

/* Of the aliases of one address, the public name comes first: `malloc`, not `__libc_malloc`. */
static int compare_symbols(const void *a, const void *b)
{
    const struct code_symbol *first = a, *second = b;
    if (first->address != second->address)
        return first->address < second->address ? -1 : 1;
    int order = (int)first->kind - (int)second->kind;
    order = order ?: (int)strspn(first->name, "_") - (int)strspn(second->name, "_");
    order = order ?: (int)strlen(first->name) - (int)strlen(second->name);
    return order ?: strcmp(first->name, second->name);
}

/* Returns the name of the ifunc whose address the start-up code stores at `slot`, or null. */
static const char *find_indirect_name(const struct symbol_table *table, uint64_t slot)
{
    const struct code_symbol *best = nullptr;
    for (Elf_Scn *section = nullptr; (section = elf_nextscn(table->elf, section));) {
        GElf_Shdr header;
        GElf_Rela relocation;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
            continue;
        for (int i = 0; gelf_getrela(elf_getdata(section, nullptr), i, &relocation); i++) {
            for (size_t k = 0; relocation.r_offset == slot && k < table->count; k++) {
                const struct code_symbol *symbol = &table->symbols[k];
                if (symbol->is_indirect && symbol->address == (uint64_t)relocation.r_addend &&
                    (!best || compare_symbols(symbol, best) < 0))
                    best = symbol;
            }
        }
    }
    return best ? best->name : nullptr;
}

/* Returns the address of the slot that a PLT entry at `address` jumps through, or 0. */
static uint64_t decode_plt_entry(const struct isa *isa, struct bytes code, uint64_t address)
{
    enum : uint32_t { ENDBR64 = 0xfa1e0ff3, BND = 0xf2, JMP_RIP_RELATIVE = 0x25ff };
    enum : uint32_t { BTI_C = 0xd503245f, ADRP_MASK = 0x9f00001f, ADRP_X16 = 0x90000010 };
    uint64_t word = bytes_read_le(code, 0, 4);
    size_t offset = word == ENDBR64 || word == BTI_C ? 4 : 0;
    if (isa == &isa_x86_64) {
        offset += bytes_read_le(code, offset, 1) == BND;
        int32_t displacement = (int32_t)bytes_read_le(code, offset + 2, 4);
        bool is_jump = bytes_read_le(code, offset, 2) == JMP_RIP_RELATIVE;
        return is_jump ? address + offset + 6 + (uint64_t)displacement : 0;
    }
    /* adrp x16, PAGE; ldr x17, [x16, OFFSET]. The slots follow the code. */
    uint64_t adrp = bytes_read_le(code, offset, 4), load = bytes_read_le(code, offset + 4, 4);
    uint64_t page_count = FIELD_GET(GENMASK(23, 5), adrp) << 2 | FIELD_GET(GENMASK(30, 29), adrp);
    uint64_t page = ((address + offset) / (4 * KiB) + page_count) * (4 * KiB);
    return (adrp & ADRP_MASK) == ADRP_X16 ? page + 8 * FIELD_GET(GENMASK(21, 10), load) : 0;
}

/* A call of an ifunc, such as memcpy(), goes through an entry that has no symbol. */
static void add_plt_entries(struct symbol_table *table, Elf_Scn *section, uint64_t address)
{
    constexpr size_t ENTRY_ALIGNMENT = 8;
    const Elf_Data *data = elf_getdata(section, nullptr);
    for (size_t offset = 0; data && offset < data->d_size; offset += ENTRY_ALIGNMENT) {
        struct bytes code = bytes_slice((struct bytes){data->d_buf, data->d_size}, offset, 16);
        uint64_t slot = decode_plt_entry(table->state->isa, code, address + offset);
        const char *name = slot ? find_indirect_name(table, slot) : nullptr;
        if (name)
            add_symbol(table, (struct code_symbol){
                                  address + offset,
                                  .name = arena_printf(table->state->arena, "%s@plt", name)});
    }
}

static void read_sections(struct symbol_table *table)
{
    GElf_Shdr header;
    size_t names_index = 0;
    elf_getshdrstrndx(table->elf, &names_index);
    for (Elf_Scn *section = nullptr; (section = elf_nextscn(table->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
            read_symbols(table, section, &header);
    for (Elf_Scn *section = nullptr; (section = elf_nextscn(table->elf, section));) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
            continue;
        const char *name = elf_strptr(table->elf, names_index, header.sh_name);
        add_symbol(table, (struct code_symbol){header.sh_addr, .name = name, .kind = KIND_SECTION});
        if (name && word_is_one_of(name, WORDS(".plt", ".iplt", ".plt.sec")))
            add_plt_entries(table, section, header.sh_addr);
    }
}

static void fill_scopes(struct debug_state *state, size_t start, size_t end, uint32_t scope)
{
    for (size_t offset = start; offset < end; offset++)
        state->byte_scopes[offset] = scope;
}

void debug_read_symbols(struct debug_state *state, Elf *elf)
{
    struct symbol_table table = {.state = state, .elf = elf};
    read_sections(&table);
    if (table.count)
        qsort(table.symbols, table.count, sizeof(*table.symbols), compare_symbols);
    uint32_t scope = DEBUG_NONE;
    size_t start = 0, end = 0; /* of the current function; the padding after it belongs to it */
    for (size_t i = 0; i < table.count; i++) {
        const struct code_symbol *symbol = &table.symbols[i];
        size_t offset = symbol->address - PROGRAM_ADDRESS;
        if (offset == start || (offset < end && symbol->kind != KIND_FUNCTION))
            continue;
        fill_scopes(state, start, offset, scope);
        scope = debug_add_scope(state, debug_demangle(state->arena, symbol->name), symbol->file,
                                DEBUG_NONE);
        start = offset;
        end = offset + symbol->size;
    }
    fill_scopes(state, start, state->code_size, scope);
}
