#include "bench/options/build_options.h"

#include "bench/options/option_parser.h"
#include "bench/options/option_table.h"
#include "bench/syntax/argv.h"
#include "lib/libc.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.+-"

static bool check_name(const struct job *job, const char *name, struct error *error)
{
    if (!*name || *name == '-' || name[strspn(name, NAME_CHARACTERS)] ||
        strlen(name) > JOB_MAX_BUILD_NAME)
        return fail(error,
                    "'%.80s' is not a name of 1 to %d letters, digits and _.+- that does not start "
                    "with -; write NAME=OPTIONS, such as o3=-O3",
                    name, JOB_MAX_BUILD_NAME);
    for (size_t i = 0; i < job->build_count; i++)
        if (strcasecmp(job->builds[i].name, name) == 0)
            return fail(error,
                        "two variants are named %s; quote all options of one together: "
                        "%s='-O3 -march=native'",
                        name, name);
    return job->build_count < JOB_MAX_BUILDS ||
           fail(error, "a job may have at most %d variants", JOB_MAX_BUILDS);
}

/* Returns true if `word` is a compiler flag whose value is the next word. */
static bool takes_separate_value(const char *word)
{
    static const char *const flags[] = {
        "-D",         "-U",      "-I",      "-x",          "-include", "-imacros", "-isystem",
        "-idirafter", "-iquote", "-target", "-Xassembler", "-Xlinker", "-Xclang",  "-mllvm",
    };
    for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
        if (strcmp(word, flags[i]) == 0)
            return true;
    return false;
}

/* Returns true if `word` is left to the option parser. -march=native is not -m with a value. */
static bool is_own_option(const char *word)
{
    if (word[0] != '-' || !word[1])
        return word[0] == '@';
    if (word[1] == '-')
        return true;
    for (const struct option *option = option_table; option->name; option++)
        if (option->letter == word[1])
            return !word[2] || option->contexts & CONTEXT_BUILD;
    return false;
}

/* Returns `words` with --cflags before each bare flag, and --link before each bare path. */
static struct string_list expand_bare_words(struct arena *arena, const struct argv *words)
{
    struct string_list expanded = {};
    bool is_flag_value = false, is_option_value = false;
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        if (is_option_value) {
            is_option_value = false;
            is_flag_value = takes_separate_value(word);
        } else if (!is_flag_value && is_own_option(word)) {
            is_option_value = word[0] == '-' && (word[1] == '-' ? !strchr(word, '=') : !word[2]);
        } else if (is_flag_value || word[0] == '-') {
            is_flag_value = !is_flag_value && takes_separate_value(word);
            ARENA_PUSH(arena, expanded.items, expanded.count, "--cflags");
        } else if (word[strcspn(word, "./")]) {
            ARENA_PUSH(arena, expanded.items, expanded.count, "--link");
        }
        ARENA_PUSH(arena, expanded.items, expanded.count, word);
    }
    return expanded;
}

/* Parses `text` into `build->options`, with the job's own compile options set aside. */
static bool parse_options(struct job *job, const char *text, struct build *build,
                          struct error *error)
{
    struct argv words;
    if (!argv_split(&job->arena, build->name, text, strlen(text), &words, error))
        return false;
    struct string_list arguments = expand_bare_words(&job->arena, &words);
    struct compile_options common = job->compile;
    unsigned context = job->context;
    job->compile = (struct compile_options){};
    job->context = CONTEXT_BUILD;
    bool ok = option_parse_argv(&(struct option_parser){.job = job}, arguments.items,
                                arguments.count, error);
    build->options = job->compile;
    job->compile = common;
    job->context = context;
    return ok || fail_in(error, "%s", build->name);
}

bool build_options_add(struct job *job, const char *text, struct error *error)
{
    size_t length = strcspn(text, "=");
    struct build build = {.name = arena_copy(&job->arena, text, length)};
    if (!check_name(job, build.name, error))
        return false;
    if (!text[length])
        return fail(error, "'%s' is not NAME=OPTIONS; write %s= for a variant that adds no option",
                    text, text);
    if (!parse_options(job, text + length + 1, &build, error))
        return false;
    ARENA_PUSH(&job->arena, job->builds, job->build_count, build);
    return true;
}
