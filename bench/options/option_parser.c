#include "bench/options/option_parser.h"

#include "bench/options/option_table.h"
#include "bench/syntax/argv.h"
#include "lib/libc.h"
#include "lib/parse.h"
#include "lib/text_wrap.h"

#define MAX_FILE_DEPTH 8
#define HELP_COLUMN 24
/* Marks the end of a layer in the options that a target receives. */
#define END_OF_LAYER "--end-defaults"

void option_end_layer(struct option_parser *parser)
{
    struct job *job = parser->job;
    parser->inherited_options = BIT(OPTION_KERNEL) | BIT(OPTION_EVENTS) | BIT(OPTION_MEASUREMENT);
    if (job->context != CONTEXT_TARGET)
        text_add(&job->forwarded_options, END_OF_LAYER "\n");
    job->files = nullptr;
    job->file_count = 0;
    for (const struct option *option = option_table; option->name; option++)
        if (option->modes)
            job->given_options &= ~BIT(option->id);
    for (size_t i = 0; i < job->sweep_count; i++)
        job->sweeps[i].is_inherited = true;
}

/* Empties the list of the option `id` if an earlier layer filled it. The mode goes with kernels. */
static void drop_inherited(struct option_parser *parser, enum option_id id)
{
    struct job *job = parser->job;
    if (!(parser->inherited_options & BIT(id)))
        return;
    parser->inherited_options &= ~BIT(id);
    if (id == OPTION_EVENTS) {
        job->measure.events = job->measure.event_groups = (struct string_list){};
    } else if (id == OPTION_MEASUREMENT) {
        job->measure.metrics = nullptr;
    } else {
        job->request_count = 0;
        job->measure.mode = MODE_MEASURE;
    }
}

/* Adds a kernel, unless `request` is the first positional argument and names a mode. */
static bool parse_positional(struct option_parser *parser, struct request request,
                             struct error *error)
{
    struct job *job = parser->job;
    if (job->context == CONTEXT_BUILD)
        return fail(error, "'%s' is not an option; write --cc, --link, -l or --cflags before it",
                    request.text);
    drop_inherited(parser, OPTION_KERNEL);
    bool can_be_mode = job->request_count == 0 && job->measure.mode == MODE_MEASURE &&
                       job->context & (CONTEXT_RUN | CONTEXT_IMAGE | CONTEXT_TARGET);
    for (enum mode mode = MODE_MEASURE + 1; can_be_mode && mode < MODE_COUNT; mode++) {
        if (strcasecmp(request.text, mode_get_name(mode)) == 0) {
            job->measure.mode = mode;
            job->is_mode_untrusted = job->is_untrusted;
            return true;
        }
    }
    return job_add_request(job, request, error);
}

static bool is_valid_in_mode(const struct option *option, enum mode mode)
{
    return !option->modes || option->modes & BIT(mode);
}

bool option_check_mode(const struct job *job, struct error *error)
{
    enum mode mode = job->measure.mode;
    for (const struct option *option = option_table; option->name; option++)
        if (!is_valid_in_mode(option, mode) && job_has_option(job, option->id))
            return fail(error, "--%s has no meaning for `%s`; it is an option of `%s`",
                        option->name, mode_get_name(mode),
                        mode_get_name((enum mode)__builtin_ctz(option->modes)));
    if (job->request_count == 0 && (mode == MODE_PROFILE || mode == MODE_TRACE))
        return fail(error, "name a kernel to %s, or give one with -a", mode_get_name(mode));
    return true;
}

const char *option_find_given(const struct job *job, uint64_t ids)
{
    const struct option *option = option_table;
    while (option->name && !(job->given_options & ids & BIT(option->id)))
        option++;
    return option->name;
}

/* Finds -x, -xVALUE, --name or --name=VALUE. Sets `*value` to the attached value, or to null. */
static const struct option *find_option(const char *argument, const char **value)
{
    size_t length = strcspn(argument, "=");
    for (const struct option *option = option_table; option->name; option++) {
        if (argument[1] == option->letter) {
            *value = argument[2] ? argument + 2 : nullptr;
            return option;
        }
        if (argument[1] == '-' && (argument[2] | ' ') == option->name[0] &&
            length == strlen(option->name) + 2 &&
            strncasecmp(argument + 2, option->name, length - 2) == 0) {
            *value = argument[length] ? argument + length + 1 : nullptr;
            return option;
        }
    }
    return nullptr;
}

static bool reject_unknown(const struct job *job, const char *argument, struct error *error)
{
    char name[64];
    const char *start = argument + strspn(argument, "-");
    snprintf(name, sizeof(name), "%.*s", (int)MIN(strcspn(start, "="), sizeof(name)), start);
    struct nearest nearest = {.name = name};
    for (const struct option *option = option_table; strlen(name) > 1 && option->name; option++)
        if (option->help && option->contexts & job->context)
            nearest_update(&nearest, option->name);
    if (nearest.best)
        return fail(error, "there is no option %s; did you mean --%s?", argument, nearest.best);
    if (job->context == CONTEXT_BUILD)
        return fail(error, "there is no option %s; write --cflags before a compiler flag",
                    argument);
    return fail(error, "there is no option %s", argument);
}

/* Appends `option` to job->forwarded_options if a target needs it. */
static void forward_option(struct job *job, const struct option *option, const char *const *values,
                           size_t count)
{
    if (job->context == CONTEXT_TARGET || !(option->contexts & CONTEXT_TARGET))
        return;
    /* job_serialize() writes the kernels, after they are compiled. */
    if (option->id == OPTION_KERNEL || option->id == OPTION_WITH)
        return;
    /* The targets of `run` always send records. */
    if (job->context & CONTEXT_RUN && option->id == OPTION_FORMAT)
        return;
    text_printf(&job->forwarded_options, "--%s%c", option->name, count ? ' ' : '\n');
    for (size_t i = 0; i < count; i++)
        argv_append_quoted(&job->forwarded_options, values[i], i + 1 < count ? ' ' : '\n');
}

static bool apply_option(struct option_parser *parser, const struct option *option,
                         const char *const *values, struct error *error)
{
    struct job *job = parser->job;
    if (job->is_untrusted && option->is_privileged)
        return fail(error, "with Secure Boot on, only the signed plan may give this option");
    if (job->context == CONTEXT_BUILD && !(option->contexts & CONTEXT_BUILD))
        return fail(error, "all variants share this option; a variant takes only --cflags, --cc, "
                           "--link, -l, -L, --init and --once");
    if (!(option->contexts & job->context))
        return fail(error,
                    job->context == CONTEXT_TARGET
                        ? "a booted image does not support this option; use the barecount command"
                        : "this option has no meaning for this command");
    drop_inherited(parser, option->id);
    if (!option->apply(job, option, values, error))
        return false;
    job->given_options |= BIT(option->id);
    if (job->is_untrusted && option->affects_execution)
        job->untrusted_option = option->name;
    return true;
}

/* Parses the option at `*index` in `argv`, and advances `*index` to the option's last value. */
static bool parse_option(struct option_parser *parser, const struct argv *argv, size_t *index,
                         struct error *error)
{
    const char *argument = argv->items[*index];
    const char *values[2] = {};
    const struct option *option = find_option(argument, &values[0]);
    if (!option)
        return reject_unknown(parser->job, argument, error);
    int name_length = argument[1] == '-' ? (int)strcspn(argument, "=") : 2;
    size_t expected_count = option->argument ? 1 + (strchr(option->argument, ' ') != nullptr) : 0;
    size_t count = values[0] != nullptr;
    while (count < expected_count && *index + 1 < argv->count)
        values[count++] = argv->items[++*index];
    if (count != expected_count)
        return fail(error, "%.*s takes %s", name_length, argument,
                    expected_count ? option->argument : "no value");
    if (!apply_option(parser, option, values, error))
        return fail_in(error, "%.*s", name_length, argument);
    forward_option(parser->job, option, values, count);
    return true;
}

static bool parse_file(struct option_parser *parser, const char *path, struct error *error)
{
    if (!parser->job->read_file)
        return fail(error, "@%s: a booted image cannot read other options files", path);
    if (parser->file_depth == MAX_FILE_DEPTH)
        return fail(error, "options files are nested more than %d deep", MAX_FILE_DEPTH);
    struct text content = {};
    parser->file_depth++;
    bool ok = parser->job->read_file(path, &content, error) &&
              option_parse_text(parser, path, content.data, content.length, error);
    parser->file_depth--;
    parser->last_file = path;
    text_free(&content);
    return ok;
}

/* The mode precedes all layers in a serialized job, so the kernels that follow must not reset it.
 */
static void end_forwarded_layer(struct option_parser *parser)
{
    option_end_layer(parser);
    parser->inherited_options &= ~BIT(OPTION_KERNEL);
}

static bool parse_argv(struct option_parser *parser, const struct argv *argv, struct error *error)
{
    bool accepts_options = true;
    for (size_t i = 0; i < argv->count; i++) {
        const char *argument = argv->items[i];
        unsigned line = argv->source ? argv->line_numbers[i] : 0;
        bool ok = true;
        if (accepts_options && strcmp(argument, "--") == 0)
            accepts_options = false;
        else if (accepts_options && parser->job->session.id &&
                 parser->job->context == CONTEXT_TARGET && strcmp(argument, END_OF_LAYER) == 0)
            end_forwarded_layer(parser);
        else if (accepts_options && argument[0] == '-' && argument[1])
            ok = parse_option(parser, argv, &i, error);
        else if (accepts_options && argument[0] == '@')
            ok = parse_file(parser, argument + 1, error);
        else
            ok = parse_positional(
                parser, (struct request){REQUEST_NAME, argument, argv->source, .line = line},
                error);
        if (!ok)
            return argv->source ? fail_in(error, "%s:%u", argv->source, line) : false;
    }
    return true;
}

bool option_parse_argv(struct option_parser *parser, const char *const *arguments, size_t count,
                       struct error *error)
{
    struct arena *arena = &parser->job->arena;
    struct argv argv = {};
    for (size_t i = 0; i < count; i++)
        ARENA_PUSH(arena, argv.items, argv.count,
                   arena_copy(arena, arguments[i], strlen(arguments[i])));
    return parse_argv(parser, &argv, error);
}

bool option_parse_text(struct option_parser *parser, const char *name, const void *bytes,
                       size_t size, struct error *error)
{
    parser->text_bytes += size;
    if (parser->text_bytes > JOB_MAX_TEXT)
        return fail(error, "%s: a job's text may be at most %lu MiB", name, JOB_MAX_TEXT / MiB);
    struct arena *arena = &parser->job->arena;
    struct argv argv;
    return argv_split(arena, arena_copy(arena, name, strlen(name)), bytes, size, &argv, error) &&
           parse_argv(parser, &argv, error);
}

void option_write_help(unsigned context, enum mode mode, struct text *out)
{
    struct text line = {};
    for (const struct option *option = option_table; option->name; option++) {
        if (!option->help || !(option->contexts & context) || !is_valid_in_mode(option, mode))
            continue;
        text_truncate(&line, 0);
        text_printf(&line, option->letter ? "  -%c, " : "  ", option->letter);
        text_printf(&line, "--%s%s%s", option->name, option->argument ? " " : "",
                    option->argument ? option->argument : "");
        if (line.length + 2 > HELP_COLUMN) {
            text_printf(out, "%s\n", line.data);
            text_truncate(&line, 0);
        }
        text_repeat(&line, ' ', HELP_COLUMN - line.length);
        text_add(&line, option->help);
        text_wrap(out, TERMINAL_WIDTH, HELP_COLUMN, line.data);
    }
    text_printf(out, "%-*smore options, from a file\n", HELP_COLUMN, "  @FILE");
    text_free(&line);
}
