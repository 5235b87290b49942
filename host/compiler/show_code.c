/* Prints the disassembly for --show-code. */
#include "bench/plan/plan.h"
#include "host/compiler/compiler.h"
#include "host/compiler/debug/program_info.h"

static void format_instructions(const struct kernel *kernel, const struct fragment *fragment,
                                struct text *out)
{
    SCOPED_TEXT instruction = {};
    for (size_t offset = 0, size, next = 0; offset < fragment->size; offset += size) {
        text_truncate(&instruction, 0);
        size = isa_find_by_name(kernel->arch)->disassemble(fragment, offset, &instruction);
        debug_format_instruction(offset, (struct bytes){fragment->bytes + offset, size},
                                 text_string(&instruction), out);
        for (const struct fixup *fixup; (fixup = isa_next_fixup(fragment, &next, offset + size));)
            debug_format_fixup(kernel, fixup, out);
        text_add(out, "\n");
    }
}

static void format_heading(const struct fragment *fragment, size_t index, struct text *out)
{
    text_printf(out, "  %s.%zu:", stage_get_name(fragment->stage), index);
    if (fragment->stage == STAGE_DATA)
        text_printf(out, " [%zu bytes]", fragment->size + fragment->zero_count);
    if (fragment->address) {
        text_add(out, " [at ");
        text_add_printable(out, fragment->address);
        text_add(out, "]");
    }
    if (fragment->align) {
        text_add(out, " [aligned to ");
        text_add_printable(out, fragment->align);
        text_add(out, "]");
    }
    if (fragment->repeat) {
        text_add(out, " [repeated ");
        text_add_printable(out, fragment->repeat);
        text_printf(out, fragment->span > 1 ? " times, up to the end of .%zu]" : " times]",
                    index + fragment->span - 1);
    }
    text_add(out, "\n");
}

static void print_kernel(const struct kernel *kernel, const char *build_name)
{
    SCOPED_TEXT out = {};
    text_add_printable(&out, kernel->name);
    for (const struct param *param = kernel->params; param < kernel->params + kernel->param_count;
         param++)
        if (param->is_constant)
            binding_append(&(struct binding){param->name, param->value, param->word}, &out);
    if (build_name)
        text_printf(&out, " [%s]", build_name);
    text_add(&out, "\n");
    if (kernel->program)
        debug_format_program(kernel, &out);
    for (size_t i = 0; !kernel->program && i < kernel->fragment_count; i++) {
        format_heading(&kernel->fragments[i], i, &out);
        if (kernel->fragments[i].stage != STAGE_DATA)
            format_instructions(kernel, &kernel->fragments[i], &out);
    }
    fprintf(stderr, "%s\n", out.data);
}

/* The benchmarks of a Google Benchmark file are kernels with one program. */
static bool shares_code(const struct kernel *kernel, const struct kernel *other)
{
    return kernel_shares_source(kernel, other) ||
           (kernel->program && kernel->program == other->program);
}

void compiler_show_code(const struct plan *plan)
{
    for (size_t i = 0; i < plan->item_count; i++) {
        const struct kernel *kernel = plan->items[i].kernel;
        /* The items of one build alternate with those of the others. */
        bool is_shown = false;
        for (size_t distance = 1; distance <= MIN(i, JOB_MAX_BUILDS); distance++)
            is_shown |= shares_code(kernel, plan->items[i - distance].kernel);
        if (is_shown)
            continue;
        for (size_t variant = 0; variant < MAX(kernel->variant_count, 1); variant++)
            print_kernel(kernel->variants ? &kernel->variants[variant] : kernel,
                         plan->items[i].build_name);
    }
}
