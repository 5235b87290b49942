/*
 * Rejects a C or C++ kernel whose work the compiler removed. gcc's tree dumps show that for C. With
 * C++, clang and LTO, the text of bc_body is compared with its machine code instead.
 */
#include "host/compiler/c_build.h"

#include "host/compiler/source/c_text.h"

#include <gelf.h>

#define BODY_NAME "bc_body"

/* Returns false if the last -O option in `flags` is -O0, with which no code is eliminated. */
static bool is_optimized(const struct string_list *flags)
{
    bool optimized = true;
    for (size_t i = 0; i < flags->count; i++)
        if (strncmp(flags->items[i], "-O", 2) == 0)
            optimized = flags->items[i][2] != '0';
    return optimized;
}

/* Returns the bytes of `symbol`, which point into `image`, or none if they are not in the file. */
static struct bytes get_symbol_bytes(Elf *elf, struct bytes image, const GElf_Sym *symbol)
{
    GElf_Shdr section;
    if (!gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section))
        return (struct bytes){};
    size_t offset = section.sh_offset + symbol->st_value - section.sh_addr;
    if (offset > image.size || symbol->st_size > image.size - offset)
        return (struct bytes){};
    return (struct bytes){image.data + offset, symbol->st_size};
}

static struct bytes find_body_code(struct bytes image)
{
    struct bytes code = {};
    Elf *elf = elf_memory((char *)image.data, image.size);
    for (Elf_Scn *section = nullptr; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        GElf_Sym symbol;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
            continue;
        Elf_Data *table = elf_getdata(section, nullptr);
        for (int i = (int)header.sh_info; !code.size && gelf_getsym(table, i, &symbol); i++)
            if (strcmp(elf_strptr(elf, header.sh_link, symbol.st_name) ?: "", BODY_NAME) == 0)
                code = get_symbol_bytes(elf, image, &symbol);
    }
    elf_end(elf);
    return code;
}

static const char *find_in_machine_code(const struct builder *builder, struct bytes image,
                                        const char *const *params)
{
    struct arena *arena = builder->arena;
    struct bytes code = find_body_code(image);
    struct code_summary summary = builder->isa->summarize_function(code);
    if (!code.size || summary.is_opaque || summary.has_loop)
        return nullptr;
    const char *text = c_text_mask_comments(arena, builder->source->text);
    const char *body = c_text_find_body(arena, text, BODY_NAME);
    if (body &&
        (!c_text_has_computation(body) || word_match_pattern("\\b_*asm_*\\b", body, 0, nullptr)))
        return nullptr;
    if (summary.work_count == 0)
        return "nothing uses its results, or they are constants";
    for (size_t i = 0; body && summary.branch_count <= 1 && i < builder->kernel->param_count; i++)
        if (c_text_has_loop_over(arena, body, params[i]))
            return arena_printf(arena, "the loop over %s was eliminated", params[i]);
    bool lost_loops = body && summary.work_count == 1 && c_text_reaches_loop(arena, text, body);
    return lost_loops ? "all loops were eliminated" : nullptr;
}

bool c_build_reject_eliminated_work(struct builder *builder, const struct c_build *build,
                                    struct bytes image)
{
    const struct kernel *kernel = builder->kernel;
    if (!is_optimized(&build->driver->flags) || kernel->skip_reason)
        return true;
    const char *params[KERNEL_MAX_PARAMS];
    for (size_t i = 0; i < kernel->param_count; i++)
        params[i] = builder->params[i].name;
    struct tree_dump *dumps = nullptr;
    size_t dump_count = 0;
    for (size_t i = 0; i < build->inputs.count; i++)
        if (build->units[i].dump.original)
            ARENA_PUSH(builder->arena, dumps, dump_count, build->units[i].dump);
    const char *reason = tree_dump_find_eliminated_work(builder->arena, dumps, dump_count, params,
                                                        kernel->param_count);
    /* The dumps do not show what LTO removes. */
    if (!reason && (!build->units[0].dump.original || build->driver->uses_lto))
        reason = find_in_machine_code(builder, image, params);
    return !reason || fail(builder->error,
                           "the compiler removed the work of bc_body: %s. Pass each result to "
                           "BC_KEEP, and hide with BC_HIDE a value that the compiler could predict",
                           reason);
}
