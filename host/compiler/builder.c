/* Converts sections to fragments and relocations to fixups. Unreachable sections are dropped. */
#include "host/compiler/builder.h"

#include "host/compiler/block/adapt.h"
#include "host/compiler/debug/debug_info.h"
#include "host/compiler/output_arrays.h"

static const char near_jump_warning[] =
    "a jump across a bc_ directive keeps its near form, because the source depends on its size "
    "through an alignment or a difference of labels; use bc_align, or ask for the near form with "
    "{disp32}, or in NASM near";

struct builder *builder_create(struct compiler *compiler, const struct source *source,
                               const struct object *object, struct kernel *kernel)
{
    struct arena *arena = compiler->arena;
    struct builder *builder = arena_alloc(arena, sizeof(*builder));
    *builder = (struct builder){.arena = arena,
                                .error = compiler->error,
                                .compiler = compiler,
                                .isa = compiler_get_isa(compiler),
                                .source = source,
                                .object = object,
                                .kernel = kernel};
    builder->section_fragments = arena_alloc(arena, object->section_count * sizeof(size_t));
    for (size_t i = 0; i < object->section_count; i++)
        builder->section_fragments[i] = NO_FRAGMENT;
    *kernel = (struct kernel){
        .name = source->name,
        .arch = builder->isa->name,
        .basic_block.is_enabled =
            compiler->job->compile.block && !language_is_c_family(source->language),
        .params = builder->params,
        .buffers = builder->buffers,
        .expectations = builder->expectations,
        .outputs = builder->outputs,
        .output_arrays = builder->output_arrays,
        .figures = builder->figures,
        .confirmations = builder->confirmations,
    };
    return builder;
}

size_t builder_add_fragment(struct builder *builder, struct fragment fragment)
{
    ARENA_PUSH(builder->arena, builder->fragments, builder->fragment_count, fragment);
    return builder->fragment_count - 1;
}

size_t builder_add_section(struct builder *builder, size_t index, enum stage stage)
{
    const struct section *section = &builder->object->sections[index];
    ARENA_PUSH(builder->arena, builder->pending_sections, builder->pending_count, index);
    struct fragment fragment = {
        .stage = stage,
        .bytes = section->bytes,
        .size = section->bytes ? section->size : 0,
        .zero_count = section->bytes ? 0 : section->size,
        .align = section->align > 1 ? arena_printf(builder->arena, "%zu", section->align) : nullptr,
    };
    return builder->section_fragments[index] = builder_add_fragment(builder, fragment);
}

bool builder_reserve_bytes(struct builder *builder, size_t byte_count, size_t zero_count)
{
    if (byte_count > KERNEL_MAX_BYTES - builder->byte_count)
        return fail(builder->error, "a kernel's code, data and inputs may take at most %lu MiB",
                    KERNEL_MAX_BYTES / MiB);
    if (zero_count > KERNEL_MAX_ZEROS - builder->zero_count)
        return fail(builder->error, "zeroed data may take at most %lu MiB; a buffer has no limit",
                    KERNEL_MAX_ZEROS / MiB);
    builder->byte_count += byte_count;
    builder->zero_count += zero_count;
    return true;
}

static bool resolve_undefined(struct builder *builder, const char *name, struct definition *target)
{
    if (strncmp(name, VALUE_PREFIX, strlen(VALUE_PREFIX)) == 0)
        name += strlen(VALUE_PREFIX);
    if (!builder_find_definition(builder, name) && !builder_declare_session_buffer(builder, name))
        return false;
    const struct definition *definition = builder_find_definition(builder, name);
    if (definition) {
        *target = *definition;
        return true;
    }
    if (builder->kernel->basic_block.is_enabled) {
        target->target = TARGET_ABSOLUTE;
        target->index = block_get_symbol_address(builder->arena, &builder->undefined_symbols, name);
        return true;
    }
    return fail(builder->error, "'%s' is not a register, a label or a declared name", name);
}

static bool resolve_in_section(struct builder *builder, const struct symbol *symbol,
                               struct definition *target)
{
    const struct section *section = &builder->object->sections[symbol->section];
    if (section->is_thread_local)
        return fail(builder->error, "'%s' is thread-local, and a kernel has no thread storage",
                    symbol->name);
    if (builder->section_fragments[symbol->section] == NO_FRAGMENT) {
        /* Stage code without a fragment is in another snippet, or in .text outside any stage. */
        bool is_stage_code = !language_is_c_family(builder->source->language) &&
                             object_is_stage_section(builder->object, symbol->section);
        if (is_stage_code || !section->is_allocated)
            return fail(builder->error, "a label in %s is in no stage of the kernel",
                        section->name);
        builder_add_section(builder, symbol->section,
                            section->is_code && section->bytes ? STAGE_TEXT : STAGE_DATA);
    }
    target->target = TARGET_FRAGMENT;
    target->index = builder->section_fragments[symbol->section];
    return true;
}

/* Sets the target of `fixup`. A constant is added to the addend, with TARGET_KIND_COUNT. */
static bool resolve_symbol(struct builder *builder, const struct symbol *symbol,
                           struct fixup *fixup)
{
    struct definition target = {.target = TARGET_KIND_COUNT};
    if (symbol->kind == SYMBOL_UNSUPPORTED)
        return fail(builder->error, "'%s' is a common symbol or an ifunc, which cannot be linked",
                    symbol->name);
    if (symbol->kind == SYMBOL_UNDEFINED && !resolve_undefined(builder, symbol->name, &target))
        return false;
    if (symbol->kind == SYMBOL_IN_SECTION && !resolve_in_section(builder, symbol, &target))
        return false;
    fixup->target = target.target;
    fixup->index = target.target == TARGET_ABSOLUTE ? 0 : target.index;
    bool is_number = target.target == TARGET_KIND_COUNT || target.target == TARGET_ABSOLUTE;
    uint64_t constant = is_number ? target.index : 0;
    fixup->addend = (int64_t)((uint64_t)fixup->addend + (uint64_t)symbol->value + constant);
    return true;
}

/* Recovers the name of a local label, which a relocation gives as a section and an offset. */
static const char *find_label_name(const struct object *object, const struct symbol *symbol,
                                   const struct fixup *fixup)
{
    int64_t offset = fixup_get_target_offset(fixup);
    const struct symbol *best = nullptr;
    if (symbol->kind != SYMBOL_IN_SECTION)
        return symbol->name;
    for (size_t i = 0; i < object->symbol_count; i++) {
        const struct symbol *label = &object->symbols[i];
        if (label->kind == SYMBOL_IN_SECTION && label->section == symbol->section &&
            !strchr(".$", *label->name) && !strstr(label->name, "bc.") && label->value >= offset &&
            (!best || label->value < best->value))
            best = label;
    }
    return best ? best->name : "a label";
}

static bool check_target(struct builder *builder, enum stage from, const struct fixup *fixup)
{
    if ((fixup->target == TARGET_BUFFER || fixup->target == TARGET_PHYSICAL) &&
        !fixup_is_wide(fixup->kind))
        return fail(builder->error, "a buffer's address needs 64 bits: load it with bc_set");
    if (fixup->target != TARGET_FRAGMENT)
        return !fixup_is_relative(fixup->kind) || fixup->target == TARGET_ABSOLUTE ||
               fail(builder->error, "a number is used as the address of code or data");
    enum stage to = builder->fragments[fixup->index].stage;
    if (to == STAGE_DATA && (fixup->kind == FIXUP_ADR || fixup->kind == FIXUP_BRANCH_19))
        return fail(builder->error, "data is too far from code for this instruction: use adrp and "
                                    ":lo12:, or bc_set");
    return to == from || to >= STAGE_TEXT ||
           fail(builder->error,
                "the label is in the %s stage, which the %s stage cannot refer to; put shared code "
                "under bc_text, and variables in a data section",
                stage_get_name(to), stage_get_name(from));
}

/*
 * Makes `fixup` refer to a GOT slot that holds its target's address, as position-independent code
 * such as libgcc's expects. Two instructions may each hold part of a slot's address, so each target
 * has only one slot.
 */
static void redirect_to_got_slot(struct builder *builder, struct fixup *fixup, int64_t addend)
{
    struct fixup slot = {.kind = FIXUP_ABSOLUTE_64,
                         .target = fixup->target,
                         .index = fixup->index,
                         .addend = fixup->addend - addend};
    size_t i = 0;
    for (; i < MIN(builder->got_slot_count, KERNEL_MAX_FRAGMENTS); i++) {
        const struct fixup *other = builder->fragments[builder->got_slots[i]].fixups;
        if (other->index == slot.index && other->addend == slot.addend)
            break;
    }
    if (i == builder->got_slot_count) {
        struct fragment fragment = {.stage = STAGE_DATA, .size = 8, .align = "8", .fixup_count = 1};
        fragment.bytes = arena_alloc(builder->arena, 8);
        fragment.fixups = memcpy(arena_alloc(builder->arena, sizeof(slot)), &slot, sizeof(slot));
        ARENA_PUSH(builder->arena, builder->got_slots, builder->got_slot_count,
                   builder_add_fragment(builder, fragment));
    }
    fixup->index = builder->got_slots[i];
    fixup->addend = addend;
}

/* In a disassembled block, a branch may have a number as its target. That is outside the block. */
static void convert_numeric_target(struct builder *builder, struct fixup *fixup)
{
    if (fixup->target != TARGET_KIND_COUNT || !fixup_is_relative(fixup->kind))
        return;
    const char *name = arena_printf(builder->arena, "0x%lx", fixup_get_target_offset(fixup));
    uint64_t address = block_get_symbol_address(builder->arena, &builder->undefined_symbols, name);
    fixup->target = TARGET_ABSOLUTE;
    fixup->index = 0;
    fixup->addend = (int64_t)address - fixup_get_bias(fixup->kind);
}

static bool convert_relocation(struct builder *builder, size_t section,
                               const struct relocation *relocation, struct fixup *fixup)
{
    const struct symbol *symbol = &builder->object->symbols[relocation->symbol];
    struct fragment fragment = builder->fragments[builder->section_fragments[section]];
    *fixup = (struct fixup){.offset = relocation->offset, .addend = relocation->addend};
    bool is_got;
    if (!resolve_symbol(builder, symbol, fixup)) {
        builder->error_token = symbol->name;
        return false;
    }
    bool ok = builder->isa->get_fixup_kind(relocation->type, &fixup->kind, &is_got, builder->error);
    if (ok && (fixup->offset >= fragment.size ||
               fixup_get_size(fixup->kind) > fragment.size - fixup->offset))
        ok = fail(builder->error, "the object file is malformed");
    if (ok && builder->kernel->basic_block.is_enabled)
        convert_numeric_target(builder, fixup);
    if (ok && is_got && fixup->target == TARGET_FRAGMENT)
        redirect_to_got_slot(builder, fixup,
                             fixup->kind == FIXUP_RELATIVE_32 ? relocation->addend : 0);
    if (ok && check_target(builder, fragment.stage, fixup))
        return true;
    builder->error_token = find_label_name(builder->object, symbol, fixup);
    return *builder->error_token && fail_in(builder->error, "%s", builder->error_token);
}

/*
 * Returns true if `relocation` is one that a basic block leaves as 0, such as the offset of a
 * thread-local variable. The symbol is then listed as undefined.
 */
static bool skip_relocation(struct builder *builder, const struct relocation *relocation)
{
    const struct symbol *symbol = &builder->object->symbols[relocation->symbol];
    bool is_outside =
        symbol->kind == SYMBOL_IN_SECTION
            ? builder->object->sections[symbol->section].is_thread_local
            : symbol->kind == SYMBOL_UNDEFINED && !builder_find_definition(builder, symbol->name);
    if (!builder->kernel->basic_block.is_enabled || !is_outside ||
        builder->isa->get_fixup_kind(relocation->type, &(enum fixup_kind){}, &(bool){},
                                     &(struct error){}))
        return false;
    block_get_symbol_address(builder->arena, &builder->undefined_symbols, symbol->name);
    return true;
}

static bool convert_relocations(struct builder *builder, size_t index)
{
    const struct section *section = &builder->object->sections[index];
    size_t size = section->size, count = 0;
    struct fixup *fixups = nullptr;
    if (!builder_reserve_bytes(builder, section->bytes ? size : 0, section->bytes ? 0 : size))
        return false;
    for (size_t i = 0; section->bytes && i < section->relocation_count; i++) {
        struct fixup fixup;
        if (skip_relocation(builder, &section->relocations[i]))
            continue;
        if (!convert_relocation(builder, index, &section->relocations[i], &fixup))
            return false;
        if (fixup.target != TARGET_KIND_COUNT) {
            ARENA_PUSH(builder->arena, fixups, count, fixup);
            continue;
        }
        const char *problem = fixup_apply(fixup.kind, (uint8_t *)section->bytes + fixup.offset, 0,
                                          (uint64_t)fixup.addend);
        if (problem)
            return fail(builder->error, "%ld %s", fixup.addend, problem);
    }
    struct fragment *fragment = &builder->fragments[builder->section_fragments[index]];
    fragment->fixups = fixups;
    fragment->fixup_count = count;
    isa_add_markers(builder->arena, builder->isa, fragment);
    return true;
}

static void sort_by_stage(struct builder *builder)
{
    size_t total = builder->fragment_count, count = 0;
    struct fragment *sorted = arena_alloc(builder->arena, total * sizeof(*sorted));
    size_t *new_indices = arena_alloc(builder->arena, total * sizeof(*new_indices));
    /* The fixed fragments of a stage come last. */
    for (unsigned key = 0; key < 2 * STAGE_COUNT; key++)
        for (size_t i = 0; i < total; i++)
            if (2 * builder->fragments[i].stage + builder->fragments[i].is_fixed == key)
                sorted[new_indices[i] = count++] = builder->fragments[i];
    for (size_t i = 0; i < count; i++) {
        struct fixup *fixups = (struct fixup *)sorted[i].fixups;
        for (size_t f = 0; f < sorted[i].fixup_count; f++)
            if (fixups[f].target == TARGET_FRAGMENT && !fixup_is_marker(fixups[f].kind))
                fixups[f].index = new_indices[fixups[f].index];
    }
    for (size_t i = 0; i < builder->kernel->patch_count; i++)
        if (builder->patches[i].target == TARGET_FRAGMENT)
            builder->patches[i].index = new_indices[builder->patches[i].index];
    for (size_t i = 0; i < builder->kernel->output_count; i++)
        builder->outputs[i].fragment_index = new_indices[builder->outputs[i].fragment_index];
    for (size_t i = 0; i < builder->object->section_count; i++)
        if (builder->section_fragments[i] != NO_FRAGMENT)
            builder->section_fragments[i] = new_indices[builder->section_fragments[i]];
    builder->kernel->fragments = builder->fragments = sorted;
    builder->kernel->fragment_count = count;
}

static bool reject_constructors(struct builder *builder)
{
    const struct object *object = builder->object;
    for (size_t i = 0; i < object->section_count; i++) {
        const struct section *section = &object->sections[i];
        if (!section->is_init_array || !section->relocation_count)
            continue;
        const struct symbol *symbol = &object->symbols[section->relocations[0].symbol];
        struct fixup fixup = {.addend = symbol->value + section->relocations[0].addend};
        builder->error_token = find_label_name(object, symbol, &fixup);
        return fail(builder->error, "the constructor '%s' would never run; call it from bc_once",
                    builder->error_token);
    }
    return true;
}

bool builder_finish_kernel(struct builder *builder)
{
    const struct source *source = builder->source;
    if (!reject_constructors(builder) || !builder_check_expressions(builder))
        return false;
    if (!builder_resolve_figures(builder))
        return false;
    for (size_t i = 0; i < builder->pending_count; i++)
        if (!convert_relocations(builder, builder->pending_sections[i]))
            return false;
    if (!arrays_resolve_appends(builder))
        return false;
    if (builder->fragment_count > KERNEL_MAX_FRAGMENTS)
        return fail(builder->error, "a kernel may have at most %d code and data fragments",
                    KERNEL_MAX_FRAGMENTS);
    sort_by_stage(builder);
    if (builder->isa == &isa_x86_64 && !language_is_c_family(source->language) &&
        !x86_mark_jumps(builder))
        compiler_add_warning(builder->compiler, arena_printf(builder->arena, "%.200s: %s",
                                                             source->name, near_jump_warning));
    if (builder->kernel->basic_block.is_enabled)
        block_adapt_kernel(builder->arena, builder->isa, builder->kernel,
                           &builder->undefined_symbols);
    if (!isa_inspect_kernel(builder->arena, builder->isa, builder->kernel, &builder->error_token,
                            builder->error))
        return false;
    bool is_detailed = compiler_needs_debug_info(builder->compiler);
    if (!builder->kernel->is_hosted && (is_detailed || language_is_c_family(source->language)))
        builder->kernel->debug_info = debug_generate_info(
            &(struct debug_state){.arena = builder->arena,
                                  .isa = builder->isa,
                                  .source = source,
                                  .kernel = builder->kernel,
                                  .image = builder->object->image,
                                  .is_detailed = is_detailed,
                                  .object = builder->object,
                                  .section_fragments = builder->section_fragments});
    return true;
}
