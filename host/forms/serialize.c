/* Serializes a form's tests as JSON for the job, and prints them for --show-code. */
#include "bench/kernel/requirements.h"
#include "host/compiler/isa/isa.h"
#include "host/forms/test_case.h"
#include "host/os/scoped.h"
#include "lib/encode.h"
#include "lib/json.h"

/* Zen 5 dispatches eight instructions a cycle, so padded copies start just over a cycle apart. */
#define PADDING_NOPS 8

/* Zydis treats AVX-512 as one extension, with an ISA set for each subset and vector length. */
void form_get_extension(const struct form_encoding *encoding, char *name, size_t size)
{
    const char *set = ZydisISASetGetString(encoding->isa_set);
    if (strncmp(set, "AVX512", 6) == 0)
        snprintf(name, size, "%.*s", (int)(strrchr(set, '_') - set), set);
    else
        snprintf(name, size, "%s", ZydisISAExtGetString(encoding->extension));
}

static void write_bytes(struct text *out, const char *key, const struct listing *listing)
{
    json_put_string(out, key, "");
    text_truncate(out, out->length - 1);
    base64_append(out, text_string(&listing->bytes), listing->bytes.length);
    text_add(out, "\"");
}

/* The loop register is the one that `run` would choose for the same text. */
static void write_code(const struct test_case *test, struct text *out)
{
    const struct text *init = &test->init.bytes, *body = &test->body.bytes;
    const struct fragment fragments[] = {
        {.stage = STAGE_INIT, .bytes = (const uint8_t *)init->data, .size = init->length},
        {.stage = STAGE_BODY, .bytes = (const uint8_t *)body->data, .size = body->length},
    };
    struct kernel kernel = {.fragments = fragments, .fragment_count = ARRAY_SIZE(fragments)};
    json_put_string(out, "asm", text_string(&test->body.text));
    write_bytes(out, "body", &test->body);
    if (test->init.instruction_count > 0) {
        json_put_string(out, "init", text_string(&test->init.text));
        write_bytes(out, "set_up", &test->init);
    }
    json_put_integer(out, "count", (int64_t)test->body.instruction_count);
    json_put_integer(out, "loop", x86_choose_loop_register(&kernel));
    json_put_integer(out, "copies", test->copy_count);
}

static void write_test(const struct test_case *test, struct text *out)
{
    json_open(out, nullptr);
    write_code(test, out);
    json_put_flag(out, "slow", test->data == DATA_SLOW);
    json_put_flag(out, "bound", test->is_upper_bound);
    json_put_flag(out, "helped", test->has_helpers);
    json_put_flag(out, "paddable", test->is_paddable);
    if (memcmp(test->link_counts, (unsigned[LINK_KIND_COUNT]){}, sizeof(test->link_counts)) != 0) {
        json_open_array(out, "bridges");
        for (size_t i = 0; i < LINK_KIND_COUNT; i++)
            json_put_integer(out, nullptr, test->link_counts[i]);
        json_close_array(out);
    }
    json_close(out);
}

static void write_figures(const struct test_list *tests, struct text *out)
{
    const struct test_case *end = tests->items + tests->count;
    json_open_array(out, "figures");
    for (const struct test_case *first = tests->items, *next; first < end; first = next) {
        json_open(out, nullptr);
        if (first->from) {
            json_put_string(out, "from", first->from->name);
            json_put_string(out, "to", first->to->name);
        }
        json_open_array(out, "trials");
        for (next = first; next < end && next->from == first->from && next->to == first->to; next++)
            write_test(next, out);
        json_close_array(out);
        json_close(out);
    }
    json_close_array(out);
}

static void format_test(const struct test_case *test, struct text *out)
{
    if (test->from)
        text_printf(out, "  # latency from %s to %s", test->from->name, test->to->name);
    else
        text_add(out, "  # throughput");
    text_add(out, test->data == DATA_SLOW ? ", with slow data" : "");
    unsigned cycles = 2 * test->link_counts[LINK_XORS] + test->link_counts[LINK_FLAGS] +
                      test->link_counts[LINK_CROSSING];
    if (test->copy_count > 1)
        text_printf(out, ": cycles / %u", test->copy_count);
    if (cycles)
        text_printf(out, ": cycles less the dependency link, which takes at least %u", cycles);
    if (test->is_paddable && test->data == DATA_FAST)
        text_printf(out, "; if 2 or 3, again with %d NOPs for each copy", PADDING_NOPS);
    text_printf(out, "\n  barecount run -a '%s'", test->body.text.data);
    text_printf(out, test->init.instruction_count ? " --init '%s'\n" : "\n",
                text_string(&test->init.text));
}

static const char *write_tests(const struct form *form, bool show_code, struct text *out)
{
    [[gnu::cleanup(test_list_free)]] struct test_list tests;
    SCOPED_TEXT listing = {};
    test_list_generate(form, &tests);
    for (size_t i = 0; i < tests.count; i++)
        if (tests.items[i].init.has_error || tests.items[i].body.has_error)
            return "Zydis cannot encode it";
    write_figures(&tests, out);
    for (size_t i = 0; show_code && i < tests.count; i++)
        format_test(&tests.items[i], &listing);
    if (listing.length > 0)
        fprintf(stderr, "%s\n%s\n", form->encoding->name, listing.data);
    return nullptr;
}

void form_serialize_tests(const struct form_encoding *encoding, bool show_code,
                          const struct cpu_info *cpu, struct text *out)
{
    struct form form;
    SCOPED_TEXT requirements = {};
    char extension[32];
    form_analyze_encoding(encoding, &form);
    form_format_requirements(&form, &requirements);
    form_get_extension(encoding, extension, sizeof(extension));
    json_put_string(out, "form", encoding->name);
    json_put_string(out, "extension", extension);
    json_put_string(out, "requires", text_string(&requirements));
    SCOPED_ARENA arena = {};
    bool needs_code = show_code || !cpu ||
                      !requirements_find_unmet(&arena, cpu, true, text_string(&requirements));
    const char *reason = form_get_skip_reason(&form);
    if (!reason && needs_code)
        reason = write_tests(&form, show_code, out);
    if (reason)
        json_put_string(out, "reason", reason);
}

void form_serialize_common(struct text *out)
{
    [[gnu::cleanup(test_list_free)]] struct test_list tests = {};
    struct listing nops[PADDING_NOPS] = {};
    json_open_array(out, "bridges");
    for (enum dependency_link link = 0; link < LINK_CROSSING; link++) {
        test_build_link_chain(link, test_list_add_case(&tests, nullptr, nullptr, DATA_FAST));
        json_open(out, nullptr);
        write_code(&tests.items[link], out);
        json_close(out);
    }
    json_close_array(out);

    struct test_case *padding = test_list_add_case(&tests, nullptr, nullptr, DATA_FAST);
    ASSEMBLE(&nops[0], NOP, {});
    for (size_t i = 1; i < PADDING_NOPS; i++)
        nops[i] = nops[0];
    listing_append_parts(&padding->body, nops, PADDING_NOPS);
    json_open(out, "padding");
    write_code(padding, out);
    json_close(out);
    listing_free(&nops[0]);
}
