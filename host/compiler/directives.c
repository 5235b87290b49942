/* The directives that set a kernel's properties or declare names, and the table of their syntax. */
#include "host/compiler/builder.h"

#include "bench/kernel/figure_parse.h"
#include "host/compiler/output_arrays.h"
#include "lib/parse.h"

#include <ctype.h>

#define MAX_FIELDS 4

const char *directive_get_arguments(const char *directive, const char *keyword)
{
    size_t length = strlen(keyword);
    if (strncmp(directive, keyword, length) != 0 || (directive[length] && directive[length] != ' '))
        return nullptr;
    return directive + length + strspn(directive + length, " ");
}

const struct definition *builder_find_definition(const struct builder *builder, const char *name)
{
    for (size_t i = 0; i < builder->definition_count; i++)
        if (strcmp(builder->definitions[i].name, name) == 0)
            return &builder->definitions[i];
    return nullptr;
}

static bool is_label(const struct builder *builder, const char *name)
{
    /* The assembler itself rejects a second definition of a constant. */
    for (size_t i = 0; i < builder->compiler->constant_count; i++)
        if (strcmp(builder->compiler->constants[i].name, name) == 0)
            return false;
    for (size_t i = 0; i < builder->object->symbol_count; i++)
        if (builder->object->symbols[i].kind != SYMBOL_UNDEFINED &&
            strcmp(builder->object->symbols[i].name, name) == 0)
            return true;
    return false;
}

bool builder_define_name(struct builder *builder, const char *name, enum fixup_target target,
                         size_t index)
{
    bool is_assembly = !language_is_c_family(builder->source->language);
    if (isdigit((unsigned char)*name) || name[word_get_length(name)] || strpbrk(name, ".$"))
        return fail(builder->error, "'%s' is not a name of letters, digits and _", name);
    if (is_assembly && builder->isa->is_reserved(name))
        return fail(builder->error, "'%s' is a register or an operator; choose another name", name);
    bool is_defined = is_assembly && is_label(builder, name);
    for (size_t i = 0; i < builder->definition_count; i++)
        is_defined |= strcasecmp(builder->definitions[i].name, name) == 0;
    if (is_defined)
        return fail(builder->error, "'%s' is defined twice", name);
    ARENA_PUSH(builder->arena, builder->definitions, builder->definition_count,
               (struct definition){.name = name, .target = target, .index = index});
    return true;
}

static bool check_limit(struct builder *builder, size_t count, size_t limit)
{
    return count < limit ||
           fail(builder->error, "a kernel may have at most %zu of this directive", limit);
}

bool builder_declare_param(struct builder *builder, const char *name, const char *values)
{
    size_t *count = &builder->kernel->param_count;
    if (!check_limit(builder, *count, KERNEL_MAX_PARAMS) ||
        !builder_define_name(builder, name, TARGET_PARAM, *count))
        return false;
    builder->params[(*count)++] = (struct param){.name = name, .values = values};
    return true;
}

static bool handle_param(struct builder *builder, const char **fields)
{
    return builder_declare_param(builder, fields[0], fields[1]);
}

static bool handle_vector(struct builder *builder, const char **fields)
{
    if (!builder_declare_param(builder, fields[0], "0"))
        return false;
    return builder->params[builder->kernel->param_count - 1].is_vector_width = true;
}

static bool handle_buffer(struct builder *builder, const char **fields)
{
    size_t *count = &builder->kernel->buffer_count;
    if (!check_limit(builder, *count, KERNEL_MAX_BUFFERS) ||
        !builder_define_name(builder, fields[0], TARGET_BUFFER, *count))
        return false;
    builder->buffers[(*count)++] = (struct buffer){.name = fields[0],
                                                   .size = fields[1],
                                                   .align = *fields[2] ? fields[2] : "4K",
                                                   .page_size = *fields[3] ? fields[3] : nullptr};
    return true;
}

bool builder_declare_session_buffer(struct builder *builder, const char *name)
{
    const struct string_list *names = &builder->compiler->job->session.buffer_names;
    for (size_t i = 0; i < names->count; i++)
        if (strcmp(names->items[i], name) == 0)
            return handle_buffer(builder, (const char *[]){name, "1", "", ""});
    return true;
}

static bool handle_shared(struct builder *builder, const char **fields)
{
    if (!handle_buffer(builder, fields))
        return false;
    return builder->buffers[builder->kernel->buffer_count - 1].is_shared = true;
}

static bool handle_rank(struct builder *builder, const char **fields)
{
    return builder_define_name(builder, fields[0], TARGET_RANK, RANK_OWN) &&
           (!*fields[1] || builder_define_name(builder, fields[1], TARGET_RANK, RANK_COUNT));
}

static bool handle_team(struct builder *builder, const char **fields)
{
    static const char *const names[] = {
        [GROUPING_PAIRS] = "pairs", [GROUPING_GROWING] = "growing", [GROUPING_LOADED] = "loaded"};
    for (enum cpu_grouping grouping = GROUPING_PAIRS; grouping < ARRAY_SIZE(names); grouping++)
        if (strcasecmp(fields[0], names[grouping]) == 0)
            return (builder->kernel->grouping = grouping);
    return fail(builder->error, "expected pairs, growing or loaded");
}

static bool handle_output(struct builder *builder, const char **fields)
{
    size_t *count = &builder->kernel->output_count;
    struct fragment data = {.stage = STAGE_DATA, .zero_count = sizeof(uint64_t), .align = "8"};
    size_t fragment = builder_add_fragment(builder, data);
    if (!check_limit(builder, *count, KERNEL_MAX_OUTPUTS) ||
        !builder_reserve_bytes(builder, 0, sizeof(uint64_t)))
        return false;
    if (!builder_define_name(builder, fields[0], TARGET_FRAGMENT, fragment))
        return false;
    builder->outputs[(*count)++] =
        (struct output){.name = fields[0], .unit = fields[1], .fragment_index = fragment};
    return true;
}

static bool handle_input(struct builder *builder, const char **fields)
{
    const char *path = fields[1];
    if (*path != '/')
        path = arena_printf(builder->arena, "%s/%s", builder->source->directory, path);
    SCOPED_TEXT content = {};
    if (!file_read(path, KERNEL_MAX_BYTES, &content, builder->error) ||
        !builder_reserve_bytes(builder, content.length, 1))
        return false;
    struct fragment data = {
        .stage = STAGE_DATA, .size = content.length, .zero_count = 1, .align = "64"};
    data.bytes = (uint8_t *)arena_copy(builder->arena, text_string(&content), data.size);
    const char *size_name = arena_printf(builder->arena, "%s_size", fields[0]);
    struct input_file input = {fields[1], builder_add_fragment(builder, data)};
    ARENA_PUSH(builder->arena, builder->inputs, builder->input_count, input);
    return builder_define_name(builder, fields[0], TARGET_FRAGMENT, input.fragment_index) &&
           builder_define_name(builder, size_name, TARGET_KIND_COUNT, data.size);
}

static bool handle_expect(struct builder *builder, const char **fields)
{
    size_t *count = &builder->kernel->expectation_count;
    struct expectation expectation = {.event = fields[2]};
    if (!scan_real(&fields[0], &expectation.low) || *fields[0] ||
        !scan_real(&fields[1], &expectation.high) || *fields[1] ||
        expectation.low > expectation.high)
        return fail(builder->error, "the bounds must be two numbers, the lower first");
    if (!check_limit(builder, *count, KERNEL_MAX_EXPECTATIONS))
        return false;
    builder->expectations[(*count)++] = expectation;
    return true;
}

static bool check_feature(const struct isa *isa, const char *name, struct error *error)
{
    struct nearest nearest = {.name = name};
    const char *candidate = "ring0";
    for (size_t i = 0; candidate; candidate = isa->get_feature_name(i++)) {
        if (strcmp(candidate, name) == 0)
            return true;
        nearest_update(&nearest, candidate);
    }
    return fail(error, "'%s' is not a known CPU feature%s%s", name,
                nearest.best ? "; the nearest is " : "", nearest.best ? nearest.best : "");
}

static bool handle_requires(struct builder *builder, const char **fields)
{
    const char **list = &builder->kernel->requirements;
    for (const char *cursor = fields[0]; *(cursor += strspn(cursor, ", \t"));
         cursor += strcspn(cursor, ", \t")) {
        char *name = arena_copy(builder->arena, cursor, strcspn(cursor, ", \t"));
        for (char *letter = name; *letter; letter++)
            *letter = (char)tolower((unsigned char)*letter);
        if (!check_feature(builder->isa, name, builder->error))
            return false;
        if (!*list || !word_find(*list, name))
            *list = *list ? arena_printf(builder->arena, "%s %s", *list, name) : name;
    }
    return true;
}

/* The 1 MiB alignment prevents --placements from offsetting the buffer. */
static bool handle_device(struct builder *builder, const char **fields)
{
    bool pci = strcasecmp(fields[1], "pci") == 0;
    if (!pci && strcasecmp(fields[1], "uncached") != 0)
        return fail(builder->error, "the device kind must be uncached or pci");
    if (!handle_buffer(builder, (const char *[]){fields[0], "4K", "1M", "4K"}))
        return false;
    builder->buffers[builder->kernel->buffer_count - 1].device = pci ? DEVICE_PCI : DEVICE_UNCACHED;
    return handle_requires(builder, (const char *[]){"ring0"});
}

static bool handle_work(struct builder *builder, const char **fields)
{
    builder->kernel->work = fields[0];
    builder->kernel->work_unit = fields[1];
    return true;
}

static bool handle_about(struct builder *builder, const char **fields)
{
    builder->kernel->description = fields[0];
    return true;
}

static bool handle_skip(struct builder *builder, const char **fields)
{
    builder->kernel->skip_reason = fields[0];
    return true;
}

static bool handle_single(struct builder *builder, const char **)
{
    return builder->kernel->is_single = true;
}

static bool handle_block(struct builder *builder, const char **)
{
    return builder->kernel->basic_block.is_enabled = true;
}

static bool handle_survey(struct builder *builder, const char **)
{
    return builder->kernel->is_survey = true;
}

static size_t find_figure(const struct builder *builder, const char *name)
{
    size_t i = 0;
    while (i < builder->kernel->figure_count && strcasecmp(builder->figures[i].name, name) != 0)
        i++;
    return i;
}

static bool handle_figure(struct builder *builder, const char **fields)
{
    size_t *count = &builder->kernel->figure_count;
    if (find_figure(builder, fields[0]) < *count)
        return fail(builder->error, "'%s' is defined twice", fields[0]);
    if (!check_limit(builder, *count, KERNEL_MAX_FIGURES))
        return false;
    builder->figures[(*count)++] = (struct figure){.name = fields[0],
                                                   .unit = fields[1],
                                                   .formula = fields[3],
                                                   .claim = *fields[2] ? fields[2] : nullptr};
    return true;
}

static bool handle_confirm(struct builder *builder, const char **fields)
{
    size_t *count = &builder->kernel->confirmation_count;
    if (!check_limit(builder, *count, KERNEL_MAX_CONFIRMATIONS))
        return false;
    builder->confirmed_names[*count] = fields[0];
    builder->confirmations[(*count)++].event = fields[1];
    return true;
}

static bool handle_rise(struct builder *builder, const char **fields)
{
    uint64_t percent;
    if (!parse_unsigned(fields[0], &percent) || percent < 1 || percent > KERNEL_MAX_RISE)
        return fail(builder->error, "expected a percentage from 1 to %d", KERNEL_MAX_RISE);
    builder->kernel->min_rise_percent = percent;
    return true;
}

bool builder_resolve_figures(struct builder *builder)
{
    const struct kernel *kernel = builder->kernel;
    if (kernel->figure_count > 0 && kernel->grouping != GROUPING_DEFAULT)
        return fail(builder->error, "bc_figure describes one core, so it cannot go with bc_team");
    for (size_t i = 0; i < kernel->figure_count; i++)
        if (!figure_parse(builder->arena, kernel, &kernel->figures[i], builder->error))
            return fail_in(builder->error, "bc_figure \"%s\"", kernel->figures[i].name);
    for (size_t i = 0; i < kernel->confirmation_count; i++) {
        builder->confirmations[i].figure = find_figure(builder, builder->confirmed_names[i]);
        if (builder->confirmations[i].figure == kernel->figure_count)
            return fail(builder->error, "bc_confirm: there is no figure \"%s\"",
                        builder->confirmed_names[i]);
    }
    return true;
}

static bool reject_set(struct builder *builder, const char **fields)
{
    return fail(builder->error, "%s is not a 64-bit general register", fields[0]);
}

static const struct syntax {
    const char *keyword, *usage;
    size_t min_fields, max_fields; /* the last field extends to the end of the line */
    bool (*handle)(struct builder *builder, const char **fields);
} syntaxes[] = {
    {"about", "a text in quotes", 1, 1, handle_about},
    {"param", "NAME, VALUES", 2, 2, handle_param},
    {"buffer", "NAME, SIZE and optionally an alignment and a page size", 2, 4, handle_buffer},
    {"shared", "NAME, SIZE and optionally an alignment and a page size", 2, 4, handle_shared},
    {"address", "BUFFER, ADDRESS", 2, 2, directive_handle_address},
    {"executable", "BUFFER", 1, 1, directive_handle_executable},
    {"alias", "NAME, BUFFER", 2, 2, directive_handle_alias},
    {"physical", "NAME, BUFFER", 2, 2, directive_handle_physical},
    {"function", "NAME, ADDRESS", 2, 2, directive_handle_function},
    {"vector", "NAME", 1, 1, handle_vector},
    {"device", "NAME, and uncached or pci", 2, 2, handle_device},
    {"rank", "NAME and optionally a name for the number of ranks", 1, 2, handle_rank},
    {"team", "pairs, growing or loaded", 1, 1, handle_team},
    {"output", "NAME and optionally a unit", 1, 2, handle_output},
    {"output_array", "NAME, TYPE, COUNT and optionally a unit", 3, 4, arrays_handle_declaration},
    {"append", "the NAME of an array", 1, 1, arrays_handle_append},
    {"input", "NAME, \"FILE\"", 2, 2, handle_input},
    {"expect", "EVENT, LOW, HIGH", 3, 3, handle_expect},
    {"requires", "names of CPU features", 1, 1, handle_requires},
    {"work", "AMOUNT, UNIT", 2, 2, handle_work},
    {"single", "no arguments", 0, 0, handle_single},
    {"block", "no arguments", 0, 0, handle_block},
    {"survey", "no arguments", 0, 0, handle_survey},
    {"skip", "a reason in quotes", 1, 1, handle_skip},
    {"figure", "\"NAME\", \"UNIT\", \"FORMULA\" and optionally \"CLAIM\"", 1, 4, handle_figure},
    {"confirm", "\"NAME\", EVENT", 2, 2, handle_confirm},
    {"rise", "a percentage", 1, 1, handle_rise},
    {"set", "REGISTER, NAME", 1, 1, reject_set},
};

static bool parse_fields(struct builder *builder, const struct syntax *syntax, const char *cursor)
{
    const char *fields[MAX_FIELDS] = {"", "", "", ""};
    bool has_bars = syntax->handle == handle_figure || syntax->handle == handle_confirm;
    const char *separator = has_bars ? "|" : ",";
    bool complete = true;
    for (size_t i = 0; i < syntax->max_fields; i++) {
        cursor += strspn(cursor, " \t");
        size_t length = i + 1 < syntax->max_fields ? strcspn(cursor, separator) : strlen(cursor),
               trimmed_length = length;
        while (trimmed_length && isblank((unsigned char)cursor[trimmed_length - 1]))
            trimmed_length--;
        fields[i] = arena_copy(builder->arena, cursor, trimmed_length);
        complete &= trimmed_length || i >= syntax->min_fields;
        cursor += length + (cursor[length] != '\0');
    }
    if (!complete || *cursor)
        return fail(builder->error, "expected %s", syntax->usage);
    return syntax->handle(builder, fields);
}

bool directive_apply(struct builder *builder, const char *directive)
{
    for (size_t i = 0; i < ARRAY_SIZE(syntaxes); i++) {
        const char *arguments = directive_get_arguments(directive, syntaxes[i].keyword);
        if (arguments)
            return parse_fields(builder, &syntaxes[i], arguments) ||
                   fail_in(builder->error, "bc_%s", directive);
    }
    return fail(builder->error, "bc_%s is not valid in this kind of source", directive);
}
