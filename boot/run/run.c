#include "boot/run/run.h"

#include "bench/engine/engine.h"
#include "bench/engine/run.h"
#include "bench/engine/session_job.h"
#include "bench/plan/plan_modes.h"
#include "boot/console/console.h"
#include "boot/console/startup_log.h"
#include "boot/efi/firmware.h"
#include "boot/run/firmware_record.h"
#include "boot/run/reset_guard.h"
#include "boot/run/results_file.h"
#include "boot/run/resume.h"
#include "boot/tables/smbios.h"
#include "lib/encode.h"

#define RESET_MESSAGE "the machine was reset or lost power before this result was saved"
/* A page of low memory that OVMF does not use. */
#define RESET_STATE_ADDRESS 0x20000

struct session {
    struct run run;
    struct run_output output;
    struct text batch; /* records from `run` that are not yet saved or displayed */
};

static struct cpu_pool machine_pool;

/* A run is resumed only if this hash and the machine record are unchanged. */
static uint64_t hash_identity(const struct cpu_pool *pool)
{
    const struct cpu_info *cpu = &pool->initial_cpu.info;
    struct text description = {};
    text_printf(&description, VERSION " %s %x %x %x %lx %lx ", cpu->brand, cpu->family, cpu->model,
                cpu->stepping, cpu->microcode, smbios_hash_uuid());
    board_describe(&description);
    cpu_map_format(pool->schedule.locations, pool->schedule.cpu_count, &description);
    uint64_t identity = hash_add(pool->schedule.plan->hash, description.data, description.length);
    text_free(&description);
    return identity;
}

/* The sink of a run. `batch` is a struct text. */
static bool append_record(void *batch, struct record *record, struct error *)
{
    record_append(record, batch);
    return true;
}

/*
 * Saves and displays the machine record, and resumes an interrupted run. One write holds both the
 * machine record and the failure of the interrupted step, so that a second reset cannot separate
 * them. If that write fails, the run restarts, since its progress could not be saved.
 */
static void start_run(struct session *session, struct cpu_pool *pool)
{
    struct run *run = &session->run;
    unsigned file_number = results_file_get_number();
    struct resume resume = {.identity = file_number ? hash_identity(pool) : 0,
                            .plan_size = pool->schedule.result_count,
                            .read_file = results_file_read};
    struct text machine_line = {}, new_records = {};
    startup_show_step("checking the counters");
    engine_start(pool, &machine_line);
    startup_show_step("saving the machine record, and then measuring");
    startup_finish();
    struct record machine = record_from_line(machine_line.data, machine_line.length - 1);
    resume.machine = record_get_json(&machine);
    bool is_resumed = file_number && resume_find_run(&resume, file_number - 1);
    if (resume.changed_field.length > 0)
        console_log("not resuming the run that was cut off, since the machine's %s has changed",
                    resume.changed_field.data);

    resume_add_journal(&resume, &machine);
    record_append(&machine, &new_records);
    run_add_record(run, &machine);
    run_add_records(run, &resume.results);
    size_t old_length = session->batch.length;
    if (is_resumed && !run_has_all_results(run))
        run_fail_step(run, STATUS_FAULT, RESET_MESSAGE);
    text_add(&new_records, session->batch.data + old_length);

    bool is_saved = results_file_append(&new_records);
    if (!is_saved) {
        run_free(run);
        *run = run_create(pool, run->sink, run->error);
        text_free(&session->batch);
        run_add_records(run, &machine_line);
    } else if (is_resumed) {
        console_log("resuming a run that was cut off after %zu of %zu results", resume.result_count,
                    resume.plan_size);
    }
    output_show(&session->output, &session->batch, is_saved);
    record_free(&machine);
    text_free(&machine_line);
    text_free(&new_records);
    text_free(&resume.changed_field);
}

/* Saves the batch of `session` in one write, and then displays it. */
static void flush_batch(struct session *session)
{
    output_show(&session->output, &session->batch, results_file_append(&session->batch));
}

/* Built-in kernels do not reset the machine, so they need no write to the firmware's flash. */
static bool can_reset_machine(const struct job *job)
{
    bool has_user_code = job->cpus.corunner.text && job->cpus.corunner.kind == REQUEST_CODE;
    for (size_t i = 0; i < job->request_count; i++)
        has_user_code |= job->requests[i].kind == REQUEST_CODE;
    return has_user_code || mode_get_info(job->measure.mode)->programs_raw_codes;
}

/* OVMF that runs from a ROM loses its variables at a reset, but a guest's memory survives one. */
static struct reset_state *allocate_reset_state(const struct cpu_info *cpu)
{
    EFI_PHYSICAL_ADDRESS address = RESET_STATE_ADDRESS;
    if (!(cpu_is_guest(cpu) || cpu->is_emulated) ||
        EFI_ERROR(boot_services->AllocatePages(AllocateAddress, EfiLoaderData, 1, &address)))
        return nullptr;
    return (struct reset_state *)address;
}

static void close_reset_guard(const struct reset_guard *guard)
{
    reset_guard_close(guard);
    if (guard->memory_copy)
        boot_services->FreePages(RESET_STATE_ADDRESS, 1);
}

/* Opens `guard` if the next boot would restart the job and could not resume it. */
static bool open_reset_guard(struct reset_guard *guard, const struct cpu_pool *pool,
                             struct output_mode mode, struct error *error)
{
    if (results_file_get_number() || mode.send || mode.is_interactive ||
        !can_reset_machine(pool->schedule.plan->job))
        return true;
    if (!reset_guard_open(guard, hash_identity(pool), pool->schedule.result_count,
                          allocate_reset_state(&pool->initial_cpu.info), error))
        return false;
    if (guard->state.boot_count > 1)
        console_log(
            "the last boot was cut off and saved nothing, so the plan restarts from the beginning");
    return true;
}

static enum job_outcome run_plan(struct cpu_pool *pool, const struct plan *plan,
                                 struct text *buffer_records, struct output_mode mode,
                                 struct error *error)
{
    struct session session = {};
    struct run *run = &session.run;
    struct text records = {};
    *run = run_create(pool, (struct sink){append_record, &session.batch}, error);
    output_init(&session.output, plan->job, mode);
    if (plan->item_count > 0 && plan->items[0].is_summarized)
        output_reserve_rows(&session.output);
    start_run(&session, pool);
    run_add_records(run, buffer_records);
    if (run->selftest.is_active) {
        firmware_write_record(&records);
        engine_write_diagnostics(pool, &records);
        run_add_records(run, &records);
        flush_batch(&session);
    }

    struct reset_guard guard = {};
    bool may_start = open_reset_guard(&guard, pool, mode, error);
    run->next_index = MAX(run->next_index, plan->job->boot.skip_count);
    while (may_start && !run_has_all_results(run) && !cpu_pool_is_cancelled(pool)) {
        if (reset_guard_begin_step(&guard, run->next_index)) {
            engine_run_step(pool, run->next_index, &records);
            run_add_records(run, &records);
        } else {
            run_fail_step(run, STATUS_FAULT, RESET_MESSAGE);
        }
        flush_batch(&session);
    }
    close_reset_guard(&guard);
    if (may_start) {
        session_end_job(plan->job, &records);
        run_add_records(run, &records);
        run_finish(run);
        flush_batch(&session);
    }
    output_finish(&session.output);
    run_free(run);
    if (!may_start)
        return JOB_STOPPED;
    return run->has_failed || cpu_pool_is_cancelled(pool) ? JOB_FAILED : JOB_MEASURED;
}

void boot_release_machine(void)
{
    cpu_pool_close(&machine_pool);
}

enum job_outcome boot_run_job(const struct job *job, struct output_mode mode, struct error *error)
{
    struct plan plan;
    struct text buffer_records = {};
    enum job_outcome outcome = JOB_STOPPED;
    if (plan_build(&plan, job, error) && cpu_pool_open(&machine_pool, &plan, error) &&
        session_begin_job(&machine_pool, &buffer_records, error)) {
        if (!mode.send) {
            startup_show_step("listing the saved results");
            results_file_open(job);
        }
        outcome = run_plan(&machine_pool, &plan, &buffer_records, mode, error);
        results_file_close();
    }
    /* Neither the firmware nor the prompt may keep running with the job's settings. */
    if (!cpu_settings_is_empty(&job->machine.settings))
        boot_release_machine();
    plan_free(&plan);
    return outcome;
}
