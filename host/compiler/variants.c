/*
 * Compiles a source once, or once for each value of the parameters that it needs as constants.
 *
 * A parameter is normally a symbol that the target fills in. `.if`, `.rept` and `#if` need its
 * value at compile time. All the tools silently evaluate `NAME == 1` as false for an undefined
 * name, so such uses are found by a probe: a run in which the name's definition is deferred in a
 * way that makes the tool fail if it evaluates the name. A parameter whose values are words is
 * replaced in the text, and so is one that C needs as a constant expression.
 */
#include "host/compiler/builder.h"
#include "host/compiler/compiler.h"
#include "host/compiler/source/candidates.h"
#include "host/compiler/source/substitution.h"
#include "host/os/log.h"

/* Each mask has one bit for each index into `candidates`. */
struct specializer {
    struct compiler *compiler;
    const struct source *source;
    bool may_compare; /* the source has constructs that evaluate an undefined name silently */
    struct candidate_list candidates;
    uint64_t constant_mask;
    uint64_t substituted_mask;             /* the constants that are replaced in the text */
    struct binding values[MAX_CANDIDATES]; /* of the current variant */
    const char *error_token;               /* the name that the last build failed at, or null */
    struct constant constants[MAX_CANDIDATES];
};

static uint64_t get_candidate_mask(const struct specializer *state)
{
    return state->candidates.count ? GENMASK(state->candidates.count - 1, 0) : 0;
}

static const struct source *substitute_names(struct specializer *state)
{
    struct substitution substitutions[MAX_CANDIDATES];
    size_t count = 0;
    for (size_t i = 0; i < state->candidates.count; i++) {
        const struct binding *value = &state->values[i];
        if (state->substituted_mask & BIT(i))
            substitutions[count++] = (struct substitution){
                value->name,
                value->word
                    ?: arena_printf(state->compiler->arena, value->value < 0 ? "(%ldL)" : "%ldL",
                                    value->value),
                .is_number = !value->word};
    }
    return substitution_apply(state->compiler, state->source, substitutions, count);
}

/*
 * Compiles the source with the candidates in `defined_mask` and `deferred_mask` as constants; the
 * target fills in the rest. If `object` is null, the run is a probe.
 */
static bool run_front_end(struct specializer *state, uint64_t defined_mask, uint64_t deferred_mask,
                          struct object *object)
{
    struct compiler *compiler = state->compiler;
    compiler->constants = state->constants;
    compiler->constant_count = 0;
    for (size_t i = 0; i < state->candidates.count; i++)
        if ((defined_mask | deferred_mask) & BIT(i) && !state->values[i].word)
            state->constants[compiler->constant_count++] = (struct constant){
                state->candidates.items[i].name, state->values[i].value, deferred_mask & BIT(i)};
    struct compiler probe = *compiler;
    struct error ignored;
    probe.error = &ignored;
    probe.is_probing = true;
    auto compile_object = language_is_c_family(state->source->language) ? c_kernel_compile_object
                                                                        : assembly_compile_object;
    return compile_object(object ? compiler : &probe, substitute_names(state), object);
}

/* GNU as only warns where `.org` has an undefined name, and assumes 0. */
static bool reject_assumed_values(struct specializer *state, struct builder *builder)
{
    for (size_t i = 0; i < state->candidates.count; i++) {
        const char *name = state->candidates.items[i].name;
        if (strstr(text_string(state->compiler->warnings),
                   arena_printf(builder->arena, "\"%s\" undefined", name))) {
            builder->error_token = name;
            return fail(builder->error, "the assembler needs the value of '%s'", name);
        }
    }
    return true;
}

static bool build_kernel(struct specializer *state, const struct object *object,
                         struct kernel *kernel)
{
    const struct source *source = state->source;
    struct builder *builder = builder_create(state->compiler, source, object, kernel);
    bool ok = language_is_c_family(source->language)
                  ? c_kernel_build(builder)
                  : reject_assumed_values(state, builder) &&
                        assembly_build_kernel(builder, 0, object->directive_count);
    state->error_token = builder->error_token;
    return ok || source_locate_error(source, builder->error_token, builder->error);
}

/*
 * Sets `values` for `variant`. The last constant varies fastest; other names get their first value.
 */
static void choose_values(struct specializer *state, size_t variant)
{
    for (size_t i = state->candidates.count; i-- > 0;) {
        const struct sweep *sweep = &state->candidates.items[i].sweep;
        size_t count = state->constant_mask & BIT(i) ? MAX(sweep->count, 1) : 1;
        const char *name = state->candidates.items[i].name;
        state->values[i] = sweep->count ? sweep_get_binding(sweep, name, variant % count)
                                        : (struct binding){name, .value = 1};
        variant /= count;
    }
}

/* Prefixes the error with the current variant's constants. Always returns false. */
static bool fail_in_variant(struct specializer *state)
{
    SCOPED_TEXT values = {};
    for (size_t i = 0; i < state->candidates.count; i++)
        if (state->constant_mask & BIT(i))
            binding_append(&state->values[i], &values);
    if (values.length)
        error_prefix(state->compiler->error, "with%s", values.data);
    return false;
}

static bool mark_constant(struct specializer *state, size_t index)
{
    const struct candidate *candidate = &state->candidates.items[index];
    struct error *error = state->compiler->error;
    if (candidate->sweep.count && !candidate->sweep.resolution) {
        state->constant_mask |= BIT(index);
        return true;
    }
    if (candidate->sweep.count)
        error_set(error,
                  "the source needs parameter %s as a constant, so it cannot be searched; list its "
                  "values, as in %s=%ld..%ld+%ld, or use bc_repeat",
                  candidate->name, candidate->name, candidate->sweep.values[0],
                  candidate->sweep.values[1], candidate->sweep.resolution);
    else
        error_set(error,
                  "the source needs '%s' as a constant, but it is filled in after assembly; test "
                  "it in the kernel's code, or declare a parameter",
                  candidate->name);
    return source_locate_error(state->source, candidate->name, error);
}

/*
 * After a failed compilation or probe, marks the names that caused it as constants. Fails if there
 * is none.
 */
static bool add_needed_constants(struct specializer *state, bool translated)
{
    struct compiler *compiler = state->compiler;
    uint64_t all_mask = get_candidate_mask(state), old_mask = state->constant_mask;
    struct error original = *compiler->error;
    struct object object;
    if (old_mask == all_mask || !run_front_end(state, all_mask, 0, &object))
        return fail_in_variant(state);
    for (size_t i = 0; i < state->candidates.count; i++) {
        uint64_t other_mask = all_mask & ~BIT(i);
        if (old_mask & BIT(i))
            continue;
        bool needed = !run_front_end(state, other_mask, BIT(i), nullptr);
        if (!needed && !translated)
            needed = !run_front_end(state, other_mask, 0, nullptr);
        if (needed && !mark_constant(state, i))
            return false;
    }
    if (state->constant_mask != old_mask)
        return true;
    *compiler->error = original;
    if (translated)
        error_set(compiler->error, "%s: a conditional depends on a parameter that it does not name",
                  state->source->name);
    return fail_in_variant(state);
}

/* After a failed compilation of C, marks the parameters that it needs as constant expressions. */
static bool add_needed_literals(struct specializer *state)
{
    struct error original = *state->compiler->error;
    uint64_t old_mask = state->substituted_mask;
    for (size_t i = 0; i < state->candidates.count; i++)
        state->substituted_mask |= state->candidates.items[i].sweep.count ? BIT(i) : 0;
    struct object object;
    bool ok = state->substituted_mask != old_mask &&
              run_front_end(state, state->constant_mask, 0, &object);
    for (size_t i = 0; ok && i < state->candidates.count; i++) {
        if (!(state->substituted_mask & ~old_mask & BIT(i)))
            continue;
        state->substituted_mask &= ~BIT(i);
        if (state->substituted_mask != old_mask &&
            run_front_end(state, state->constant_mask, 0, &object))
            continue;
        state->substituted_mask |= BIT(i);
        if (!mark_constant(state, i))
            return false;
    }
    *state->compiler->error = original;
    return ok;
}

/* After a failed compilation or probe, marks more names as constants. Fails if none would help. */
static bool handle_translation_failure(struct specializer *state, bool translated)
{
    bool is_c = language_is_c_family(state->source->language);
    if (is_c && !state->may_compare ? fail_in_variant(state)
                                    : add_needed_constants(state, translated))
        return true;
    return is_c && !translated && add_needed_literals(state);
}

/*
 * After a failed build, marks the parameter that the target cannot fill in, as in an 8-bit field.
 * Fails if there is none. `[NAME]` stays an error, since no memory is mapped at a parameter's
 * value.
 */
static bool handle_build_failure(struct specializer *state)
{
    const struct source *source = state->source;
    for (size_t i = 0; state->error_token && i < state->candidates.count; i++) {
        const struct candidate *candidate = &state->candidates.items[i];
        if (strcmp(candidate->name, state->error_token) != 0 || state->constant_mask & BIT(i) ||
            !candidate->sweep.count || language_is_c_family(source->language) ||
            word_follows_pattern("\\[[ \t]*((rel|abs)[ \t]+)?", source->text, candidate->name))
            continue;
        if (!candidate->sweep.resolution)
            return mark_constant(state, i);
        return fail_in(state->compiler->error, "a searched parameter cannot be a constant");
    }
    return fail_in_variant(state);
}

static bool mark_words(struct specializer *state)
{
    for (size_t i = 0; i < state->candidates.count; i++) {
        const struct candidate *candidate = &state->candidates.items[i];
        if (!candidate->sweep.words)
            continue;
        if (!substitution_has_name(state->compiler, state->source, candidate->name))
            return fail(state->compiler->error,
                        "%s: parameter %s has words as its values, but the code in this file does "
                        "not use it; a word is not substituted in a string or an included file",
                        state->source->name, candidate->name);
        state->constant_mask |= BIT(i);
        state->substituted_mask |= BIT(i);
    }
    return true;
}

static bool passes_probe(struct specializer *state)
{
    uint64_t other_mask = get_candidate_mask(state) & ~state->constant_mask;
    return !other_mask || !state->may_compare ||
           run_front_end(state, state->constant_mask, other_mask, nullptr);
}

static bool expects_same_events(const struct kernel *variant, const struct kernel *first)
{
    bool matches = variant->expectation_count == first->expectation_count;
    for (size_t i = 0; matches && i < variant->expectation_count; i++)
        matches = strcmp(variant->expectations[i].event, first->expectations[i].event) == 0;
    return matches;
}

/* Records the constants in the variant's parameters, which must be those of the first variant. */
static bool record_variant_constants(struct specializer *state, struct kernel *variant,
                                     const struct kernel *first)
{
    struct param *params = (struct param *)variant->params;
    uint64_t declared_mask = 0;
    bool matches = variant->param_count == first->param_count;
    for (size_t index = 0; matches && index < variant->param_count; index++) {
        matches = strcmp(params[index].name, first->params[index].name) == 0 &&
                  strcmp(params[index].values, first->params[index].values) == 0;
        for (size_t i = 0; i < state->candidates.count; i++) {
            if (!(state->constant_mask & BIT(i)) ||
                strcmp(params[index].name, state->candidates.items[i].name) != 0)
                continue;
            declared_mask |= BIT(i);
            /* The target needs the events before it chooses a vector width. */
            matches =
                matches && (!params[index].is_vector_width || expects_same_events(variant, first));
            params[index].is_constant = true;
            params[index].value = state->values[i].value;
            params[index].word = state->values[i].word;
        }
    }
    return (matches && declared_mask == state->constant_mask) ||
           fail(state->compiler->error,
                "%s: its declarations differ from one value to another; put them outside the "
                "conditionals",
                state->source->name);
}

static bool count_variants(struct specializer *state, size_t *count)
{
    *count = 1;
    for (size_t i = 0; i < state->candidates.count; i++)
        if (state->constant_mask & BIT(i) &&
            (*count *= state->candidates.items[i].sweep.count) > KERNEL_MAX_VARIANTS)
            return fail(state->compiler->error,
                        "%s: the source needs parameter %s as a constant, and may be assembled for "
                        "at most %d combinations of values; shorten the sweeps, or use bc_repeat",
                        state->source->name, state->candidates.items[i].name, KERNEL_MAX_VARIANTS);
    return true;
}

/* Restarts if a value of one constant reveals that another constant is needed. */
static bool build_variants(struct specializer *state, struct kernel *kernel)
{
    struct compiler *compiler = state->compiler;
    size_t count;
    if (!count_variants(state, &count))
        return false;
    text_truncate(compiler->warnings, 0);
    struct kernel *variants = arena_alloc(compiler->arena, count * sizeof(*variants));
    for (size_t i = 0; i < count; i++) {
        struct object object;
        choose_values(state, i);
        bool probed = passes_probe(state);
        bool translated = run_front_end(state, state->constant_mask, 0, &object);
        if (!probed || !translated)
            return handle_translation_failure(state, translated) && build_variants(state, kernel);
        if (!build_kernel(state, &object, &variants[i]))
            return handle_build_failure(state) && build_variants(state, kernel);
        if (!record_variant_constants(state, &variants[i], variants))
            return fail_in_variant(state);
        variants[i].variants = variants;
        variants[i].variant_count = count;
    }
    *kernel = *variants;
    return true;
}

static bool specialize_source(struct specializer *state, struct kernel *kernel)
{
    struct compiler *compiler = state->compiler;
    const struct source *source = state->source;
    struct object object;
    bool translated = run_front_end(state, 0, 0, &object);
    candidates_find(compiler, source, translated ? &object : nullptr, &state->candidates);
    state->may_compare = state->candidates.count && candidates_may_be_compared(compiler, source);
    choose_values(state, 0);
    if (!mark_words(state))
        return false;
    for (size_t i = 0; state->may_compare && i < state->candidates.count; i++)
        if (candidate_is_undetectable(source, state->candidates.items[i].name) &&
            !mark_constant(state, i))
            return false;
    if (state->constant_mask)
        return build_variants(state, kernel);
    if (translated && passes_probe(state)) {
        compiler->constant_count = 0;
        return build_kernel(state, &object, kernel) ||
               (handle_build_failure(state) && build_variants(state, kernel));
    }
    return handle_translation_failure(state, translated) && build_variants(state, kernel);
}

bool compiler_compile_source(struct compiler *compiler, const struct source *source,
                             struct kernel *kernel)
{
    SCOPED_TEXT warnings = {};
    /* a failed attempt must not leave a message if a later one succeeds */
    struct error error = {""};
    struct compiler attempt = {
        .arena = compiler->arena, .job = compiler->job, .error = &error, .warnings = &warnings};
    struct specializer state = {.compiler = &attempt, .source = source};
    bool ok = specialize_source(&state, kernel);
    compiler->c_build = attempt.c_build;
    if (!ok)
        *compiler->error = error;
    else if (warnings.length)
        log_message("%s", warnings.data);
    return ok;
}
