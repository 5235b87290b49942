#include "bench/measure/measurement.h"

#include "bench/debug/fault_source.h"
#include "bench/kernel/requirements.h"
#include "bench/measure/hosted_kernel.h"
#include "bench/plan/plan_options.h"
#include "lib/libc.h"

#define POLL_INTERVAL_SECONDS 0.5

struct measurement_input measurement_get_input(const struct cpu_context *cpu,
                                               const struct plan_item *item)
{
    return (struct measurement_input){item, item->sampling,
                                      .options = plan_options_get_values(cpu->job, item)};
}

struct measurement_input *measurement_copy_input(struct measurement *m)
{
    struct measurement_input *copy = arena_alloc(&m->arena, sizeof(*copy));
    *copy = *m->input;
    m->input = copy;
    return copy;
}

void measurement_init(struct measurement *m, struct cpu_context *cpu,
                      struct measurement_input input)
{
    *m = (struct measurement){.cpu = cpu, .kernel = input.item->kernel};
    m->input = memcpy(arena_alloc(&m->arena, sizeof(input)), &input, sizeof(input));
}

void measurement_free(struct measurement *m)
{
    kernel_memory_close(&m->memory);
    arena_free(&m->arena);
}

bool measurement_is_poll_due(const struct measurement *m)
{
    return m->input->options.poll_cancel &&
           clock_read() - m->cpu->last_poll_ticks > seconds_to_ticks(m->cpu, POLL_INTERVAL_SECONDS);
}

bool measurement_poll_cancel(struct measurement *m)
{
    if (!measurement_is_poll_due(m))
        return true;
    uint64_t start = clock_read();
    const char *reason = platform_poll_cancel(m->cpu);
    m->cpu->last_poll_ticks = clock_read();
    m->cpu->is_cancelled = reason != nullptr;
    m->deadline_ticks += m->cpu->last_poll_ticks - start;
    return !reason || status_fail(&m->status, STATUS_SKIPPED, "%s", reason);
}

static const char *describe_location(struct measurement *m, const struct fault_info *fault)
{
    struct text text = {};
    uint64_t pc = fault->run_exit.pc;
    if (fault->is_located)
        text_printf(&text, "at offset 0x%zx of the %s", fault->offset, fault->stage);
    else if (m->kernel->program && program_find_segment(m->kernel->program, pc, 1))
        text_printf(&text, "at 0x%lx of the program", pc);
    else
        text_printf(&text, "outside the kernel's code, at 0x%lx", pc);
    fault_describe_source(fault, &text);
    const char *location = arena_copy(&m->arena, text.data, text.length);
    text_free(&text);
    return location;
}

static const char *find_missing_feature(struct measurement *m, const struct kernel *kernel,
                                        const struct fault_info *fault)
{
    const struct cpu_info *info = &m->cpu->info;
    if (fault->is_located)
        return requirements_find_missing_feature(&m->arena, info, kernel, fault->stage_index,
                                                 fault->offset);
    if (!kernel->program)
        return "";
    return requirements_find_program_feature(&m->arena, info, kernel->program, fault->run_exit.pc);
}

bool measurement_fail_run(struct measurement *m, struct harness *harness,
                          const struct run_exit *run_exit)
{
    if (hosted_report_stop(m))
        return false;
    struct fault_info *fault = &m->status.fault;
    *fault = (struct fault_info){.run_exit = *run_exit};
    harness_locate_fault(harness, fault);
    fault_find_source(harness, fault);

    const char *location = describe_location(m, fault);
    bool is_in_kernel = fault->is_located || *fault->source.function;
    char address[48] = "";
    if (run_exit->has_fault_address)
        snprintf(address, sizeof(address), " of address 0x%lx", run_exit->fault_address);

    double seconds = m->input->options.timeout_seconds;
    if (run_exit->kind == RUN_EXIT_TIMEOUT)
        return status_fail(&m->status, STATUS_TIMEOUT, "still running after %.*f s (--timeout)%s%s",
                           seconds == (double)(int)seconds ? 0 : 3, seconds,
                           is_in_kernel ? ", " : "", is_in_kernel ? location : "");
    if (run_exit->pc == harness->stop_address)
        return status_fail(&m->status, STATUS_FAULT,
                           "the kernel jumped into the harness, or overwrote it");
    if (harness->clobber_address && run_exit->pc == harness->clobber_address) {
        *fault = (struct fault_info){};
        return status_fail(&m->status, STATUS_ERROR,
                           "the kernel wrote a register that holds a reading (--readings "
                           "registers), in code that could not be decoded before it ran");
    }
    if (run_exit->is_invalid_opcode)
        snprintf(fault->missing_feature, sizeof(fault->missing_feature), "%s",
                 find_missing_feature(m, harness->memory->linker.kernel, fault));
    if (*fault->missing_feature)
        return status_fail(&m->status, STATUS_FAULT, "%s %s: the CPU lacks %s", run_exit->trap_name,
                           location, fault->missing_feature);
    return status_fail(&m->status, STATUS_FAULT, "%s%s %s", run_exit->trap_name, address, location);
}

struct harness *measurement_create_harness(struct measurement *m, size_t block_count,
                                           uint64_t copies)
{
    struct harness *harness = arena_alloc(&m->arena, sizeof(*harness));
    harness->memory = &m->memory;
    harness->block_count = block_count;
    for (size_t i = 0; i < block_count; i++)
        harness->blocks[i] =
            (struct block){&m->memory.linker, .copies = i + 1 < block_count ? 0 : copies};
    return harness;
}

/* Linking does not count against the timeout. Under emulation, a megabyte of code takes seconds. */
bool measurement_load_harness(struct measurement *m, struct harness *harness)
{
    uint64_t start = clock_read();
    struct error error;
    bool loaded = harness_load(harness, &error);
    m->deadline_ticks += clock_read() - start;
    return loaded || status_fail(&m->status, STATUS_ERROR, "%s", error.message);
}

bool measurement_try_run(struct measurement *m, const struct harness *harness, size_t round_count,
                         uint64_t deadline, struct run_exit *run_exit)
{
    platform_enter_critical(m->cpu, deadline);
    bool completed = harness_run_rounds(harness, round_count, run_exit);
    platform_leave_critical(m->cpu);
    return completed;
}

bool measurement_run_once(struct measurement *m, struct harness *harness)
{
    if (!measurement_load_harness(m, harness))
        return false;
    struct run_exit run_exit;
    bool completed = measurement_try_run(m, harness, 1, m->deadline_ticks, &run_exit);
    harness_unload(harness);
    return completed || measurement_fail_run(m, harness, &run_exit);
}

bool measurement_check_requirements(struct measurement *m, const char *requirements)
{
    const struct kernel *kernel = m->kernel;
    if (kernel->error_message)
        return status_fail(&m->status, STATUS_ERROR, "%s", kernel->error_message);
    if (strcmp(kernel->arch, arch_name) != 0)
        return status_fail(&m->status, STATUS_SKIPPED, "the kernel is code for %s", kernel->arch);
    bool ring0 = m->cpu->is_privileged && m->input->options.ring != RING_3;
    const char *unmet = requirements_find_unmet(&m->arena, &m->cpu->info, ring0, requirements);
    if (unmet && strcmp(unmet, "ring0") == 0)
        return status_fail(&m->status, STATUS_SKIPPED, "the kernel needs ring 0");
    return !unmet || status_fail(&m->status, STATUS_SKIPPED, "this CPU lacks %s", unmet);
}

size_t measurement_find_event(const struct measurement *m, const char *spec)
{
    size_t index = 0;
    while (!event_is_same_spec(m->events[index].name, spec))
        index++;
    return index;
}

struct quantity measurement_get_quantity(const struct measurement *m, size_t event)
{
    const struct event_result *count = &m->result.counts[event];
    if (!count->is_valid)
        return (struct quantity){.reason = m->events[event].reason};
    return (struct quantity){
        .value = count->summary.value,
        .uncertainty = count->summary.uncertainty,
        .is_estimate = count->is_from_clock,
        .is_emulated = m->cpu->info.is_emulated,
        .is_noisy = count->is_noisy,
    };
}

struct quantity measurement_get_time(const struct measurement *m)
{
    const struct event_result *duration = &m->result.duration;
    if (m->cpu->info.is_emulated)
        return (struct quantity){.reason = "an emulator does not measure time"};
    if (!duration->is_valid)
        return (struct quantity){.reason = "no sample could be timed"};
    double tick_nanoseconds = 1e9 / (double)m->cpu->clock_hz;
    return (struct quantity){.value = duration->summary.value * tick_nanoseconds,
                             .uncertainty = duration->summary.uncertainty * tick_nanoseconds,
                             .is_noisy = duration->is_noisy};
}
