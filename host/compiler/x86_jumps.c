/*
 * An assembler always gives a jump into another section its near (32-bit) form. This file marks the
 * jumps that would have been relaxed within one section, so that the linker can shorten them
 * (bench/codegen/linker_layout.c).
 */
#include "host/compiler/builder.h"
#include "host/compiler/syntax/rewrite.h"

#include <Zydis/Zydis.h>

/* A RIP-relative displacement or branch offset. */
struct reference {
    size_t start, end; /* of the instruction */
    struct fixup fixup;
    struct fixup *existing; /* null if the assembler has filled in the field */
};

struct relaxer {
    struct builder *builder;
    size_t fragment;
    bool *near_marks;   /* for each byte of the fragment: the source requests the near form */
    size_t pinned_size; /* the code before this offset must keep its size */
    struct reference *references;
    size_t reference_count;
    size_t first_jump, last_jump; /* offsets of the marked jumps; 0 if there is none */
    bool has_pinned_jump;
};

static void read_mark_symbols(struct relaxer *relaxer, size_t section)
{
    const struct object *object = relaxer->builder->object;
    size_t size = object->sections[section].size;
    relaxer->near_marks = arena_alloc(relaxer->builder->arena, size + 1);
    for (size_t i = 0; i < object->symbol_count; i++) {
        const struct symbol *symbol = &object->symbols[i];
        if (symbol->kind == SYMBOL_CONSTANT && strstr(symbol->name, MARK_DISTANCE))
            relaxer->pinned_size = size;
        if (symbol->section != section || (uint64_t)symbol->value > size)
            continue;
        if (strstr(symbol->name, MARK_NEAR))
            relaxer->near_marks[symbol->value] = true;
        if (strstr(symbol->name, MARK_PIN))
            relaxer->pinned_size = MAX(relaxer->pinned_size, (size_t)symbol->value);
    }
}

/*
 * Returns the bytes that the short form saves, or 0. NASM with -O0 shortens only conditional jumps.
 */
static size_t get_saved_bytes(const struct relaxer *relaxer,
                              const ZydisDecodedInstruction *instruction, size_t offset)
{
    if (instruction->raw.imm[0].size != 32 ||
        memchr(relaxer->near_marks + offset, true, instruction->length))
        return 0;
    if (instruction->meta.category == ZYDIS_CATEGORY_COND_BR &&
        instruction->opcode_map == ZYDIS_OPCODE_MAP_0F)
        return JCC_SAVING;
    bool is_jmp = instruction->mnemonic == ZYDIS_MNEMONIC_JMP;
    return is_jmp && relaxer->builder->source->language != LANGUAGE_NASM ? JMP_SAVING : 0;
}

static void add_reference(struct relaxer *relaxer, const ZydisDecodedInstruction *instruction,
                          size_t offset)
{
    auto immediate = &instruction->raw.imm[0];
    bool is_branch = immediate->is_relative;
    size_t field = is_branch ? immediate->offset : instruction->raw.disp.offset;
    int64_t distance = is_branch ? immediate->value.s : instruction->raw.disp.value;
    struct fixup fixup = {
        .offset = offset + field,
        .kind = is_branch && immediate->size == 8 ? FIXUP_RELATIVE_8 : FIXUP_RELATIVE_32,
        .index = relaxer->fragment,
        .addend = (int64_t)(offset + field) + distance,
        .saving = is_branch ? get_saved_bytes(relaxer, instruction, offset) : 0,
    };
    ARENA_PUSH(
        relaxer->builder->arena, relaxer->references, relaxer->reference_count,
        (struct reference){.start = offset, .end = offset + instruction->length, .fixup = fixup});
}

static void find_references(struct relaxer *relaxer)
{
    const struct fragment *fragment = &relaxer->builder->fragments[relaxer->fragment];
    struct fixup *next = (struct fixup *)fragment->fixups, *end = next + fragment->fixup_count;
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    for (size_t offset = 0, size; offset < fragment->size; offset += size) {
        ZydisDecodedInstruction instruction;
        while (next < end && next->offset < offset)
            next++;
        /* A fixup at the start of an instruction is a marker or an embedded address. */
        if (next < end && next->offset == offset) {
            size = fixup_get_size(next->kind);
            continue;
        }
        bool ok = ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
            &decoder, nullptr, fragment->bytes + offset, fragment->size - offset, &instruction));
        size = ok ? instruction.length : 1;
        if (!ok || !(instruction.attributes & ZYDIS_ATTRIB_IS_RELATIVE))
            continue;
        add_reference(relaxer, &instruction, offset);
        struct reference *reference = &relaxer->references[relaxer->reference_count - 1];
        if (next < end && next->offset == reference->fixup.offset)
            reference->existing = next;
        else if (next < end && next->offset < reference->fixup.offset + 1)
            relaxer->reference_count--;
    }
}

/* Marks the jumps to another fragment of the same stage as shortenable. */
static void mark_crossing_jumps(struct relaxer *relaxer, const bool *is_stage_code)
{
    const struct fragment *fragments = relaxer->builder->fragments;
    for (size_t i = 0; i < relaxer->reference_count; i++) {
        const struct reference *reference = &relaxer->references[i];
        struct fixup *fixup = reference->existing;
        if (!fixup || !reference->fixup.saving || fixup->kind != FIXUP_RELATIVE_32 ||
            fixup->target != TARGET_FRAGMENT || !is_stage_code[fixup->index] ||
            fragments[fixup->index].stage != fragments[relaxer->fragment].stage)
            continue;
        if (reference->start < relaxer->pinned_size) {
            relaxer->has_pinned_jump = true;
            continue;
        }
        fixup->saving = reference->fixup.saving;
        if (!relaxer->first_jump)
            relaxer->first_jump = fixup->offset;
        relaxer->last_jump = fixup->offset;
    }
}

/* A reference within the fragment may span a jump that shrinks, so it needs a fixup too. */
static void add_inner_fixups(struct relaxer *relaxer)
{
    struct fragment *fragment = &relaxer->builder->fragments[relaxer->fragment];
    struct fixup *fixups = nullptr;
    const struct fixup *old = fragment->fixups;
    size_t count = 0, next = 0;
    for (size_t i = 0; i < relaxer->reference_count; i++) {
        const struct reference *reference = &relaxer->references[i];
        while (next < fragment->fixup_count && old[next].offset < reference->fixup.offset)
            ARENA_PUSH(relaxer->builder->arena, fixups, count, old[next++]);
        if (reference->existing)
            continue;
        struct fixup fixup = reference->fixup;
        size_t target = (size_t)fixup.addend + reference->end - fixup.offset;
        if (reference->start < relaxer->pinned_size)
            fixup.saving = 0;
        if (target <= fragment->size && MAX(target, reference->end) > relaxer->first_jump &&
            MIN(target, reference->start) < relaxer->last_jump)
            ARENA_PUSH(relaxer->builder->arena, fixups, count, fixup);
    }
    while (next < fragment->fixup_count)
        ARENA_PUSH(relaxer->builder->arena, fixups, count, old[next++]);
    fragment->fixups = fixups;
    fragment->fixup_count = count;
}

static bool refers_to_own_stage(const struct fragment *fragments, size_t index)
{
    for (size_t i = 0; i < fragments[index].fixup_count; i++) {
        const struct fixup *fixup = &fragments[index].fixups[i];
        if (fixup->kind == FIXUP_RELATIVE_32 && fixup->target == TARGET_FRAGMENT &&
            fragments[fixup->index].stage == fragments[index].stage)
            return true;
    }
    return false;
}

bool x86_mark_jumps(struct builder *builder)
{
    const struct object *object = builder->object;
    bool *is_stage_code = arena_alloc(builder->arena, builder->fragment_count);
    bool has_pinned_jump = false;
    for (size_t i = 0; i < object->section_count; i++)
        if (builder->section_fragments[i] != NO_FRAGMENT)
            is_stage_code[builder->section_fragments[i]] = object_is_stage_section(object, i);
    for (size_t i = 0; i < object->section_count; i++) {
        size_t fragment = builder->section_fragments[i];
        if (fragment == NO_FRAGMENT || !is_stage_code[fragment] ||
            !refers_to_own_stage(builder->fragments, fragment))
            continue;
        struct relaxer relaxer = {.builder = builder, .fragment = fragment};
        read_mark_symbols(&relaxer, i);
        find_references(&relaxer);
        mark_crossing_jumps(&relaxer, is_stage_code);
        if (relaxer.first_jump)
            add_inner_fixups(&relaxer);
        has_pinned_jump |= relaxer.has_pinned_jump;
    }
    return !has_pinned_jump;
}
