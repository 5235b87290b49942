/*
 * Binding and computing share one traversal of a formula. Binding evaluates the formula with every
 * count unknown, which visits only the events in the branches that the constants select.
 */
#include "bench/metrics/evaluator.h"

#include "lib/libc.h"

/* Bound the recursion, in formula nodes, because an image has 128 KiB of stack. */
#define MAX_HEIGHT 160
#define NAME_HEIGHT 3

/*
 * Two blocks may differ by a count or two of any event. With many copies, that is not the kernel's.
 */
#define STRAY_COUNTS 2
#define MANY_COPIES 100
/*
 * A ratio is noisy if its divisor's relative uncertainty exceeds this, even if both counts are
 * stable.
 */
#define MAX_DIVISOR_UNCERTAINTY 0.1

#define MIDR_IMPLEMENTER GENMASK(31, 24)
#define MIDR_VARIANT GENMASK(23, 20)
#define MIDR_PART GENMASK(15, 4)
#define MIDR_REVISION GENMASK(3, 0)

struct formula_walk {
    struct metric_evaluator *evaluator;
    struct metric_operand *referrer; /* the operand whose formula is being evaluated */
    const struct quantity *counts;   /* null while binding */
};

static struct quantity evaluate_operand(struct metric_evaluator *evaluator,
                                        struct metric_operand *operand,
                                        const struct quantity *counts);

/*
 * Intel's cores up to Skylake give a thread all eight counters if SMT is off. A guest's topology
 * does not show whether its host uses SMT.
 */
static bool may_have_sibling(const struct metric_evaluator *evaluator)
{
    const struct cpu_info *cpu = &evaluator->pmu->cpu;
    return evaluator->sibling == SIBLING_UNKNOWN && (cpu->thread_bits || cpu_is_guest(cpu)) &&
           !(evaluator->pmu->present & BIT(7));
}

static struct quantity require_nonzero(uint64_t value, const char *reason)
{
    return (struct quantity){.value = (double)value, .reason = value ? nullptr : reason};
}

/*
 * With #SMT_on, Intel's formulas give a thread half of the core's cycles, which is right only while
 * its sibling runs. Without #core_wide they count the time that it does.
 */
static struct quantity get_constant(const struct metric_evaluator *evaluator,
                                    enum metric_constant constant)
{
    switch (constant) {
    case CONSTANT_SMT_ON:
        return (struct quantity){.value = evaluator->sibling == SIBLING_BUSY};
    case CONSTANT_CORE_WIDE:
        return (struct quantity){.value = !may_have_sibling(evaluator)};
    case CONSTANT_HAS_PMEM:
        return (struct quantity){};
    case CONSTANT_SLOTS:
        return require_nonzero(evaluator->pmu->slots_per_cycle,
                               "the PMU does not report its number of issue slots");
    case CONSTANT_WORK:
        return require_nonzero(evaluator->work, "the kernel has no bc_work");
    default:
        return (struct quantity){.value = (double)evaluator->clock_hz};
    }
}

/* Returns a quantity with `reason`. While binding, also makes `reason` the referrer's. */
static struct quantity mark_unavailable(const struct formula_walk *walk, const char *reason)
{
    if (!walk->counts && !walk->referrer->reason)
        walk->referrer->reason = reason;
    return (struct quantity){.reason = reason};
}

static struct quantity evaluate_name(struct formula_scope *scope, const char *name)
{
    const struct formula_walk *walk = scope->context;
    struct metric_evaluator *evaluator = walk->evaluator;
    struct metric_operand *referrer = walk->referrer;
    enum metric_constant constant = metrics_find_constant(name);
    const struct metric *metric =
        referrer->metric ? metrics_find(evaluator->metrics, referrer->metric, name) : nullptr;
    if (constant < CONSTANT_DURATION && !metric) {
        struct quantity value = get_constant(evaluator, constant);
        /* The amount of work is known only once the kernel is linked. */
        if (value.reason && constant != CONSTANT_WORK)
            mark_unavailable(walk, value.reason);
        return value;
    }
    struct metric_operand *operand =
        metric ? &evaluator->operands[metric->index] : evaluator_resolve_name(evaluator, name);
    struct quantity value = evaluate_operand(evaluator, operand, walk->counts);
    if (operand->reason || !operand->is_bound)
        return mark_unavailable(walk, value.reason);
    for (size_t i = 0; !walk->counts && i < operand->inputs.count; i++)
        input_set_add(evaluator->arena, &referrer->inputs, operand->inputs.items[i]);
    referrer->height =
        MAX(referrer->height, referrer->formula->depth + NAME_HEIGHT + operand->height);
    if (referrer->metric && operand->vendor.formula) {
        value.value *= operand->vendor.scale;
        value.uncertainty *= operand->vendor.scale;
    }
    return value;
}

/*
 * Implements perf's strcmp_cpuid_str: `cpu` is the part that the MIDR `number` names, in that
 * revision or later.
 */
static bool is_midr_at_least(const struct cpu_info *cpu, double number)
{
    uint64_t midr = number >= 0 && number <= UINT32_MAX ? (uint64_t)number : 0;
    return cpu->vendor == VENDOR_ARM && cpu->family == FIELD_GET(MIDR_IMPLEMENTER, midr) &&
           cpu->model == FIELD_GET(MIDR_PART, midr) &&
           (cpu->variant << 4 | cpu->stepping) >=
               (FIELD_GET(MIDR_VARIANT, midr) << 4 | FIELD_GET(MIDR_REVISION, midr));
}

static struct quantity evaluate_call(struct formula_scope *scope, const struct formula *call)
{
    const struct formula_walk *walk = scope->context;
    struct metric_evaluator *evaluator = walk->evaluator;
    const struct formula *argument = call->operand_count == 1 ? call->operands : nullptr;
    if (argument && strcasecmp(call->text, "has_event") == 0)
        return (struct quantity){.value =
                                     !evaluator_resolve_name(evaluator, argument->text)->reason};
    if (argument && strcasecmp(call->text, "strcmp_cpuid_str") == 0)
        return (struct quantity){.value = is_midr_at_least(&evaluator->pmu->cpu, argument->number)};
    const char *reason =
        arena_printf(evaluator->arena,
                     "the formula calls %s, which is not supported for a single core", call->text);
    return mark_unavailable(walk, reason);
}

static void walk_formula(struct metric_evaluator *evaluator, struct metric_operand *operand,
                         const struct quantity *counts)
{
    struct formula_walk walk = {.evaluator = evaluator, .referrer = operand, .counts = counts};
    struct formula_scope scope = {evaluate_name, evaluate_call, &walk,
                                  .max_divisor_uncertainty = MAX_DIVISOR_UNCERTAINTY};
    unsigned height = operand->formula->depth + NAME_HEIGHT;
    evaluator->depth += height;
    if (evaluator->depth <= MAX_HEIGHT)
        operand->value = formula_evaluate(operand->formula, &scope);
    if (evaluator->depth > MAX_HEIGHT || operand->height > MAX_HEIGHT)
        operand->value = mark_unavailable(&walk, "the formula refers to other metrics too deeply");
    evaluator->depth -= height;
}

/*
 * Binds the first alternative that this CPU can compute. If none can be, the reason is that of the
 * first one that applies to this CPU.
 */
static void choose_alternative(struct metric_evaluator *evaluator, struct metric_operand *operand)
{
    const struct metric *metric = operand->metric;
    const struct pmu *pmu = evaluator->pmu;
    const struct metric_alternative *alternatives = metric->alternatives;
    const char *first_reason = nullptr;
    for (size_t i = 0; i < metric->alternative_count; i++) {
        if (!metrics_is_for_cpu(&alternatives[i], pmu->key.vendor, pmu->events.name))
            continue;
        *operand = (struct metric_operand){.metric = metric, .formula = alternatives[i].formula};
        walk_formula(evaluator, operand, nullptr);
        if (!operand->reason)
            return;
        first_reason = first_reason ? first_reason : operand->reason;
    }
    const char *default_reason =
        pmu->driver ? "the metric has no formula for this CPU" : pmu->unavailable_reason;
    operand->reason = first_reason ?: default_reason;
}

static struct quantity evaluate_operand(struct metric_evaluator *evaluator,
                                        struct metric_operand *operand,
                                        const struct quantity *counts)
{
    if (!operand->is_bound && !operand->reason) {
        if (counts)
            return (struct quantity){.reason = "the formula needs an event that was not counted"};
        if (operand->metric)
            choose_alternative(evaluator, operand);
        else
            walk_formula(evaluator, operand, nullptr);
        operand->is_bound = true;
    }
    if (operand->reason)
        return (struct quantity){.reason = operand->reason};
    if (!operand->formula && counts)
        return counts[operand->inputs.items[0]];
    if (!counts && operand->inputs.count)
        return (struct quantity){.reason = "the formula's events are not counted yet"};
    if (counts && operand->value_generation != evaluator->generation) {
        operand->value_generation = evaluator->generation;
        walk_formula(evaluator, operand, counts);
    }
    return operand->value;
}

const struct metric_operand *evaluator_bind_metric(struct metric_evaluator *evaluator,
                                                   const struct metric *metric)
{
    size_t count = evaluator->metrics->count;
    if (!evaluator->operands) {
        evaluator->operands = arena_alloc(evaluator->arena, count * sizeof(*evaluator->operands));
        for (size_t i = 0; i < count; i++)
            evaluator->operands[i].metric = evaluator->metrics->all[i];
    }
    evaluate_operand(evaluator, &evaluator->operands[metric->index], nullptr);
    return &evaluator->operands[metric->index];
}

/* Without this, the ratio of two events that the kernel does not cause would be arbitrary. */
struct quantity evaluator_denoise_count(struct quantity count, double copies)
{
    double magnitude = __builtin_fabs(count.value);
    double stray = copies >= MANY_COPIES ? STRAY_COUNTS / copies : 0;
    if (magnitude <= count.uncertainty + stray && (count.value < 0 || !count.is_noisy)) {
        count.uncertainty += magnitude;
        count.value = 0;
    }
    return count;
}

struct quantity evaluator_compute_metric(struct metric_evaluator *evaluator,
                                         const struct metric *metric, const struct quantity *counts)
{
    evaluator->generation++;
    return evaluate_operand(evaluator, &evaluator->operands[metric->index], counts);
}

/* Returns the event or vendor metric that is the entire formula of `metric`, or null. */
static const struct metric_operand *find_aliased_operand(struct metric_evaluator *evaluator,
                                                         const struct metric *metric)
{
    const struct metric_operand *operand = &evaluator->operands[metric->index];
    if (operand->reason ||
        (operand->formula->kind != FORMULA_NAME && operand->formula->kind != FORMULA_STRING) ||
        metrics_find(evaluator->metrics, metric, operand->formula->text))
        return nullptr;
    return evaluator_resolve_name(evaluator, operand->formula->text);
}

const char *evaluator_get_unit(struct metric_evaluator *evaluator, const struct metric *metric)
{
    if (metric->unit)
        return metric->unit;
    const struct metric_operand *aliased = find_aliased_operand(evaluator, metric);
    if (aliased && aliased->vendor.formula)
        return aliased->vendor.unit;
    if (!aliased || !aliased->inputs.count)
        return "";
    return evaluator->inputs[aliased->inputs.items[0]]->unit ?: "";
}

const char *evaluator_get_description(struct metric_evaluator *evaluator,
                                      const struct metric *metric)
{
    const struct metric_operand *aliased =
        metric->description ? nullptr : find_aliased_operand(evaluator, metric);
    if (!aliased || !aliased->vendor.description)
        return metric->description ? metric->description : "";
    struct text description = {};
    catalog_describe_metric(&evaluator->pmu->events, &aliased->vendor, &description);
    const char *copy = arena_copy(evaluator->arena, text_string(&description), description.length);
    text_free(&description);
    return copy;
}
