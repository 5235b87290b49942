#include "bench/advisor/rules.h"

#include "bench/builtin/builtin_files.h"
#include "lib/libc.h"

#define MAX_LIST_LENGTH 64

struct rule_parser {
    struct statement_parser parser;
    struct rules *rules;
    struct rule *rule; /* the open block is this rule, or else `let`, or else none */
    struct let *let;
    unsigned first_line;
};

static bool check_call(const struct formula *formula, void *error)
{
    if (formula->kind != FORMULA_CALL || formula_is_builtin(formula->text))
        return true;
    if (strcasecmp(formula->text, "has") != 0)
        return fail(error, "there is no function %s", formula->text);
    return formula->operand_count == 1 || fail(error, "has() takes one name");
}

static const char *create_symbol(struct arena *arena, const char *name, size_t index, bool is_let)
{
    struct rule_symbol *symbol = arena_alloc(arena, sizeof(*symbol) + strlen(name) + 1);
    symbol->index = index;
    symbol->is_let = is_let;
    symbol->not_measured = arena_printf(arena, "%s: not measured", name);
    return memcpy(symbol->text, name, strlen(name) + 1);
}

/* Returns the text of the symbol for `name`: the last let that is complete, or else an input. */
static const char *find_symbol(struct rule_parser *state, const char *name)
{
    struct rules *rules = state->rules;
    for (size_t i = rules->let_count - (state->let != nullptr); i-- > 0;)
        if (strcasecmp(rules->lets[i].name, name) == 0)
            return rules->lets[i].name;
    struct string_list *inputs = &rules->inputs;
    for (size_t i = 0; i < inputs->count; i++)
        if (strcmp(inputs->items[i], name) == 0)
            return inputs->items[i];
    const char *text = create_symbol(state->parser.arena, name, inputs->count, false);
    ARENA_PUSH(state->parser.arena, inputs->items, inputs->count, text);
    return text;
}

static void bind_names(struct rule_parser *state, struct formula *formula)
{
    if (formula->kind == FORMULA_NAME || formula->kind == FORMULA_STRING)
        formula->text = find_symbol(state, formula->text);
    for (struct formula *operand = formula->operands; operand; operand = operand->next)
        bind_names(state, operand);
}

static bool check_list_length(struct statement_parser *parser, size_t count)
{
    return count < MAX_LIST_LENGTH ||
           fail(parser->error, "a rule or a let may have at most %d of these", MAX_LIST_LENGTH);
}

static bool add_formula(struct rule_parser *state, struct formula_list *list)
{
    struct statement_parser *parser = &state->parser;
    const struct formula *formula = statement_parse_formula(parser);
    if (!formula || !formula_visit_names(formula, check_call, parser->error) ||
        !check_list_length(parser, list->count))
        return false;
    bind_names(state, (struct formula *)formula);
    ARENA_PUSH(parser->arena, list->items, list->count, formula);
    return true;
}

static bool add_text(struct statement_parser *parser, struct string_list *list, const char *string)
{
    if (!string || !check_list_length(parser, list->count))
        return false;
    ARENA_PUSH(parser->arena, list->items, list->count, string);
    return true;
}

static bool add_words(struct statement_parser *parser, struct string_list *list)
{
    for (const char *word; *(word = statement_parse_word(parser, ""));)
        if (!add_text(parser, list, word))
            return false;
    return true;
}

/* Closes the open rule or let. Fails, at the block's first line, if it is incomplete. */
static bool end_block(struct rule_parser *state)
{
    const char *missing = nullptr;
    if (state->rule && state->rule->conditions.count == 0)
        missing = "a `when` line";
    else if (state->let && state->let->alternatives.count == 0)
        missing = "a formula";
    state->rule = nullptr;
    state->let = nullptr;
    if (missing)
        state->parser.line_number = state->first_line;
    state->first_line = state->parser.line_number;
    return !missing || fail(state->parser.error, "this block needs %s", missing);
}

static bool begin_block(struct rule_parser *state)
{
    const struct rules *rules = state->rules;
    size_t user_count =
        rules->rule_count - rules->builtin_count + rules->let_count - rules->builtin_let_count;
    if (!end_block(state))
        return false;
    return user_count < MAX_RULES ||
           fail(state->parser.error, "there may be at most %d rules and lets", MAX_RULES);
}

static bool begin_rule(struct rule_parser *state, bool has_verdict)
{
    struct statement_parser *parser = &state->parser;
    struct rules *rules = state->rules;
    struct rule rule = {.is_builtin = !rules->builtin_count};
    if (!begin_block(state))
        return false;
    rule.verdict = has_verdict ? statement_parse_text(parser) : nullptr;
    if (has_verdict && !rule.verdict)
        return false;
    rule.location = arena_printf(parser->arena, "%s:%u", parser->source, parser->line_number);
    ARENA_PUSH(parser->arena, rules->rules, rules->rule_count, rule);
    state->rule = &rules->rules[rules->rule_count - 1];
    return true;
}

static bool begin_let(struct rule_parser *state)
{
    struct statement_parser *parser = &state->parser;
    struct rules *rules = state->rules;
    const char *name = begin_block(state) ? statement_parse_name(parser) : nullptr;
    if (!name)
        return false;
    name = create_symbol(parser->arena, name, rules->let_count, true);
    ARENA_PUSH(parser->arena, rules->lets, rules->let_count, (struct let){.name = name});
    state->let = &rules->lets[rules->let_count - 1];
    return !statement_accept(parser, "=") || add_formula(state, &state->let->alternatives);
}

static bool parse_statement(struct rule_parser *state)
{
    struct statement_parser *parser = &state->parser;
    struct rule *rule = state->rule;
    if (statement_accept(parser, "rule"))
        return begin_rule(state, true);
    if (statement_accept(parser, "hint"))
        return begin_rule(state, false);
    if (statement_accept(parser, "let"))
        return begin_let(state);
    if (state->let && statement_accept(parser, "="))
        return add_formula(state, &state->let->alternatives);
    if (rule && statement_accept(parser, "when"))
        return add_formula(state, &rule->conditions);
    if (rule && statement_accept(parser, "doubt"))
        return add_formula(state, &rule->caveats);
    if (rule && statement_accept(parser, "try"))
        return add_text(parser, &rule->suggestions, statement_parse_text(parser));
    if (rule && statement_accept(parser, "show"))
        return add_words(parser, &rule->figures);
    if (rule && statement_accept(parser, "run"))
        return add_words(parser, &rule->next_runs);
    if (rule && statement_accept(parser, "needs"))
        return add_words(parser, &rule->requirements);
    return fail(parser->error, "'%s' is not %srule, hint or let", statement_parse_word(parser, ""),
                rule ? "when, doubt, show, try, run, needs, " : "");
}

bool rules_parse(struct rules *rules, struct arena *arena, const char *source, const char *text,
                 struct error *error)
{
    struct rule_parser state = {.rules = rules};
    struct statement_parser *parser = &state.parser;
    size_t old_count = rules->rule_count + rules->let_count;
    if (!statement_parser_init(parser, arena, source, text, strlen(text), error))
        return false;
    while (statement_parser_next(parser))
        if (!parse_statement(&state) || !statement_expect_end(parser))
            return statement_add_error_location(parser);
    if (!end_block(&state))
        return statement_add_error_location(parser);
    return rules->rule_count + rules->let_count > old_count ||
           fail(error, "%s has no rules", source);
}

struct rules *rules_create(struct arena *arena)
{
    struct rules *rules = arena_alloc(arena, sizeof(*rules));
    struct error error;
    if (!rules_parse(rules, arena, "built-in rules", builtin_get_rules(), &error))
        die(error.message);
    rules->builtin_count = rules->rule_count;
    rules->builtin_let_count = rules->let_count;
    return rules;
}

bool rules_add_file(struct job *job, const char *path, struct error *error)
{
    const char *text = job_load_file(job, path, error);
    if (!text)
        return false;
    job->output.advise = true;
    if (!job->output.rules)
        job->output.rules = rules_create(&job->arena);
    return rules_parse(job->output.rules, &job->arena, path, text, error);
}
