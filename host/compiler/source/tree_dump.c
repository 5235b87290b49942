/*
 * Finds work that the compiler removed, by comparing bc_body and its callees before and after
 * optimisation. Machine code cannot show it: there BC_KEEP and volatile leave no trace.
 */
#include "host/compiler/source/tree_dump.h"

#include "host/compiler/syntax/statement.h"
#include "lib/libc.h"

#include <ctype.h>

#define FUNCTION_HEADER ";; Function "
#define EMPTY_ASM_TEMPLATE "(\"\""
/* A kernel that calls more functions is assumed to do work. */
#define MAX_FUNCTIONS 64

struct function {
    const struct tree_dump *unit;
    const char **lines; /* without their indentation */
    size_t line_count;
};

struct analysis {
    struct arena *arena;
    const struct tree_dump *units;
    size_t unit_count;
    const char *visited[MAX_FUNCTIONS]; /* each function's header line in its dump */
    size_t visited_count;

    /* What the optimized bc_body and its callees do. */
    bool is_opaque; /* they run code that the dumps do not show */
    bool has_effect, has_computation, has_loop, has_barrier, reads_volatile;
    size_t access_count; /* of stores and volatile loads */
    size_t branch_count;
};

static bool has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

const char *tree_dump_read_function_name(struct arena *arena, const char **cursor)
{
    const char *header = strstr(*cursor, FUNCTION_HEADER);
    if (!header)
        return nullptr;
    *cursor = header + strlen(FUNCTION_HEADER);
    return arena_copy(arena, *cursor, strcspn(*cursor, " \n"));
}

static const char *find_header(struct analysis *analysis, const struct tree_dump *unit,
                               bool optimized, const char *name)
{
    /* A clone such as f.constprop appears as f in the original dump. */
    int length =
        (int)(optimized ? word_get_length(name) : MIN(word_get_length(name), strcspn(name, ".")));
    return strstr(optimized ? unit->optimized : unit->original,
                  arena_printf(analysis->arena, FUNCTION_HEADER "%.*s (", length, name));
}

/*
 * Reads the function `name` into `function`, searching `unit` first if that is not null. Returns
 * its header, or null.
 */
static const char *find_function(struct analysis *analysis, const struct tree_dump *unit,
                                 bool optimized, const char *name, struct function *function)
{
    const char *header = unit ? find_header(analysis, unit, optimized, name) : nullptr;
    for (size_t i = 0; !header && i < analysis->unit_count; i++)
        header = find_header(analysis, unit = &analysis->units[i], optimized, name);
    *function = (struct function){.unit = unit};
    if (!header)
        return nullptr;
    const char *end = strstr(header + 1, FUNCTION_HEADER);
    char *rest = arena_copy(analysis->arena, header, end ? (size_t)(end - header) : strlen(header));
    while (rest) {
        const char *line = word_skip_blanks(strsep(&rest, "\n"));
        if (*line && !has_prefix(line, ";;") && !has_prefix(line, "# DEBUG"))
            ARENA_PUSH(analysis->arena, function->lines, function->line_count, line);
    }
    return header;
}

/* Marks a function as visited. Returns false if it already was, or `visited` is full. */
static bool visit_function(struct analysis *analysis, const char *header)
{
    for (size_t i = 0; i < analysis->visited_count; i++)
        if (analysis->visited[i] == header)
            return false;
    if (analysis->visited_count == MAX_FUNCTIONS)
        return false;
    analysis->visited[analysis->visited_count++] = header;
    return true;
}

/* Returns the name of the next function that `text` calls, or null. */
static const char *find_call(const char *text)
{
    for (size_t length; *text; text += MAX(length, 1)) {
        length = word_get_length(text);
        if (length && has_prefix(text + length, " (") &&
            !word_is_one_of(text, WORDS("if", "switch", "return")))
            return text;
    }
    return nullptr;
}

/* Returns false if `expression` is only a constant or a variable, with any casts. */
static bool is_computed(const char *expression)
{
    for (const char *cursor = expression; *cursor; cursor++) {
        bool is_operator = *cursor == ' ' && cursor[1] && strchr("+-*/%^&|<>=!?", cursor[1]) &&
                           cursor[1 + strspn(cursor + 1, "+-*/%^&|<>=!?")] == ' ';
        bool dereferences = *cursor == '*' && (cursor[1] == '(' || word_get_length(cursor + 1));
        if (is_operator || dereferences || *cursor == '[' || *cursor == '~' ||
            has_prefix(cursor, "->") || has_prefix(cursor, "++") || has_prefix(cursor, "--") ||
            has_prefix(cursor, " <") || (*cursor == '-' && !isdigit((unsigned char)cursor[1])))
            return true;
    }
    return find_call(expression);
}

static bool is_empty_asm(const char *line)
{
    return has_prefix(line, "__asm__") && has_prefix(line + strcspn(line, "("), EMPTY_ASM_TEMPLATE);
}

/* In the original dump: `TYPE NAME;` or `TYPE NAME = VALUE;`. Returns the name, or null. */
static const char *find_declared_name(const char *line)
{
    const char *assignment = strstr(line, " = ");
    const char *end = assignment ? assignment : line + strcspn(line, ";"), *name = end;
    while (name > line && word_get_length(name - 1))
        name--;
    bool is_declaration = name > line && name < end && name[-1] == ' ' && word_get_length(line) &&
                          strcspn(line, "(") >= (size_t)(end - line) &&
                          !has_prefix(line, "return ");
    return is_declaration ? name : nullptr;
}

/* Returns true if `line` of the original dump performs no work. */
static bool is_no_op_statement(const char *line)
{
    if (strchr("{}<", *line) || strcmp(line, "return;") == 0)
        return true;
    if (is_empty_asm(line) || has_prefix(line, "(void) "))
        return !is_computed(line);
    const char *name = find_declared_name(line), *value = strstr(line, " = ");
    return name && (!value || (isdigit((unsigned char)value[3]) && !is_computed(value + 3)));
}

static bool is_empty_in_source(const struct function *original)
{
    for (size_t i = 0; i < original->line_count; i++)
        if (!is_no_op_statement(original->lines[i]))
            return false;
    return true;
}

static void summarize_function(struct analysis *analysis, const struct function *function);

static void summarize_call(struct analysis *analysis, const struct tree_dump *unit,
                           const char *name)
{
    struct function callee, original;
    const char *header = find_function(analysis, unit, true, name, &callee);
    /*
     * A remaining call to a function that is empty in the source is itself the work being measured.
     */
    if (!header || !visit_function(analysis, header) ||
        !find_function(analysis, callee.unit, false, name, &original) ||
        is_empty_in_source(&original))
        analysis->is_opaque = true;
    else
        summarize_function(analysis, &callee);
}

/* Each operand follows its constraint, which is in quotes. */
static bool has_variable_operand(const char *line)
{
    for (const char *cursor = line; (cursor = strstr(cursor, "\" ")); cursor++)
        if (!isdigit((unsigned char)cursor[2]) && !strchr("-:", cursor[2]) && cursor[2] != ' ')
            return true;
    return false;
}

static void summarize_statement(struct analysis *analysis, const struct function *function,
                                const char *line, bool writes_memory)
{
    const char *callee = find_call(line), *assignment = strstr(line, " =");
    if (has_prefix(line, "__asm__")) {
        analysis->is_opaque |= !is_empty_asm(line);
        analysis->has_effect |= has_variable_operand(line);
        analysis->has_barrier = true;
    } else if (has_prefix(line, "if (") || has_prefix(line, "switch (")) {
        analysis->branch_count += *line == 'i' ? 1 : 2;
        analysis->has_computation = true;
    } else if (has_prefix(line, "return ")) {
        analysis->has_effect = true;
    } else if (callee) {
        summarize_call(analysis, function->unit, callee);
    } else if (assignment && !strstr(line, "{CLOBBER")) {
        bool is_volatile = has_prefix(assignment, " ={v}");
        analysis->reads_volatile |= is_volatile && !writes_memory;
        analysis->has_effect |= is_volatile || writes_memory;
        analysis->access_count += is_volatile || writes_memory;
        analysis->has_computation |=
            is_computed(assignment + 2) ||
            is_computed(arena_copy(analysis->arena, line, (size_t)(assignment - line)));
    } else if (strchr(line, '(') && !assignment) {
        analysis->is_opaque = true;
    }
}

static void summarize_function(struct analysis *analysis, const struct function *function)
{
    unsigned long block = 0;
    for (size_t i = 0; i < function->line_count && !analysis->is_opaque; i++) {
        const char *line = function->lines[i];
        if (has_prefix(line, "<bb "))
            block = strtoul(line + strlen("<bb "), nullptr, 10);
        else if (!block)
            analysis->is_opaque = has_prefix(line, "__attribute__") && strstr(line, "0\")");
        else if (has_prefix(line, "goto <bb "))
            analysis->has_loop |= strtoul(line + strlen("goto <bb "), nullptr, 10) <= block;
        else if (*line != '#')
            summarize_statement(analysis, function, line, strstr(function->lines[i - 1], "VDEF <"));
    }
}

/*
 * Returns true if line `last` of `original` jumps backward, and sets `*first` to the target line.
 */
static bool find_loop_start(const struct function *original, size_t last, size_t *first)
{
    for (const char *cursor = original->lines[last]; (cursor = strstr(cursor, "goto "));) {
        cursor += strlen("goto ");
        size_t length = strcspn(cursor, ";");
        for (*first = last; (*first)-- > 0;)
            if (!strncmp(original->lines[*first], cursor, length) &&
                original->lines[*first][length] == ':')
                return true;
    }
    return false;
}

static bool reaches_loop(struct analysis *analysis, const struct function *original)
{
    for (size_t i = 0, first; i < original->line_count; i++) {
        if (find_loop_start(original, i, &first))
            return true;
        for (const char *name = original->lines[i]; (name = find_call(name));
             name += word_get_length(name)) {
            struct function callee;
            const char *header = find_function(analysis, original->unit, false, name, &callee);
            if (header && visit_function(analysis, header) && reaches_loop(analysis, &callee))
                return true;
        }
    }
    return false;
}

static bool is_same_word(const char *text, const char *word)
{
    return text && word_get_length(text) == strlen(word) && has_prefix(text, word);
}

static bool is_local_variable(const struct function *original, const char *name)
{
    for (size_t i = 0; i < original->line_count; i++) {
        const char *line = original->lines[i];
        if (is_same_word(find_declared_name(line), name))
            return !word_find(line, "static") && !word_find(line, "volatile") &&
                   !word_find(line, "extern");
    }
    return false;
}

static bool has_loop_over(const struct function *original, const char *param)
{
    for (size_t i = 0, first; i < original->line_count; i++)
        if (find_loop_start(original, i, &first) && word_find(original->lines[i], param))
            return !is_local_variable(original, param);
    return false;
}

/* Returns the variable that `line` of the original dump declares or assigns to, or null. */
static const char *find_assigned_name(const char *line)
{
    return has_prefix(line + word_get_length(line), " = ") ? line : find_declared_name(line);
}

static bool is_read(const struct function *original, const char *name)
{
    const char *member = nullptr;
    for (size_t i = 0; i < original->line_count && !member; i++) {
        const char *line = original->lines[i];
        if (is_same_word(find_assigned_name(line), name) || has_prefix(line, "(void) "))
            continue;
        /* word_find() would treat `name.member` as one word. */
        for (member = line; (member = strstr(member, name)); member++)
            if ((member == line || !word_get_length(member - 1)) &&
                (!word_get_length(member + strlen(name)) || member[strlen(name)] == '.'))
                break;
    }
    return member;
}

/* Returns a local variable that a loop computes and only its own assignments read, or null. */
static const char *find_unused_result(struct arena *arena, const struct function *original)
{
    for (size_t last = 0, first; last < original->line_count; last++) {
        if (!find_loop_start(original, last, &first))
            continue;
        for (size_t i = first; i < last; i++) {
            const char *line = original->lines[i], *value = strstr(line, " = ");
            const char *name = find_assigned_name(line);
            if (!name || !value || line[strlen(line) - 1] != ';' || !is_computed(value + 3) ||
                find_call(value) || strstr(value + 3, " = "))
                continue;
            name = arena_copy(arena, name, word_get_length(name));
            if (is_local_variable(original, name) && !is_read(original, name))
                return name;
        }
    }
    return nullptr;
}

const char *tree_dump_find_eliminated_work(struct arena *arena, const struct tree_dump *units,
                                           size_t unit_count, const char *const *params,
                                           size_t param_count)
{
    struct analysis analysis = {.arena = arena, .units = units, .unit_count = unit_count};
    struct function optimized, original;
    if (!find_function(&analysis, nullptr, true, "bc_body", &optimized) ||
        !find_function(&analysis, optimized.unit, false, "bc_body", &original) ||
        is_empty_in_source(&original))
        return nullptr;
    summarize_function(&analysis, &optimized);
    if (analysis.is_opaque)
        return nullptr;
    const char *unused = analysis.reads_volatile ? nullptr : find_unused_result(arena, &original);
    if (unused)
        return arena_printf(arena, "nothing uses the value of '%s'", unused);
    if (!analysis.has_effect && !(analysis.has_barrier && analysis.has_loop))
        return "nothing uses its results, or they are constants";
    if (analysis.has_loop)
        return nullptr;
    for (size_t i = 0; i < param_count && analysis.branch_count <= 1; i++)
        if (has_loop_over(&original, params[i]))
            return arena_printf(arena, "the loop over %s was eliminated", params[i]);
    analysis.visited_count = 0;
    bool only_copies = !analysis.has_computation && analysis.access_count <= 1;
    return only_copies && reaches_loop(&analysis, &original) ? "all loops were eliminated"
                                                             : nullptr;
}
