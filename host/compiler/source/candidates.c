#include "host/compiler/source/candidates.h"

#include "host/compiler/source/substitution.h"

#define IDENTIFIER "([A-Za-z_][A-Za-z0-9_]*)"

struct finder {
    struct compiler *compiler;
    const struct source *source;
    struct candidate_list *list;
};

/* An assembler silently compares a symbol that is equated to a deferred name. */
static bool may_compare_alias(const char *text, const char *name)
{
    static const char assignment[] =
        "(\\.(set|equ|equiv|eqv)|\\bequ)\\b[^\n;#]*|^[ \t]*[[:alnum:]_.]+[ \t]*=[^\n;#]*";
    SCOPED_TEXT pattern = {};
    text_printf(&pattern, "(%s)(\\\\|%%[0-9]|\\b%s\\b)", assignment, name);
    /*
     * The assigned value may be a macro argument, if a statement other than bc_... uses the name.
     */
    return word_match_pattern("[.%](if|elseif|elif)[^\n;#]*(=|<>|\\b(eq|ne)\\b)", text, 0,
                              nullptr) &&
           word_match_pattern(pattern.data, text, 0, nullptr) &&
           word_follows_pattern("(^|;)[ \t]*([^b# \t\n]|b[^c])[^\n;#]*\\b", text, name);
}

bool candidate_is_undetectable(const struct source *source, const char *name)
{
    return word_follows_pattern("[.%#][ \t]*(el)?if(n|not)?(def|idni?|num)[ \t]+|\\bdefined[ \t(]+",
                                source->text, name) ||
           (!language_is_c_family(source->language) && may_compare_alias(source->text, name));
}

bool candidates_may_be_compared(const struct compiler *compiler, const struct source *source)
{
    if (language_is_c_family(source->language))
        return compiler->job->compile.cflags || compiler->job->compile.links.count ||
               word_match_pattern("#[ \t]*(if|include[ \t]*[^ \t<])", source->text, 0, nullptr);
    return word_match_pattern("[.%]if|^[ \t]*#[ \t]*if|[.%#][ \t]*include|[=!]=|<>|\\b(eq|ne)\\b",
                              source->text, 0, nullptr);
}

static const struct sweep *find_given_sweep(const struct job *job, const char *name)
{
    for (size_t i = 0; i < job->sweep_count; i++)
        if (strcasecmp(job->sweeps[i].name, name) == 0)
            return &job->sweeps[i];
    return nullptr;
}

/*
 * Returns the new candidate, or null if it is a duplicate or invalid; building the kernel reports
 * those errors. `values` is null unless `name` is a parameter.
 */
static struct candidate *add_candidate(struct finder *state, const char *name, const char *values)
{
    struct compiler *compiler = state->compiler;
    struct candidate candidate = {.name = name};
    for (size_t i = 0; i < state->list->count; i++)
        if (strcasecmp(state->list->items[i].name, name) == 0)
            return nullptr;
    if (state->list->count == MAX_CANDIDATES || (!language_is_c_family(state->source->language) &&
                                                 compiler_get_isa(compiler)->is_reserved(name)))
        return nullptr;
    const struct sweep *given = values ? find_given_sweep(compiler->job, name) : nullptr;
    /* If -p gives values of the wrong type, the plan reports that. */
    struct error ignored;
    if (values && !sweep_select(compiler->arena, values, given, &candidate.sweep, &ignored) &&
        !sweep_select(compiler->arena, values, nullptr, &candidate.sweep, &ignored))
        return nullptr;
    state->list->items[state->list->count] = candidate;
    return &state->list->items[state->list->count++];
}

/* A width of 0 selects the target's widest vectors, so every width must be compiled. */
static void add_vector_candidate(struct finder *state, const char *name)
{
    struct compiler *compiler = state->compiler;
    struct candidate *candidate = add_candidate(state, name, "0");
    for (size_t i = 0; candidate && i < candidate->sweep.count; i++)
        if (candidate->sweep.values[i] == 0)
            sweep_parse(compiler->arena, VECTOR_WIDTHS, &candidate->sweep, compiler->error);
}

static void add_declared_names(struct finder *state, const char *text)
{
    enum { KEYWORD = 2, NAME, ARGUMENTS, GROUP_COUNT };
    struct arena *arena = state->compiler->arena;
    const char *pattern = arena_printf(arena,
                                       "(^%s)[ \t]*bc_(param|vector|rank|input)[ \t(]+" IDENTIFIER
                                       "[ \t,\"]*([^\n\";#/)]*)",
                                       state->source->language == LANGUAGE_NASM ? "" : "|;");
    for (regmatch_t groups[GROUP_COUNT]; word_match_pattern(pattern, text, GROUP_COUNT, groups);
         text += groups->rm_eo) {
        const char *fields[GROUP_COUNT];
        for (size_t i = KEYWORD; i < GROUP_COUNT; i++)
            fields[i] = arena_copy(arena, text + groups[i].rm_so,
                                   (size_t)(groups[i].rm_eo - groups[i].rm_so));
        const char *name = fields[NAME], *arguments = fields[ARGUMENTS];
        if (strcasecmp(fields[KEYWORD], "param") == 0) {
            add_candidate(state, name, arguments);
        } else if (strcasecmp(fields[KEYWORD], "vector") == 0) {
            add_vector_candidate(state, name);
        } else if (strcasecmp(fields[KEYWORD], "input") == 0) {
            add_candidate(state, arena_printf(arena, "%s_size", name), nullptr);
        } else {
            add_candidate(state, name, nullptr);
            if (word_get_length(arguments))
                add_candidate(state, arena_copy(arena, arguments, word_get_length(arguments)),
                              nullptr);
        }
    }
}

void candidates_find(struct compiler *compiler, const struct source *source,
                     const struct object *object, struct candidate_list *list)
{
    struct finder *state = &(struct finder){compiler, source, list};
    const struct job *job = compiler->job;
    SCOPED_TEXT directives = {};
    for (size_t i = 0; object && i < object->directive_count; i++)
        text_printf(&directives, "bc_%s\n", object->directives[i]);
    add_declared_names(state, object ? text_string(&directives) : source->text);
    for (size_t i = 0; source->origins && i < job->sweep_count; i++)
        if (substitution_has_name(state->compiler, source, job->sweeps[i].name))
            add_candidate(state, job->sweeps[i].name, job->sweeps[i].text);
}
