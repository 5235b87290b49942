/* Analyzes AArch64 code by its encoding classes, and disassembles it with objdump. */
#include "host/compiler/isa/isa.h"
#include "host/os/log.h"
#include "host/os/scoped.h"
#include "host/os/subprocess.h"

#define WORD_BYTES 4

#define RD GENMASK(4, 0)
#define RN GENMASK(9, 5)
#define RA GENMASK(14, 10)
#define RM GENMASK(20, 16)
#define IMM19 GENMASK(23, 5)
#define IMM26 GENMASK(25, 0)

struct pattern {
    uint32_t mask, value;
};

static const struct pattern jump = {0xfc000000, 0x14000000};
static const struct pattern jump_or_return = {0xffbffc1f, 0xd61f0000};
static const struct pattern literal_load = {0x3b000000, 0x18000000};

static bool has_pattern(struct pattern pattern, uint32_t word)
{
    return (word & pattern.mask) == pattern.value;
}

static uint32_t read_word(const struct fragment *fragment, size_t offset)
{
    uint32_t word = 0;
    memcpy(&word, fragment->bytes + offset, MIN(WORD_BYTES, fragment->size - offset));
    return word;
}

/*
 * Returns the target of the signed word offset in `field`. A negative target wraps to a huge value.
 */
static size_t get_target_offset(size_t offset, uint64_t field, uint32_t word)
{
    uint64_t sign = FIELD_GET(field, field) / 2 + 1;
    return offset + WORD_BYTES * ((FIELD_GET(field, word) ^ sign) - sign);
}

/*
 * Returns true if execution would fall into a literal pool: the assembler puts the constants of
 * `ldr x0, =N` after the code, and a stage has no `ret`.
 */
static bool runs_into_literal(const struct fragment *fragment)
{
    size_t literal = SIZE_MAX, skip_end = 0, next = 0;
    for (size_t offset = 0; offset < fragment->size; offset += WORD_BYTES) {
        if (offset == literal && skip_end <= offset)
            return true;
        bool has_fixup = false;
        for (const struct fixup *fixup; (fixup = isa_next_fixup(fragment, &next, offset + 1));)
            has_fixup |= fixup->offset == offset;
        uint32_t word = read_word(fragment, offset);
        if (has_pattern(jump_or_return, word) || (has_fixup && has_pattern(jump, word)))
            return false;
        if (has_pattern(jump, word) && get_target_offset(offset, IMM26, word) <= fragment->size)
            skip_end = MAX(skip_end, get_target_offset(offset, IMM26, word));
        size_t target = get_target_offset(offset, IMM19, word);
        if (has_pattern(literal_load, word) && !has_fixup && offset >= skip_end && target > offset)
            literal = literal > offset ? MIN(literal, target) : target;
    }
    return false;
}

/* Returns the registers that `word` may use. In an unknown class, each field counts as a pair. */
static uint64_t get_register_mask(uint32_t word)
{
    static const struct {
        struct pattern pattern;
        uint64_t fields;
        unsigned count;
    } classes[] = {
        {{0x7c000000, 0x14000000}, 0, 0},                 /* b, bl */
        {{0xff000000, 0x54000000}, 0, 0},                 /* b.cond */
        {{0x7c000000, 0x34000000}, RD, 1},                /* cbz, tbz */
        {{0x1f000000, 0x10000000}, RD, 1},                /* adr, adrp */
        {{0x1f800000, 0x12800000}, RD, 1},                /* movz, movk */
        {{0x1f800000, 0x13800000}, RD | RN | RM, 1},      /* extr */
        {{0x1c000000, 0x10000000}, RD | RN, 1},           /* arithmetic with an immediate */
        {{0x3b000000, 0x39000000}, RD | RN, 1},           /* ldr and str with an unsigned offset */
        {{0xffe08c00, 0xf8208000}, RD | RN | RM, 8},      /* ld64b, st64b */
        {{0x3b200000, 0x38000000}, RD | RN, 1},           /* ldr and str with a signed offset */
        {{0x3b000000, 0x38000000}, RD | RN | RM, 1},      /* with a register offset, and atomics */
        {{0x3a000000, 0x28000000}, RD | RN | RA, 1},      /* ldp, stp */
        {{0x1f000000, 0x1b000000}, RD | RN | RA | RM, 1}, /* madd and the like */
        {{0x0e000000, 0x0a000000}, RD | RN | RM, 1},      /* other arithmetic on registers */
        {{0x0e000000, 0x0e000000}, RD | RN, 1},           /* SIMD and floating point */
        {{0xffc00000, 0xd5000000}, RD, 1},                /* hints, barriers, mrs, msr, dc */
        {{0xffff0000, 0}, 0, 0},                          /* udf, as in a marker */
        {{0, 0}, RD | RN | RA | RM, 2},
    };
    static const uint64_t fields[] = {RD, RN, RA, RM};
    size_t class = 0;
    while (!has_pattern(classes[class].pattern, word))
        class += 1;
    uint64_t used = 0;
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
        if (classes[class].fields & fields[i])
            used |= (BIT(classes[class].count) - 1) << FIELD_GET(fields[i], word);
    return used;
}

/* Returns the registers that no instruction of `fragment` may use. */
static uint32_t find_unused_registers(const struct fragment *fragment)
{
    uint32_t mask = fragment->size ? UINT32_MAX : 0;
    for (size_t offset = 0; offset < fragment->size; offset += WORD_BYTES)
        mask &= (uint32_t)~get_register_mask(read_word(fragment, offset));
    return mask;
}

bool a64_inspect_fragment(const struct kernel *, struct fragment *fragment,
                          const char **error_token, struct error *error)
{
    if (fragment->size % WORD_BYTES && fragment->stage != STAGE_TEXT)
        return fail(error, "the %s stage has %zu bytes, but AArch64 instructions have 4 each",
                    stage_get_name(fragment->stage), fragment->size);
    fragment->unused_register_mask = find_unused_registers(fragment);
    fragment->instruction_count = fragment->size / WORD_BYTES;
    for (size_t i = 0; i < fragment->fixup_count && fragment->instruction_count >= 2; i++)
        fragment->instruction_count -=
            fixup_is_marker(fragment->fixups[i].kind) ? MARKER_SIZE / WORD_BYTES : 0;
    if (fragment->stage == STAGE_TEXT || !runs_into_literal(fragment))
        return true;
    *error_token = "ldr";
    return fail(error, "the code would run into the constant that ldr loads; use bc_set instead");
}

/* X19 to X27 are preserved by calls to Linux and to firmware. The loop changes no flag. */
int a64_choose_loop_register(const struct kernel *kernel)
{
    uint64_t used = 0;
    for (size_t i = 0; i < kernel->fragment_count && kernel->fragments[i].stage != STAGE_DATA; i++)
        for (size_t offset = 0; offset < kernel->fragments[i].size; offset += WORD_BYTES)
            used |= get_register_mask(read_word(&kernel->fragments[i], offset));
    for (int reg = 27; reg >= 19; reg--)
        if (!(used & BIT(reg)))
            return reg;
    return -1;
}

/* objdump's output for the current fragment, and the position of its next unread line. */
static struct {
    struct text text;
    const char *next;
} listing;

static void run_objdump(const struct fragment *fragment)
{
    SCOPED_ARENA arena = {};
    SCOPED_FILE file;
    memory_file_create(&file, fragment->bytes, fragment->size);
    const char *tool = isa_get_tool(&arena, &isa_aarch64, "objdump");
    const char *arguments[] = {tool,      "-Dz",  "-bbinary", "-maarch64", "--no-show-raw-insn",
                               file.path, nullptr};
    struct error error;
    text_truncate(&listing.text, 0);
    if (!subprocess_execute(arguments, SUBPROCESS_LIMITED, &listing.text, &error))
        log_message("--show-code: %.200s", error.message);
    listing.next = text_string(&listing.text);
}

/* Lines read "  1c:<tab>ldr<tab>x0, [x1]<tab>// comment". */
static bool append_objdump_line(size_t offset, struct text *out)
{
    while (*listing.next) {
        char *cursor;
        size_t line_offset = strtoul(listing.next, &cursor, 16);
        listing.next = cursor + strcspn(cursor, "\n");
        listing.next += *listing.next != '\0';
        if (line_offset != offset || strncmp(cursor, ":\t", 2) != 0)
            continue;
        for (cursor += 2;
             *cursor && *cursor != '\n' && strncmp(cursor + strspn(cursor, " \t"), "//", 2) != 0;
             cursor++)
            text_append(out, *cursor == '\t' ? " " : cursor, 1);
        return true;
    }
    return false;
}

size_t a64_disassemble_instruction(const struct fragment *fragment, size_t offset, struct text *out)
{
    if (offset == 0)
        run_objdump(fragment);
    const char *marker = isa_get_marker(&isa_aarch64, fragment, offset);
    if (marker) {
        text_add(out, marker);
        return MARKER_SIZE;
    }
    if (!append_objdump_line(offset, out))
        text_printf(out, ".inst 0x%08x", read_word(fragment, offset));
    return MIN(WORD_BYTES, fragment->size - offset);
}
