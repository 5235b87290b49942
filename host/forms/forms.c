#include "host/forms/forms.h"
#include "host/compiler/source/source.h"

#include "host/forms/form.h"
#include "host/os/scoped.h"
#include "lib/json.h"
#include "lib/parse.h"

/* Returns `pattern` with exactly one space after each comma, as in form names. */
static const char *normalize_pattern(struct arena *arena, const char *pattern)
{
    char *normalized = arena_alloc(arena, 2 * strlen(pattern) + 1), *end = normalized;
    for (const char *cursor = pattern + strspn(pattern, " "); *cursor; cursor++) {
        if (*cursor != ' ' || (cursor[1] && !strchr(", ", cursor[1]) && end[-1] != ' '))
            *end++ = *cursor;
        if (*cursor == ',')
            *end++ = ' ';
    }
    return normalized;
}

static bool matches_pattern(const char *pattern, const struct form_encoding *encoding)
{
    char extension[32];
    form_get_extension(encoding, extension, sizeof(extension));
    return glob_match(pattern, form_get_mnemonic_name(encoding->mnemonic)) ||
           glob_match(pattern, encoding->name) ||
           glob_match(pattern, encoding->name + strlen(encoding->hint)) ||
           glob_match(pattern, extension);
}

static bool reject_pattern(const char *pattern, const struct form_encoding *encodings, size_t count,
                           struct error *error)
{
    struct nearest nearest = {.name = pattern};
    for (size_t i = 0; i < count; i++) {
        nearest_update(&nearest, form_get_mnemonic_name(encodings[i].mnemonic));
        nearest_update(&nearest, encodings[i].name);
    }
    if (nearest.best)
        return fail(error, "no instruction matches '%s'; did you mean '%s'?", pattern,
                    nearest.best);
    return fail(error,
                "no instruction matches '%s'; a pattern is a mnemonic, a form or an extension, "
                "such as 'vpadd*', 'imul r64, *' or BMI2",
                pattern);
}

static bool select_forms(const struct job *job, const struct form_encoding *encodings, size_t count,
                         bool *is_selected, struct arena *arena, struct error *error)
{
    memset(is_selected, job->request_count == 0, count);
    for (size_t index = 0; index < job->request_count; index++) {
        const struct request *request = &job->requests[index];
        if (request->kind != REQUEST_NAME)
            return fail(error, "-a has no meaning for `instructions`; it is an option of `run`");
        const char *pattern = normalize_pattern(arena, request->text);
        bool found = false;
        for (size_t i = 0; i < count; i++)
            if (matches_pattern(pattern, &encodings[i]))
                found = is_selected[i] = true;
        if (!found)
            return reject_pattern(request->text, encodings, count, error);
    }
    return true;
}

static void add_request(struct job *job, struct text *text)
{
    json_close(text);
    const char *code = arena_copy(&job->arena, text->data, text->length);
    ARENA_PUSH(&job->arena, job->requests, job->request_count,
               (struct request){.kind = REQUEST_CODE, .text = code});
    text_truncate(text, 0);
    json_open(text, nullptr);
}

bool forms_compile_job(struct job *job, bool runs_on_host, struct error *error)
{
    if (strcmp(job_get_arch(job), "x86_64") != 0)
        return fail(error, "`instructions` supports only x86-64: give --arch x86_64 and an x86-64 "
                           "target with --on");
    if (job->compile.init || job->compile.once || compiler_find_c_option(&job->compile))
        return fail(error, "`instructions` makes its own code, so --init, --once, --cflags and "
                           "--link have no meaning for it, nor have --cc, -l and -L");
    SCOPED_ARENA arena = {};
    struct form_encoding *encodings;
    size_t count = form_enumerate_all(&arena, &encodings);
    bool *is_selected = arena_alloc(&arena, count);
    if (!select_forms(job, encodings, count, is_selected, &arena, error))
        return false;
    struct cpu_info cpu;
    if (runs_on_host)
        cpu_identify(&cpu);
    SCOPED_TEXT text = {};
    job->requests = nullptr;
    job->request_count = 0;
    bool show_code = job->command.show_code;
    json_open(&text, nullptr);
    form_serialize_common(&text);
    add_request(job, &text);
    for (size_t i = 0; i < count; i++) {
        if (!is_selected[i])
            continue;
        form_serialize_tests(&encodings[i], show_code, runs_on_host ? &cpu : nullptr, &text);
        add_request(job, &text);
    }
    job->command.show_code = false;
    return true;
}
