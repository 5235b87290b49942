#include "pmu/event_spec.h"

#include "lib/libc.h"
#include "lib/parse.h"
#include "pmu/event_names.h"

#define MAX_TOKEN_LENGTH (EVENT_NAME_SIZE - 1)

static const struct {
    const char *name;
    uint64_t max_value;     /* 1 for a flag, whose value is optional */
    const char *aliases[2]; /* from perf, Intel's formulas, libpfm4 or LIKWID */
    char letter;            /* takes a number without "=", as in :c4 */
} term_table[TERM_COUNT] = {
    [TERM_EVENT] = {.name = "event", .max_value = 0xffff},
    [TERM_UMASK] = {.name = "umask", .max_value = 0xffff, .letter = 'u'},
    [TERM_UMASK2] = {.name = "umask2", .max_value = 0xff},
    [TERM_CMASK] = {.name = "cmask",
                    .max_value = 0xff,
                    .aliases = {"c", "threshold"},
                    .letter = 'c'},
    [TERM_EDGE] = {.name = "edge", .max_value = 1, .aliases = {"e", "edgedetect"}, .letter = 'e'},
    [TERM_INV] = {.name = "inv", .max_value = 1, .aliases = {"i", "invert"}, .letter = 'i'},
    [TERM_EQ] = {.name = "eq", .max_value = 1, .aliases = {"eq1"}},
    [TERM_ANY] = {.name = "any", .max_value = 1, .aliases = {"t", "anythread"}},
    [TERM_IN_TX] = {.name = "in_tx", .max_value = 1, .aliases = {"intx", "in_transaction"}},
    [TERM_IN_TX_CP] = {.name = "in_tx_cp",
                       .max_value = 1,
                       .aliases = {"intxcp", "in_transaction_aborted"}},
    [TERM_CONFIG] = {.name = "config", .max_value = UINT64_MAX},
    [TERM_CONFIG1] = {.name = "config1", .max_value = UINT64_MAX},
    [TERM_OFFCORE] = {.name = "offcore_rsp", .max_value = UINT64_MAX, .aliases = {"ocr_msr_val"}},
    [TERM_FRONTEND] = {.name = "frontend", .max_value = UINT32_MAX},
    [TERM_LDLAT] = {.name = "ldlat", .max_value = 0xffff},
    [TERM_SNOOP] = {.name = "snoop_rsp", .max_value = UINT64_MAX},
    [TERM_COUNTER] = {.name = "counter", .max_value = 63},
    [TERM_ALONE] = {.name = "alone", .max_value = 1},
    [TERM_USER] = {.name = "u", .max_value = 1, .aliases = {"user"}},
    [TERM_KERNEL] = {.name = "k", .max_value = 1, .aliases = {"sup"}},
    [TERM_WIDTH] = {.name = "width", .max_value = 64},
};

/* Terms of perf and libpfm4 that control sampling or scheduling, and so do not affect a count. */
static const char *const ignored_terms[] = {
    "period",      "freq",      "precise",    "pinned",          "excl",
    "mh",          "time",      "call-graph", "stack-size",      "max-stack",
    "nr",          "inherit",   "no-inherit", "overwrite",       "no-overwrite",
    "branch_type", "metric-id", "aux-output", "aux-sample-size", "long",
    "rdpmc",
};

#define GUEST_REASON                                                                               \
    "the event counts only in a hypervisor or its guests, and the kernel is neither"

/* Terms that have no effect if they are 0, with the reason for any other value. */
static const char *const unsupported_terms[][2] = {
    {"h", GUEST_REASON},
    {"g", GUEST_REASON},
    {"mg", GUEST_REASON},
    {"pc", "pin control is not supported"},
    {"config2", "config2 is not supported"},
    {"percore", "percore sums the threads of a core: use --together"},
    {"fe_thres", "fe_thres is not supported: give the whole MSR value with frontend="},
};

/* The PMU names that perf allows before the first slash. */
static const struct pmu_prefix {
    const char *name;
    const char *event_prefix; /* prepended to perf's event name to give ours */
    enum core_type core_type;
    bool is_core_pmu; /* its events use counters rather than MSRs */
} pmu_prefixes[] = {
    {"cpu", "", CORE_UNIFORM, true},
    {"cpu_core", "", CORE_PERFORMANCE, true},
    {"cpu_atom", "", CORE_EFFICIENCY, true},
    {"cpu_lowpower", "", CORE_EFFICIENCY, true},
    {"armv?_*", "", CORE_UNIFORM, true},
    {"msr", "", CORE_UNIFORM, false},
    {"power", "", CORE_UNIFORM, false},
    {"cstate_core", "core-", CORE_UNIFORM, false},
    {"cstate_module", "module-", CORE_UNIFORM, false},
    {"cstate_pkg", "pkg-", CORE_UNIFORM, false},
};

const char *event_term_get_name(enum event_term term)
{
    return term_table[term].name;
}

enum event_term event_term_from_msr(uint32_t extra_msr)
{
    if (extra_msr == MSR_PEBS_LD_LAT)
        return TERM_LDLAT;
    if (extra_msr == MSR_PEBS_FRONTEND)
        return TERM_FRONTEND;
    return extra_msr == MSR_SNOOP_RSP_0 || extra_msr == MSR_SNOOP_RSP_1 ? TERM_SNOOP : TERM_OFFCORE;
}

static bool set_term(struct event_spec *spec, enum event_term term, uint64_t value,
                     struct error *error)
{
    if (value > term_table[term].max_value)
        return fail(error, "%s is at most %lu", term_table[term].name, term_table[term].max_value);
    if (event_spec_has(spec, term) && spec->terms[term] != value)
        return fail(error, "%s is given twice", term_table[term].name);
    spec->given_terms |= BIT(term);
    spec->terms[term] = value;
    return true;
}

/* Returns the term with the name or alias `name`, or TERM_COUNT. */
static enum event_term find_term(const char *name)
{
    for (enum event_term term = 0; term < TERM_COUNT; term++) {
        const char *const *aliases = term_table[term].aliases;
        if (strcasecmp(name, term_table[term].name) == 0 ||
            (aliases[0] && strcasecmp(name, aliases[0]) == 0) ||
            (aliases[1] && strcasecmp(name, aliases[1]) == 0))
            return term;
    }
    return TERM_COUNT;
}

static bool is_ignored_term(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(ignored_terms); i++)
        if (strcasecmp(name, ignored_terms[i]) == 0)
            return true;
    return false;
}

/* Returns the reason of `name` in unsupported_terms, or null. */
static const char *find_unsupported_term(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(unsupported_terms); i++)
        if (strcasecmp(name, unsupported_terms[i][0]) == 0)
            return unsupported_terms[i][1];
    return nullptr;
}

/* Returns true if `token` has the form of a term, rather than of a name or a unit mask. */
static bool is_term(const char *token)
{
    return strchr(token, '=') || find_term(token) != TERM_COUNT || is_ignored_term(token) ||
           find_unsupported_term(token);
}

static bool report_unknown_term(const char *name, bool has_value, struct error *error)
{
    struct nearest nearest = {.name = name};
    for (size_t i = 0; i < TERM_COUNT && strlen(name) > 2; i++)
        nearest_update(&nearest, term_table[i].name);
    /* A word without a value may be a unit mask, which a similar flag would not replace. */
    if (nearest.best &&
        (has_value || (nearest.distance == 1 && strlen(name) <= strlen(nearest.best))))
        return fail(error, "unknown term '%s'; did you mean %s?", name, nearest.best);
    return fail(error, "unknown term or modifier '%s'", name);
}

/* Parses the value of name=, which may be in single quotes. */
static bool parse_label(const char *value, struct event_spec *spec, struct error *error)
{
    size_t length = strlen(value);
    bool is_quoted = length > 1 && value[0] == '\'' && value[length - 1] == '\'';
    snprintf(spec->label, sizeof(spec->label), "%.*s", (int)length - 2 * is_quoted,
             value + is_quoted);
    return spec->label[0] || fail(error, "name is empty");
}

/* Parses NAME=VALUE, or the NAME of a flag. */
static bool parse_term(char *token, struct event_spec *spec, struct error *error)
{
    char *value = strchr(token, '=');
    if (value)
        *value++ = '\0';
    if (value && strcasecmp(token, "name") == 0)
        return parse_label(value, spec, error);
    if (is_ignored_term(token))
        return true;
    enum event_term term = find_term(token);
    const char *reason = find_unsupported_term(token);
    if (term == TERM_COUNT && !reason)
        return report_unknown_term(token, value, error);
    uint64_t number = 1;
    if (value ? !parse_unsigned(value, &number) : !reason && term_table[term].max_value > 1)
        return fail(error, "%s needs a number, as in %s=4 or %s=0x1f", token, token, token);
    if (reason && number)
        spec->reason = reason;
    return reason || (term == TERM_CONFIG1 && !number) || set_term(spec, term, number, error);
}

/* What depends on all the modifiers of a specification. */
struct modifier_state {
    bool allows_unit_masks;
    bool has_perf_letter[128];
    bool has_bare_e, has_bare_i; /* perf's :e and :I, or else edge and inv */
};

static bool add_unit_mask(const char *token, struct event_spec *spec, struct error *error)
{
    size_t length = strlen(spec->unit_masks);
    if (length + 1 + strlen(token) > MAX_TOKEN_LENGTH)
        return fail(error, "the unit masks have at most %d characters", MAX_TOKEN_LENGTH);
    snprintf(spec->unit_masks + length, sizeof(spec->unit_masks) - length, ":%s", token);
    return true;
}

static bool parse_perf_letters(const char *token, struct event_spec *spec,
                               struct modifier_state *state, struct error *error)
{
    state->has_bare_e |= strcmp(token, "e") == 0;
    state->has_bare_i |= strcmp(token, "I") == 0;
    for (const char *letter = token; *letter; letter++)
        state->has_perf_letter[(size_t)*letter] = true;
    if (strstr(token, "pppp"))
        return fail(error, "the highest precision is :ppp");
    return (!strchr(token, 'u') || set_term(spec, TERM_USER, 1, error)) &&
           (!strchr(token, 'k') || set_term(spec, TERM_KERNEL, 1, error));
}

/* Returns true for a counter of LIKWID's on the core. barecount chooses the counter itself. */
static bool is_likwid_counter(const char *token)
{
    size_t length = strcspn(token, "0123456789");
    return (glob_match("PMC*", token) || glob_match("PWR*", token)
                ? length == 3
                : glob_match("FIXC*", token) && length == 4) &&
           parse_unsigned(token + length, &(uint64_t){0});
}

/* Parses a unit mask, perf's letters, a letter with a number as in "c4", a counter or any term. */
static bool parse_modifier(char *token, struct event_spec *spec, struct modifier_state *state,
                           struct error *error)
{
    /* Unit masks such as ANY, E and I take precedence over modifiers, as they do in libpfm4. */
    if (state->allows_unit_masks && !strchr(token, '=') &&
        (strcasecmp(token, "any") == 0 || event_name_has_unit_mask(spec->name, token)))
        return add_unit_mask(token, spec, error);
    if (!token[strspn(token, PERF_MODIFIERS)])
        return parse_perf_letters(token, spec, state, error);
    /* LIKWID's KERNEL adds ring 0 to its default of ring 3. */
    if (strcasecmp(token, "uk") == 0 || strcasecmp(token, "ku") == 0 ||
        strcasecmp(token, "kernel") == 0)
        return parse_perf_letters("uk", spec, state, error);
    uint64_t value;
    for (enum event_term term = 0; term < TERM_COUNT; term++)
        if (term_table[term].letter == (token[0] | ('a' - 'A')) &&
            parse_unsigned(token + 1, &value))
            return set_term(spec, term, value, error);
    if (is_likwid_counter(token)) {
        spec->has_likwid_counter = true;
        return true;
    }
    if (other_pmu_explain_counter(token)) {
        spec->form = SPEC_OTHER_PMU;
        spec->reason = other_pmu_explain_counter(token);
        return true;
    }
    if (!is_term(token) && state->allows_unit_masks)
        return add_unit_mask(token, spec, error);
    return parse_term(token, spec, error);
}

/* Applies perf's letters whose meaning depends on the other modifiers. */
static bool finish_modifiers(const struct modifier_state *state, bool has_slashes,
                             struct event_spec *spec, struct error *error)
{
    const bool *has_letter = state->has_perf_letter;
    if ((has_letter['h'] && !has_letter['u'] && !has_letter['k']) ||
        (has_letter['G'] && !has_letter['H']))
        spec->reason = GUEST_REASON;
    if (has_letter['R'])
        spec->reason = "perf takes the retirement latency of :R from samples";
    bool has_threshold = event_spec_has(spec, TERM_CMASK);
    if (state->has_bare_i && has_threshold && !set_term(spec, TERM_INV, 1, error))
        return false;
    if (!state->has_bare_e)
        return true;
    bool is_perf_spelling =
        has_slashes || (!spec->unit_masks[0] && event_name_is_generic(spec->name));
    return (is_perf_spelling && !has_threshold) || set_term(spec, TERM_EDGE, 1, error);
}

/* Copies `length` characters from `cursor` to `token`, trimming spaces, and advances `cursor`. */
static bool read_token(const char **cursor, size_t length, char token[MAX_TOKEN_LENGTH + 1],
                       struct error *error)
{
    const char *start = *cursor;
    *cursor += length;
    for (; length && *start == ' '; length--)
        start++;
    while (length && start[length - 1] == ' ')
        length--;
    if (length > MAX_TOKEN_LENGTH)
        return fail(error, "a name or a term has at most %d characters", MAX_TOKEN_LENGTH);
    memcpy(token, start, length);
    token[length] = '\0';
    return length || fail(error, "a name, a term or a modifier is empty");
}

/* Returns the digits of `token` if it is perf's rHEX, and otherwise null. */
static const char *get_raw_digits(const char *token)
{
    if (token[0] != 'r' && token[0] != 'R')
        return nullptr;
    const char *digits = token + (strncasecmp(token, "r0x", 3) == 0 ? 3 : 1);
    return *digits && !digits[strspn(digits, "0123456789abcdefABCDEF")] ? digits : nullptr;
}

/* Parses an event name, or perf's rHEX. */
static bool parse_name(const char *token, const char *prefix, struct event_spec *spec,
                       struct error *error)
{
    const char *digits = get_raw_digits(token);
    if (digits) {
        uint64_t code;
        if (!scan_digits(&digits, 16, &code))
            return fail(error, "a raw code has at most 64 bits");
        return set_term(spec, TERM_CONFIG, code, error);
    }
    spec->form = SPEC_NAME;
    snprintf(spec->name, sizeof(spec->name), "%s%s", prefix, token);
    return true;
}

/* Parses the ADDRESS to read if `is_first`, and otherwise an ADDRESS=VALUE to write. */
static bool parse_address(const char *token, bool is_first, struct event_spec *spec,
                          struct error *error)
{
    const char *cursor = token;
    uint64_t address, value;
    if (strncasecmp(token, "0x", 2) != 0 || !scan_unsigned(&cursor, &address) ||
        address > UINT32_MAX)
        return fail(error, "'%s' is not a register's address: write 32 bits in hex, as 0x611",
                    token);
    if (is_first) {
        spec->form = SPEC_ADDRESS;
        spec->address = (uint32_t)address;
        return !*cursor || fail(error, "the register to read comes first, with no value");
    }
    if (*cursor != '=' || !parse_unsigned(cursor + 1, &value))
        return fail(error, "'%s' is not a write, such as 0x700=0x408f34", token);
    if (spec->write_count == MAX_REGISTER_WRITES)
        return fail(error, "an event may write at most %d registers", MAX_REGISTER_WRITES);
    spec->writes[spec->write_count++] = (struct register_write){(uint32_t)address, value};
    return true;
}

static const struct pmu_prefix *find_pmu_prefix(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(pmu_prefixes); i++)
        if (glob_match(pmu_prefixes[i].name, name))
            return &pmu_prefixes[i];
    return nullptr;
}

/* Returns the length of the term at `cursor`. Commas and slashes within quotes belong to it. */
static size_t get_term_length(const char *cursor)
{
    size_t length = 0;
    for (bool in_quotes = false; cursor[length] && (in_quotes || !strchr(",/", cursor[length]));
         length++)
        in_quotes ^= cursor[length] == '\'';
    return length;
}

/* Parses one item between the slashes: an address, a name, event=NAME or a term. */
static bool parse_list_item(char *token, const struct pmu_prefix *pmu, bool is_first,
                            struct event_spec *spec, struct error *error)
{
    if (!pmu->is_core_pmu && digit_value(token[0]) < 10)
        return parse_address(token, is_first, spec, error);
    bool has_event = spec->form != SPEC_CODE || (spec->given_terms & CODE_TERMS);
    if (!has_event && !is_term(token))
        return parse_name(token, pmu->event_prefix, spec, error);
    if (!has_event && glob_match("event=?*", token) && digit_value(token[6]) >= 10 &&
        event_name_is_generic(token + 6))
        return parse_name(token + 6, pmu->event_prefix, spec, error);
    return parse_term(token, spec, error);
}

/* Parses PMU/TERM,.../ or NAME/TERM,.../, and advances `cursor` past the closing slash. */
static bool parse_term_list(const char **cursor, struct event_spec *spec, struct error *error)
{
    char unit[MAX_TOKEN_LENGTH + 1], token[MAX_TOKEN_LENGTH + 1];
    if (!read_token(cursor, strcspn(*cursor, "/"), unit, error))
        return false;
    const struct pmu_prefix *pmu = find_pmu_prefix(unit);
    if (!pmu && !parse_name(unit, "", spec, error))
        return false;
    bool has_prefix = pmu;
    pmu = has_prefix ? pmu : pmu_prefixes;
    spec->core_type = pmu->core_type;
    spec->is_low_power = strcasecmp(unit, "cpu_lowpower") == 0;
    if (strchr(pmu->name, '*'))
        memcpy(spec->pmu_name, unit, sizeof(unit));
    bool is_empty = !has_prefix && (*cursor)[1] == '/';
    *cursor += is_empty;
    for (bool is_first = !is_empty; is_first || **cursor == ','; is_first = false) {
        ++*cursor;
        if (!read_token(cursor, get_term_length(*cursor), token, error))
            return false;
        bool ok = parse_list_item(token, pmu, is_first, spec, error);
        if (!has_prefix && spec->form == SPEC_NAME &&
            ((spec->given_terms & CODE_TERMS) ||
             (!ok && !strchr(unit, '.') && !event_name_is_generic(unit))))
            return fail(error, "unknown unit '%s': write cpu/.../ or msr/.../", unit);
        if (!ok)
            return false;
    }
    if (*(*cursor)++ != '/')
        return fail(error, "the closing / is missing");
    return pmu->is_core_pmu || spec->form != SPEC_CODE ||
           fail(error, "the register to read comes first, as in msr/0x611/");
}

/* A name ends at the first colon, except that some of Cascade Lake's names contain colons. */
static size_t get_name_length(const char *text)
{
    size_t length = strcspn(text, ":");
    while (strncasecmp(text + length, ":request=", 9) == 0 ||
           strncasecmp(text + length, ":response=", 10) == 0)
        length += 1 + strcspn(text + length + 1, ":");
    return length;
}

static bool validate_terms(struct event_spec *spec, struct error *error)
{
    uint64_t extras = spec->given_terms & EXTRA_TERMS;
    if (spec->form == SPEC_ADDRESS) {
        if (spec->given_terms & ~BIT(TERM_WIDTH))
            return fail(error, "a register takes no term or modifier but width");
        return !spec->given_terms || spec->terms[TERM_WIDTH] || fail(error, "width is at least 1");
    }
    if (event_spec_has(spec, TERM_WIDTH))
        return fail(error, "width is only for a register's address");
    bool has_code = spec->given_terms & CODE_TERMS;
    if (spec->form == SPEC_CODE && !has_code)
        return fail(error, "event= is missing");
    if (spec->form == SPEC_NAME && has_code)
        return fail(error, "give a name or a code, not both");
    if (extras & (extras - 1))
        return fail(error, "give only one of config1, offcore_rsp, frontend, ldlat and snoop_rsp");
    if (spec->terms[TERM_UMASK] <= 0xff)
        return true;
    uint64_t high = spec->terms[TERM_UMASK] >> 8;
    spec->terms[TERM_UMASK] &= 0xff;
    return set_term(spec, TERM_UMASK2, high, error);
}

/* Returns the reason if the start of `text` shows that it is no event of a core, or null. */
static const char *explain_other_pmu(const char *text)
{
    char word[MAX_TOKEN_LENGTH + 1];
    size_t length = strcspn(text, ":/");
    snprintf(word, sizeof(word), "%.*s", (int)MIN(length, MAX_TOKEN_LENGTH), text);
    if (get_raw_digits(word) || strcmp(word, "cpu") == 0 ||
        (!text[length] && event_name_find_builtin(word) < PORTABLE_COUNT))
        return nullptr;
    const char *reason = nullptr;
    if (text[length] == '/' || strncmp(text + length, "::", 2) == 0)
        reason = other_pmu_explain_prefix(word);
    else if (text[length] == ':')
        reason = other_pmu_explain_subsystem(word);
    return reason ? reason : other_pmu_explain_name(word);
}

/* Parses libpfm4's PMU:: if `cursor` is at one, and advances `cursor` past it. */
static bool parse_libpfm_prefix(const char **cursor, struct event_spec *spec, struct error *error)
{
    size_t length = strcspn(*cursor, ":/");
    if (strncmp(*cursor + length, "::", 2) != 0)
        return true;
    if (!read_token(cursor, length, spec->pmu_name, error))
        return false;
    *cursor += 2;
    /* These two hold perf's own names and raw codes. */
    if (strcasecmp(spec->pmu_name, "perf") == 0 || strcasecmp(spec->pmu_name, "perf_raw") == 0)
        spec->pmu_name[0] = '\0';
    spec->reason = explain_other_pmu(*cursor);
    return true;
}

bool event_spec_parse(const char *text, struct event_spec *spec, struct error *error)
{
    char token[MAX_TOKEN_LENGTH + 1];
    struct modifier_state state = {};
    *spec = (struct event_spec){.form = SPEC_CODE, .reason = explain_other_pmu(text)};
    if (!spec->reason && !parse_libpfm_prefix(&text, spec, error))
        return false;
    bool has_slashes = strchr(text, '/');
    if (spec->reason) {
        spec->form = SPEC_OTHER_PMU;
    } else if (has_slashes) {
        if (!parse_term_list(&text, spec, error))
            return false;
    } else if (!read_token(&text, get_name_length(text), token, error) ||
               !parse_name(token, "", spec, error)) {
        return false;
    }
    state.allows_unit_masks = *text && spec->form == SPEC_NAME && !has_slashes &&
                              !spec->name[strcspn(spec->name, ".-")] &&
                              event_name_find_builtin(spec->name) == NOT_BUILTIN;
    while (*text && spec->form != SPEC_OTHER_PMU) {
        text += *text == ':';
        if (!read_token(&text, strcspn(text, ":"), token, error) ||
            !parse_modifier(token, spec, &state, error))
            return false;
    }
    if (has_slashes && spec->form == SPEC_NAME && other_pmu_explain_name(spec->name)) {
        spec->form = SPEC_OTHER_PMU;
        spec->reason = other_pmu_explain_name(spec->name);
    }
    return spec->form == SPEC_OTHER_PMU ||
           (finish_modifiers(&state, has_slashes, spec, error) && validate_terms(spec, error));
}
