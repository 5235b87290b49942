#include "host/target/target.h"

#include "bench/plan/plan_modes.h"
#include "host/compiler/compiler.h"
#include "host/forms/forms.h"
#include "host/os/scoped.h"
#include "host/target/target_session.h"
#include "lib/libc.h"

static const struct target {
    const char *name;
    guest_configure_fn *configure_guest; /* for a virtual machine */
    transport_parse_fn *parse_transport; /* for a live machine */
    bool is_local; /* runs on this machine's CPU, so it has no `detail` and only one architecture */
} targets[] = {
    {"host", .is_local = true},
    {"kvm", guest_configure_kvm, .is_local = true},
    {"qemu", .configure_guest = guest_configure_qemu},
    {"serial", .parse_transport = transport_parse_serial},
    {"tcp", .parse_transport = transport_parse_tcp},
    {"exec", .parse_transport = transport_parse_exec},
};

static const struct target *find_target(const char *text, const char **detail)
{
    size_t length = strcspn(text, ":");
    *detail = text[length] ? text + length + 1 : "";
    for (size_t i = 0; i < ARRAY_SIZE(targets); i++)
        if (strncasecmp(targets[i].name, text, length) == 0 && !targets[i].name[length] &&
            (!targets[i].is_local || !text[length]))
            return &targets[i];
    return nullptr;
}

/* Returns the target of `job` and sets `*detail`, or returns null with `error` set. */
static const struct target *select_target(const struct job *job, const char **detail,
                                          struct error *error)
{
    const struct target *target = find_target(job->command.target ?: "host", detail);
    if (!target)
        return fail_null(
            error,
            "--on: '%s' is not host, kvm, qemu[:CPU], serial:DEVICE[:BAUD], tcp:HOST:PORT or "
            "exec:COMMAND",
            job->command.target);
    if (target->is_local && strcmp(job_get_arch(job), arch_name) != 0)
        return fail_null(error, "--on %s runs only code for %s: use --on qemu, or boot an image",
                         target->name, arch_name);
    return target;
}

static bool is_host(const struct target *target)
{
    return !target->configure_guest && !target->parse_transport;
}

bool target_build_plan(struct job *job, struct plan *plan, struct error *error)
{
    const char *detail;
    const struct target *target = select_target(job, &detail, error);
    if (!target)
        return false;
    bool is_compiled = mode_get_info(job->measure.mode)->has_instruction_forms
                           ? forms_compile_job(job, is_host(target), error)
                           : job_is_empty(job) || compiler_compile_job(job, error);
    if (!is_compiled || !plan_build(plan, job, error))
        return false;
    if (job->command.show_code)
        compiler_show_code(plan);
    return true;
}

int target_open_session(const struct plan *defaults, struct target_session **session,
                        struct error *error)
{
    const char *detail;
    const struct target *target = select_target(defaults->job, &detail, error);
    if (!target)
        return EXIT_USAGE;
    if (!target->configure_guest) {
        *session = is_host(target) ? host_open_session()
                                   : live_open_session(target->parse_transport, detail, error);
        return *session ? EXIT_MEASURED : EXIT_USAGE;
    }
    struct arena arena = {};
    struct guest guest = {};
    int status = target->configure_guest(&arena, defaults, detail, &guest, error);
    if (status == EXIT_MEASURED)
        *session = guest_open_session(&guest, arena, defaults);
    else
        arena_free(&arena);
    return status;
}

static int run_on_live_machine(const struct plan *plan, struct sink *sink, struct error *error)
{
    struct target_session *session;
    int status = target_open_session(plan, &session, error);
    if (status != EXIT_MEASURED)
        return status;
    status = session->run_plan(session, plan, sink, error);
    session->close(session);
    return status;
}

int target_run_job(struct job *job, struct sink *sink, struct error *error)
{
    [[gnu::cleanup(plan_free)]] struct plan plan = {};
    const char *detail;
    const struct target *target = select_target(job, &detail, error);
    if (!target || !target_build_plan(job, &plan, error))
        return EXIT_USAGE;
    if (is_host(target))
        return target_host(&plan, sink, error);
    if (target->parse_transport)
        return run_on_live_machine(&plan, sink, error);
    SCOPED_ARENA arena = {};
    struct guest guest = {};
    int status = target->configure_guest(&arena, &plan, detail, &guest, error);
    return status == EXIT_MEASURED ? guest_run(&guest, &plan, sink, error) : status;
}
