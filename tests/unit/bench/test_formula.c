#include "bench/syntax/formula.h"
#include "tests/unit/support/unit.h"

#include <math.h>

static struct text looked_up;

static struct quantity resolve_name(struct formula_scope *, const char *name)
{
    text_printf(&looked_up, "%s;", name);
    if (!strcmp(name, "ten"))
        return (struct quantity){10, 1, .is_estimate = true};
    if (!strcmp(name, "four"))
        return (struct quantity){4, 0.5, .is_noisy = true};
    if (!strcmp(name, "#SMT_on"))
        return (struct quantity){};
    return (struct quantity){.reason = "not counted"};
}

static struct quantity count_arguments(struct formula_scope *, const struct formula *call)
{
    return (struct quantity){.value = (double)call->operand_count};
}

static struct quantity evaluate_text(const char *text)
{
    struct arena arena = {};
    struct error error;
    const struct formula *formula = formula_parse(&arena, text, &error);
    if (!formula)
        fail_msg("%s: %s", text, error.message);
    text_truncate(&looked_up, 0);
    struct quantity result = formula_evaluate(
        formula, &(struct formula_scope){resolve_name, .resolve_call = count_arguments});
    arena_free(&arena);
    return result;
}

TEST(test_formula_parse_operator_precedence)
{
    static const struct {
        const char *text;
        double value;
    } cases[] = {
        {"1 + 2 * 3 - 8 / 4 / 2", 6},
        {"10 - 3 - 2", 5},
        {"-2 * -(1 + 2)", 6},
        {"7 % 4", 3},
        {"1e3 + 0x10 + 2K + 0.5", 3064.5},
        {"1 | 1 ^ 1", 1},
        {"1 + 1 > 1 & 2 < 1", 0},
        {"2 >= 2 AND 2 <= 2 and 2 == 2 and 1 != 2", 1},
        {"2 > 2 or 2 < 2 || 1 == 2", 0},
        {"not 1 > 2 and !0", 1},
        {"1 if 0 else 2 if 0 else 3", 3},
        {"1 + 1 if 1 else 5", 2},
        {"min(3, 1, 2) + MAX(1, 5) + abs(-2)", 8},
        {"d_ratio(1, 0) + d_ratio(1, 2)", 0.5},
        {"f() + f(\"a, b\", 'c', 1 + 2)", 3},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct quantity result = evaluate_text(cases[i].text);
        if (result.reason || result.value != cases[i].value)
            fail_msg("%s is %f", cases[i].text, result.value);
    }
}

TEST(test_formula_evaluate_propagates_flags_and_uncertainty)
{
    struct quantity ratio = evaluate_text("ten / four");
    assert_true(ratio.is_estimate && ratio.is_noisy && !ratio.is_emulated);
    assert_true(fabs(ratio.uncertainty - 2.5 * (0.1 + 0.125)) < 1e-12);
    assert_true(evaluate_text("ten - four").uncertainty == 1.5);
    assert_true(evaluate_text("1 if four > 0 else 2").is_noisy);
    assert_string_equal(evaluate_text("0 * lost + 1").reason, "not counted");
    assert_mentions(evaluate_text("1 / (ten - ten)").reason, "zero");
    assert_mentions(evaluate_text("1e18 * 1e18").reason, "large");
    assert_null(evaluate_text("lost > 1 & ten < 1").reason);
    assert_non_null(evaluate_text("lost > 1 & ten > 1").reason);
}

TEST(test_formula_evaluate_resolves_only_needed_names)
{
    evaluate_text(
        "A.ANY / 2 if #SMT_on else cpu@B\\,cmask\\=1@ + topdown\\-fe:u + msr@c6-residency@");
    assert_string_equal(looked_up.data, "#SMT_on;cpu@B,cmask=1@;topdown-fe:u;msr@c6-residency@;");
    evaluate_text("(a if b > 1 else iffy) + (#SMT_on & c) + \"ref-cycles\"");
    assert_string_equal(looked_up.data, "b;a;iffy;#SMT_on;ref-cycles;");
}

TEST(test_formula_parse_reports_syntax_errors)
{
    static const char *const cases[][2] = {
        {"", "at the end"},       {"1 +", "a number or a name"}, {"(1", "')'"},
        {"1 2", "an operator"},   {"1 if 2", "'else'"},          {"f(1,", "at the end"},
        {"\"a", "closing quote"}, {"1 $ 2", "before '$ 2'"},
    };
    struct arena arena = {};
    struct error error;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_null(formula_parse(&arena, cases[i][0], &error));
        assert_mentions(error.message, cases[i][1]);
    }
    static const char *const unbounded[] = {"(", "-", "1+", "f(", "1 if 1 else "};
    for (size_t i = 0; i < ARRAY_SIZE(unbounded); i++) {
        struct text text = {};
        while (text.length < 1000000)
            text_add(&text, unbounded[i]);
        assert_null(formula_parse(&arena, text.data, &error));
        assert_mentions(error.message, "deep");
        text_free(&text);
    }
    arena_free(&arena);
}

/* Writes a sum of products with no parentheses but those around inner sums. */
static double write_sum(struct text *text, uint64_t *seed, int depth)
{
    double sum = 0;
    for (uint64_t terms = 1 + random_next(seed) % 3, t = 0; t < terms; t++) {
        bool minus = random_next(seed) % 2;
        text_add(text, minus ? "-" : t ? " + " : "");
        double product = 1;
        for (uint64_t factors = 1 + random_next(seed) % 2, f = 0; f < factors; f++) {
            text_add(text, f ? "*(" : "(");
            double factor = (double)(random_next(seed) % 5);
            if (depth > 0)
                factor = write_sum(text, seed, depth - 1);
            else
                text_printf(text, "%.0f", factor);
            text_add(text, ")");
            product *= factor;
        }
        sum += minus ? -product : product;
    }
    return sum;
}

TEST(test_formula_evaluate_matches_c_arithmetic)
{
    uint64_t seed = 1;
    for (int i = 0; i < 2000; i++) {
        struct text text = {};
        double expected = write_sum(&text, &seed, i % 3);
        assert_true(evaluate_text(text.data).value == expected);
        text_free(&text);
    }
}
