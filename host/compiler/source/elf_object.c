#include "host/compiler/source/elf_object.h"

#include <gelf.h>

#define FRAGMENT_PREFIX ".bc.piece."

struct reader {
    struct arena *arena;
    Elf *elf;
    struct object *object;
    const struct isa *isa;
};

static const char *read_name(struct reader *reader, size_t table, size_t offset)
{
    const char *name = elf_strptr(reader->elf, table, offset);
    return name ? arena_copy(reader->arena, name, strlen(name)) : "";
}

static bool read_section(struct reader *reader, Elf_Scn *scn, const GElf_Shdr *header)
{
    size_t name_table;
    Elf_Data *data = elf_getdata(scn, nullptr);
    if (elf_getshdrstrndx(reader->elf, &name_table) != 0 || (!data && header->sh_size))
        return false;
    struct section *section = &reader->object->sections[elf_ndxscn(scn)];
    *section = (struct section){
        .name = read_name(reader, name_table, header->sh_name),
        .size = header->sh_size,
        .align = header->sh_addralign,
        .is_allocated = header->sh_flags & SHF_ALLOC,
        .is_code = header->sh_flags & SHF_EXECINSTR,
        .is_thread_local = header->sh_flags & SHF_TLS,
        .is_init_array = header->sh_type == SHT_INIT_ARRAY || header->sh_type == SHT_PREINIT_ARRAY,
    };
    bool needs_bytes = section->is_allocated || strncmp(section->name, ".bc.", 4) == 0;
    if (needs_bytes && header->sh_type != SHT_NOBITS)
        section->bytes =
            (uint8_t *)arena_copy(reader->arena, section->size ? data->d_buf : "", section->size);
    return true;
}

static bool read_symbols(struct reader *reader, Elf_Scn *scn, const GElf_Shdr *header)
{
    struct object *object = reader->object;
    Elf_Data *data = elf_getdata(scn, nullptr);
    GElf_Sym entry;
    for (int i = 0; gelf_getsym(data, i, &entry); i++) {
        struct symbol symbol = {
            .name = read_name(reader, header->sh_link, entry.st_name),
            .kind = SYMBOL_UNSUPPORTED,
            .value = (int64_t)entry.st_value,
            .size = entry.st_size,
            .is_global = GELF_ST_BIND(entry.st_info) != STB_LOCAL,
        };
        unsigned type = GELF_ST_TYPE(entry.st_info);
        if (type == STT_FILE)
            symbol.name = "";
        if (entry.st_shndx == SHN_ABS || i == 0) {
            symbol.kind = SYMBOL_CONSTANT;
        } else if (entry.st_shndx == SHN_UNDEF) {
            symbol.kind = SYMBOL_UNDEFINED;
        } else if (entry.st_shndx < object->section_count && type != STT_GNU_IFUNC) {
            symbol.kind = SYMBOL_IN_SECTION;
            symbol.section = entry.st_shndx;
            if (type == STT_SECTION)
                symbol.name = object->sections[symbol.section].name;
        }
        ARENA_PUSH(reader->arena, object->symbols, object->symbol_count, symbol);
    }
    return true;
}

static bool read_relocations(struct reader *reader, Elf_Scn *scn, const GElf_Shdr *header)
{
    if (header->sh_info >= reader->object->section_count)
        return false;
    struct section *section = &reader->object->sections[header->sh_info];
    Elf_Data *data = elf_getdata(scn, nullptr);
    GElf_Rela entry;
    for (int i = 0; section->is_allocated && gelf_getrela(data, i, &entry); i++) {
        if (GELF_R_SYM(entry.r_info) >= reader->object->symbol_count)
            return false;
        ARENA_PUSH(reader->arena, section->relocations, section->relocation_count,
                   (struct relocation){.offset = entry.r_offset,
                                       .type = GELF_R_TYPE(entry.r_info),
                                       .symbol = GELF_R_SYM(entry.r_info),
                                       .addend = entry.r_addend});
    }
    return true;
}

/* Calls `visit` for each section of `type`, or for all if that is SHT_NULL, until a call fails. */
static bool visit_sections(struct reader *reader, unsigned type,
                           bool (*visit)(struct reader *, Elf_Scn *, const GElf_Shdr *))
{
    for (Elf_Scn *scn = nullptr; (scn = elf_nextscn(reader->elf, scn));) {
        GElf_Shdr header;
        if (!gelf_getshdr(scn, &header))
            return false;
        if ((type == SHT_NULL || header.sh_type == type) && !visit(reader, scn, &header))
            return false;
    }
    return true;
}

/* The directives are NUL-terminated strings. gcc may pad between them. */
static void split_directives(struct reader *reader, const struct section *section)
{
    struct object *object = reader->object;
    const char *start = (const char *)section->bytes;
    for (const char *directive = start; directive < start + section->size;
         directive += strlen(directive) + 1)
        if (*directive)
            ARENA_PUSH(reader->arena, object->directives, object->directive_count, directive);
}

static bool find_directives(struct reader *reader)
{
    struct object *object = reader->object;
    size_t offset_count = 0;
    for (size_t i = 1; i < object->section_count; i++) {
        const struct section *section = &object->sections[i];
        if (!section->bytes)
            continue;
        if (strcmp(section->name, ".text") == 0)
            object->text_section = i;
        if (strcmp(section->name, ".bc.notes") == 0)
            split_directives(reader, section);
        if (strncmp(section->name, FRAGMENT_PREFIX, strlen(FRAGMENT_PREFIX)) == 0)
            ARENA_PUSH(reader->arena, object->fragment_sections, object->fragment_count, i);
        if (strcmp(section->name, ".bc.marks") == 0) {
            object->text_offsets = (uint32_t *)section->bytes;
            offset_count = section->size / sizeof(uint32_t);
        }
    }
    return offset_count == object->fragment_count;
}

static bool read_object(struct reader *reader, struct error *error)
{
    struct object *object = reader->object;
    GElf_Ehdr header;
    if (!gelf_getehdr(reader->elf, &header) || header.e_type != ET_REL ||
        header.e_machine != reader->isa->elf_machine || gelf_getclass(reader->elf) != ELFCLASS64 ||
        elf_getshdrnum(reader->elf, &object->section_count) != 0 || object->section_count == 0)
        return fail(error, "the result is not a 64-bit ELF object for %s", reader->isa->name);
    if (object->section_count >= SHN_LORESERVE)
        return fail(error, "a kernel may have at most %d code and data fragments",
                    KERNEL_MAX_FRAGMENTS);
    object->sections = arena_alloc(reader->arena, object->section_count * sizeof(struct section));
    object->sections[0].name = "";
    if (!visit_sections(reader, SHT_NULL, read_section) ||
        !visit_sections(reader, SHT_SYMTAB, read_symbols))
        return fail(error, "the object file is malformed");
    if (!visit_sections(reader, SHT_RELA, read_relocations) || !find_directives(reader))
        return fail(error, "the object file is malformed");
    return true;
}

bool object_is_stage_section(const struct object *object, size_t section)
{
    return section == object->text_section ||
           strncmp(object->sections[section].name, ".bc.", 4) == 0;
}

bool object_read_elf(struct compiler *compiler, const struct memory_file *file,
                     struct object *object)
{
    *object = (struct object){};
    elf_version(EV_CURRENT);
    struct reader reader = {
        .arena = compiler->arena, .object = object, .isa = compiler_get_isa(compiler)};
    reader.elf = elf_begin(file->descriptor, ELF_C_READ, nullptr);
    /* libelf leaks the sections that it has read before this call. */
    const char *image = elf_rawfile(reader.elf, &object->image.size);
    if (image)
        object->image.data = (uint8_t *)arena_copy(compiler->arena, image, object->image.size);
    bool ok = read_object(&reader, compiler->error);
    elf_end(reader.elf);
    return ok;
}
