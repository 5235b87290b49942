/*
 * Expands nanoBench's assembly macros, |n for a NOP of n bytes and n*|x| for n copies of x, and
 * builds the kernel from the code options.
 */
#include "host/nanobench/nanobench.h"

#include "host/compiler/compiler.h"
#include "host/os/log.h"
#include "host/os/scoped.h"
#include "lib/libc.h"
#include "lib/parse.h"

#define MAX_NOP_BYTES 15
#define MAX_DEPTH 8
#define MAX_SNIPPETS (2 * STAGE_COUNT)

static const char drain_code[] = "lfence; 189*||1|; 64*||15|";

/*
 * Appends a NOP of `size` bytes: the encoding that the manuals recommend, with prefixes beyond 8
 * bytes.
 */
static void add_nop(uint64_t size, struct text *out)
{
    static const char *const encodings[] = {
        "0x90",
        "0x66,0x90",
        "0x0f,0x1f,0",
        "0x0f,0x1f,0x40,0",
        "0x0f,0x1f,0x44,0,0",
        "0x66,0x0f,0x1f,0x44,0,0",
        "0x0f,0x1f,0x80,0,0,0,0",
        "0x0f,0x1f,0x84,0,0,0,0,0",
    };
    text_add(out, ".byte ");
    for (; size > ARRAY_SIZE(encodings); size--) {
        text_add(out, "0x66,");
        if (size == ARRAY_SIZE(encodings) + 2) {
            text_add(out, "0x2e,");
            size--;
        }
    }
    text_printf(out, "%s;", encodings[size - 1]);
}

/* If `*cursor` is at "N*|", advances past that, stores N in `*count` and returns true. */
static bool scan_repeat(const char **cursor, uint64_t *count)
{
    const char *next = *cursor;
    if (!scan_digits(&next, 10, count))
        return false;
    for (const char *symbol = "*|"; *symbol; symbol++) {
        next += strspn(next, " ");
        if (*next++ != *symbol)
            return false;
    }
    *cursor = next;
    return true;
}

static bool expand_macros(const char **cursor, unsigned depth, struct text *out,
                          struct error *error);

static bool expand_repeat(const char **cursor, uint64_t count, unsigned depth, struct text *out,
                          struct error *error)
{
    SCOPED_TEXT body = {};
    if (depth >= MAX_DEPTH)
        return fail(error, "n*|x| may nest %d deep", MAX_DEPTH);
    if (!expand_macros(cursor, depth + 1, &body, error))
        return false;
    if (*(*cursor)++ != '|')
        return fail(error, "%lu*| has no closing |", count);
    text_add(&body, ";");
    if (count > (SOURCE_MAX_SIZE - MIN(out->length, SOURCE_MAX_SIZE)) / body.length)
        return fail(error, "n*|x| expands to more than %lu MiB", SOURCE_MAX_SIZE / MiB);
    for (; count; count--)
        text_append(out, body.data, body.length);
    return true;
}

/* Macros are recognized only at the start of a statement, so | is still an operator inside one. */
static bool expand_macros(const char **cursor, unsigned depth, struct text *out,
                          struct error *error)
{
    for (;;) {
        size_t length = strspn(*cursor, " \t\r\n;:");
        text_append(out, *cursor, length);
        *cursor += length;
        const char *after = *cursor + (**cursor == '|');
        uint64_t number;
        if (scan_repeat(cursor, &number)) {
            if (!expand_repeat(cursor, number, depth, out, error))
                return false;
        } else if (**cursor == '|' && !scan_repeat(&after, &number) &&
                   scan_digits(&after, 10, &number)) {
            if (number < 1 || number > MAX_NOP_BYTES)
                return fail(error, "|%lu: a NOP has 1 to %d bytes", number, MAX_NOP_BYTES);
            add_nop(number, out);
            *cursor = after;
        } else if (!**cursor || (depth && **cursor == '|')) {
            return true;
        } else {
            length = strcspn(*cursor, depth ? "\n;:|" : "\n;:");
            text_append(out, *cursor, length);
            *cursor += length;
        }
    }
}

/* Each option's code is a snippet of its own, so that it has its own labels. */
struct assembly {
    struct compiler compiler;
    struct snippet snippets[MAX_SNIPPETS];
    struct kernel kernels[MAX_SNIPPETS];
    enum stage stages[MAX_SNIPPETS];
    size_t count;
};

static bool add_snippet(struct assembly *assembly, enum stage stage, struct nanobench_code code)
{
    struct compiler *compiler = &assembly->compiler;
    SCOPED_TEXT expanded = {};
    if (code.text && !expand_macros(&code.text, 0, &expanded, compiler->error))
        return fail_in(compiler->error, "%s", code.option);
    if (code.text)
        code.text = arena_copy(compiler->arena, text_string(&expanded), expanded.length);
    size_t index = assembly->count++;
    assembly->stages[index] = stage;
    struct snippet_part part = {STAGE_BODY, code.option, code.text, code.path};
    assembly->snippets[index] =
        (struct snippet){code.option, {part}, 1, &assembly->kernels[index], .is_intel_only = true};
    return true;
}

static bool add_snippets(struct assembly *assembly, const struct nanobench *bench)
{
    for (enum stage stage = 0; stage <= STAGE_FINISH; stage++) {
        struct nanobench_code code = {stage == STAGE_BODY ? "-asm" : nullptr, .text = ""};
        if (stage < NANOBENCH_STAGES && bench->code[stage].option)
            code = bench->code[stage];
        if (code.option && !add_snippet(assembly, stage, code))
            return false;
        if (bench->drains_front_end && stage != STAGE_ONCE && stage != STAGE_BODY)
            add_snippet(assembly, stage, (struct nanobench_code){"-df", .text = drain_code});
    }
    return !bench->debug ||
           add_snippet(assembly, STAGE_FINISH, (struct nanobench_code){"-debug", .text = "int3"});
}

static bool join_snippets(struct assembly *assembly, struct kernel *kernel)
{
    struct fragment *fragments = nullptr;
    for (size_t i = 0; i < assembly->count; i++) {
        const struct kernel *part = &assembly->kernels[i];
        size_t first = kernel->fragment_count;
        for (size_t p = 0; p < part->fragment_count; p++) {
            struct fragment fragment = part->fragments[p];
            if (fragment.stage != STAGE_BODY || part->param_count || part->buffer_count)
                return fail(assembly->compiler.error,
                            "%s: only code is kept; data, stages and parameters are for "
                            "`barecount run`",
                            part->name);
            fragment.stage = assembly->stages[i];
            /* nanoBench copies the bytes of .align, and does not align the copies. */
            fragment.align = fragment.size ? nullptr : fragment.align;
            for (size_t f = 0; f < fragment.fixup_count; f++)
                ((struct fixup *)fragment.fixups)[f].index += first;
            ARENA_PUSH(assembly->compiler.arena, fragments, kernel->fragment_count, fragment);
        }
    }
    kernel->fragments = fragments;
    return true;
}

bool nanobench_compile_kernel(struct nanobench *bench, const char **code, struct error *error)
{
    struct arena *arena = &bench->job.arena;
    struct assembly *assembly = arena_alloc(arena, sizeof(*assembly));
    assembly->compiler = (struct compiler){arena, &bench->job, .error = error};
    struct kernel kernel = {
        .name = "nanobench", .arch = isa_x86_64.name, .loop_register = bench->loop_count ? 15 : -1};
    if (!add_snippets(assembly, bench))
        return false;
    if (!compiler_compile_snippets(&assembly->compiler, assembly->snippets, assembly->count) ||
        !join_snippets(assembly, &kernel))
        return false;
    if (bench->loop_count && x86_body_writes_r15(&kernel)) {
        log_message("the code writes to R15, so the loop of -loop_count does not count in R15");
        kernel.loop_register = x86_choose_loop_register(&kernel);
    }
    *code = compiler_serialize_kernel(arena, &kernel);
    return true;
}
