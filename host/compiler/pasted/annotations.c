#include "host/compiler/pasted/annotations.h"

#include "bench/platform/address_map.h"
#include "host/compiler/syntax/dialect.h"
#include "lib/parse.h"

#include <ctype.h>

#define PREFIX "LLVM-EXEGESIS-"
#define MAX_ARGUMENTS 3
#define MAX_ANNOTATIONS 4096
#define PAGE_BYTES (4 * KiB)

struct memory_definition {
    const char *name;
    struct fixed_mapping content;
    bool is_mapped;
};

struct reader {
    const struct listing *listing;
    struct annotations *annotations;
    struct error *error;
    struct register_setup setup;
    struct memory_definition *definitions;
    size_t definition_count;
    bool needs_scratch_memory;
};

/* Reads the hexadecimal `text` into the zeroed `size` `bytes`, and sets `*digit_count`. */
static bool parse_hex_value(const char *text, uint8_t *bytes, size_t size, size_t *digit_count,
                            struct error *error)
{
    const char *digits = text + (strncasecmp(text, "0x", 2) == 0 ? 2 : 0);
    size_t count = *digit_count = strlen(digits);
    if (!count || strspn(digits, "0123456789abcdefABCDEF") != count)
        return fail(error, "the value '%.100s' is not hexadecimal", text);
    if (count > 2 * size)
        return fail(error, "the value has more than %zu digits", 2 * size);
    for (size_t i = 0; i < count; i++)
        bytes[i / 2] |= (uint8_t)(digit_value(digits[count - 1 - i]) << (i % 2 * 4));
    return true;
}

static char *lower_case(char *text)
{
    for (char *cursor = text; *cursor; cursor++)
        *cursor = (char)tolower((unsigned char)*cursor);
    return text;
}

static bool define_register(struct reader *reader, char **arguments, struct register_setup *setup)
{
    struct register_value value = {};
    return parse_hex_value(arguments[1] ?: "0", value.bytes, sizeof(value.bytes),
                           &value.digit_count, reader->error) &&
           (reader->listing->is_x86 ? x86_define_register : a64_define_register)(
               lower_case(arguments[0]), &value, setup, reader->error);
}

static void free_setup(struct register_setup *setup)
{
    text_free(&setup->special);
    text_free(&setup->general);
    text_free(&setup->stack_pointer);
    text_free(&setup->data);
}

static bool handle_defreg(struct reader *reader, char **arguments)
{
    return define_register(reader, arguments, &reader->setup);
}

/* Any register keeps its initial value. llvm-exegesis passes its scratch memory in RDI. */
static bool handle_livein(struct reader *reader, char **arguments)
{
    [[gnu::cleanup(free_setup)]] struct register_setup unused = {};
    reader->needs_scratch_memory |= reader->listing->is_x86 && !strcasecmp(arguments[0], "rdi");
    return define_register(reader, arguments, &unused);
}

static bool parse_decimal(const char *text, uint64_t *value)
{
    return scan_digits(&text, 10, value) && !*text;
}

static bool handle_mem_def(struct reader *reader, char **arguments)
{
    struct arena *arena = reader->listing->arena;
    uint64_t size;
    if (!parse_decimal(arguments[1], &size) || size == 0 || size > KERNEL_MAX_ZEROS)
        return fail(reader->error, "the size '%.100s' is not a decimal number from 1 to %lu",
                    arguments[1], KERNEL_MAX_ZEROS);
    size_t digit_count, capacity = strlen(arguments[2]);
    uint8_t *pattern = arena_alloc(arena, capacity);
    if (!parse_hex_value(arguments[2], pattern, capacity, &digit_count, reader->error))
        return false;
    if (digit_count % 2)
        return fail(reader->error, "the value has %zu digits, which is no whole number of bytes",
                    digit_count);
    struct fixed_mapping content = {
        .size = size, .pattern = pattern, .pattern_size = digit_count / 2};
    ARENA_PUSH(arena, reader->definitions, reader->definition_count,
               (struct memory_definition){arguments[0], .content = content});
    return true;
}

static bool handle_mem_map(struct reader *reader, char **arguments)
{
    struct annotations *annotations = reader->annotations;
    struct memory_definition *definition = nullptr;
    for (size_t i = 0; i < reader->definition_count; i++)
        if (strcmp(reader->definitions[i].name, arguments[0]) == 0)
            definition = &reader->definitions[i];
    if (!definition)
        return fail(reader->error, "no earlier MEM-DEF defines '%.100s'", arguments[0]);
    uint64_t address;
    if (!parse_decimal(arguments[1], &address) || address % PAGE_BYTES ||
        address > BIT(ADDRESS_BITS) - definition->content.size)
        return fail(reader->error,
                    "the address '%.100s' is not a decimal multiple of %lu below 2^%d",
                    arguments[1], PAGE_BYTES, ADDRESS_BITS);
    if (annotations->mapping_count == KERNEL_MAX_MAPPINGS)
        return fail(reader->error, "a kernel may have at most %d mappings", KERNEL_MAX_MAPPINGS);
    if (!definition->is_mapped)
        definition->content.memory_index = annotations->mapping_count;
    definition->is_mapped = true;
    definition->content.address = (int64_t)address;
    ARENA_PUSH(reader->listing->arena, annotations->mappings, annotations->mapping_count,
               definition->content);
    return true;
}

/* Returns true if an instruction of `listing` names a part of the general register `number`. */
static bool uses_register(const struct listing *listing, uint64_t number)
{
    static const char *const x86_suffixes[] = {"", "d", "w", "b"}, *const a64_prefixes[] = {"x",
                                                                                            "w"};
    size_t count = listing->is_x86 ? ARRAY_SIZE(x86_suffixes) : ARRAY_SIZE(a64_prefixes);
    const char *names[ARRAY_SIZE(x86_suffixes) + 1] = {};
    for (size_t i = 0; i < count; i++)
        names[i] = listing->is_x86 ? arena_printf(listing->arena, "r%lu%s", number, x86_suffixes[i])
                                   : arena_printf(listing->arena, "%s%lu", a64_prefixes[i], number);
    for (size_t i = 0; i < listing->item_count; i++)
        for (const char *word = listing->items[i].text;
             listing->items[i].kind != ITEM_COMMENT && *word; word += MAX(word_get_length(word), 1))
            if (word_get_length(word) && word_is_one_of(word, names))
                return true;
    return false;
}

/* The other registers are implicit operands of instructions, or belong to the harness. */
static bool handle_loop_register(struct reader *reader, char **arguments)
{
    bool is_x86 = reader->listing->is_x86;
    const char *name = lower_case(arguments[0]);
    uint64_t number;
    if (*name != (is_x86 ? 'r' : 'x') || !parse_decimal(name + 1, &number) ||
        number < (is_x86 ? 8 : 19) || number > (is_x86 ? 15 : 27))
        return fail(reader->error, "the loop can count only in %s",
                    is_x86 ? "R8 to R15" : "X19 to X27");
    if (reader->annotations->loop_register >= 0)
        return fail(reader->error, "the loop register is already set");
    reader->annotations->loop_register = (int)number;
    return !uses_register(reader->listing, number) ||
           fail(reader->error, "the code uses %s, so the loop cannot count in it", name);
}

static bool handle_snippet_address(struct reader *reader, char **)
{
    return fail(reader->error, "barecount chooses the address of the code; remove the annotation, "
                               "and use --align and --align-offset");
}

static const struct annotation_type {
    const char *name, *usage;
    size_t min_count, max_count; /* of arguments */
    bool (*handle)(struct reader *reader, char **arguments);
} types[] = {
    {"DEFREG", "REGISTER HEX_VALUE", 1, 2, handle_defreg},
    {"LIVEIN", "REGISTER", 1, 1, handle_livein},
    {"MEM-DEF", "NAME SIZE HEX_VALUE", 3, 3, handle_mem_def},
    {"MEM-MAP", "NAME ADDRESS", 2, 2, handle_mem_map},
    {"LOOP-REGISTER", "REGISTER", 1, 1, handle_loop_register},
    {"SNIPPET-ADDRESS", "ADDRESS", 1, 1, handle_snippet_address},
};

/* `text` follows the prefix. */
static bool apply_annotation(struct reader *reader, const char *text)
{
    char *rest, *arguments[MAX_ARGUMENTS + 1] = {};
    const char *name =
        strtok_r(arena_copy(reader->listing->arena, text, strlen(text)), " \t", &rest);
    size_t count = 0;
    while (name && count <= MAX_ARGUMENTS && (arguments[count] = strtok_r(nullptr, " \t", &rest)))
        count++;
    for (const struct annotation_type *type = types; name && type < types + ARRAY_SIZE(types);
         type++) {
        if (strcasecmp(name, type->name) != 0)
            continue;
        if (count < type->min_count || count > type->max_count)
            return fail(reader->error, "the arguments must be %s", type->usage);
        return type->handle(reader, arguments);
    }
    return fail(reader->error, "the annotation is unknown");
}

static const char *format_setup(const struct reader *reader)
{
    const struct register_setup *setup = &reader->setup;
    if (!reader->needs_scratch_memory &&
        !(setup->special.length + setup->general.length + setup->stack_pointer.length))
        return "";
    return arena_printf(reader->listing->arena,
                        ".data\n.balign %d\n%sbc_init\n" DIALECT_RESET "\n%s%s%s%s",
                        MAX_REGISTER_BYTES, text_string(&setup->data),
                        reader->needs_scratch_memory
                            ? "bc_buffer exegesis_scratch, 1M; bc_set rdi, exegesis_scratch\n"
                            : "",
                        text_string(&setup->special), text_string(&setup->general),
                        text_string(&setup->stack_pointer));
}

bool annotations_read(const struct listing *listing, struct annotations *annotations,
                      struct error *error)
{
    *annotations = (struct annotations){.loop_register = -1};
    struct reader reader = {.listing = listing, .annotations = annotations, .error = error};
    bool ok = true;
    for (size_t i = 0, count = 0; ok && i < listing->item_count; i++) {
        const struct item *item = &listing->items[i];
        if (item->kind != ITEM_COMMENT || strncasecmp(item->text, PREFIX, strlen(PREFIX)) != 0)
            continue;
        ok = ++count <= MAX_ANNOTATIONS
                 ? apply_annotation(&reader, item->text + strlen(PREFIX))
                 : fail(error, "a file may have at most %d annotations", MAX_ANNOTATIONS);
        if (!ok)
            error_prefix(error, "%s:%zu: %.100s", listing->source->name, item->line_number,
                         item->text);
    }
    annotations->setup = format_setup(&reader);
    free_setup(&reader.setup);
    return ok;
}
