#include "arch/x86_64/bare/machine.h"

#include "arch/x86_64/bare/thread.h"
#include "lib/arena.h"
#include "lib/json.h"
#include "lib/libc.h"

struct machine *machine_open(const struct services *services, const struct thread *thread)
{
    struct machine *machine = xrealloc(nullptr, sizeof *machine);
    memset(machine, 0, sizeof *machine);
    board_read(&machine->board, services->find_acpi_table("APIC"),
               services->find_acpi_table("HPET"), services->find_acpi_table("FACP"),
               thread->apic.id);
    machine->clock = clock_calibrate(&thread->cpu, machine->board.pm_timer, services);
    machine->smp = (struct smp){
        .services = services,
        .board = &machine->board,
        .clock = &machine->clock,
        .cpu = thread->cpu,
        .apic = thread->apic,
        .turbo_mode = thread->turbo_mode,
    };
    smp_fill_idt(machine->idt, READ_REGISTER(cs));
    smp_park(&machine->smp);
    return machine;
}

void machine_close(struct machine *machine)
{
    smp_release(&machine->smp);
    free(machine);
}

uint64_t machine_get_clock_hz(const struct machine *machine)
{
    return machine->clock.hz;
}

struct topology machine_get_topology(const struct machine *machine)
{
    return board_get_topology(&machine->board, &machine->smp.cpu);
}

struct cpu_location machine_get_location(const struct machine *machine, unsigned number)
{
    return board_get_location(&machine->board, &machine->smp.cpu, number);
}

unsigned machine_get_boot_thread(const struct machine *machine)
{
    return board_get_thread_number(&machine->board, machine->smp.apic.id);
}

uint64_t machine_get_firmware_id(const struct machine *machine, unsigned number)
{
    return machine->board.threads[number];
}

bool machine_prepare_start(const struct machine *machine, struct error *error)
{
    return machine->smp.task ||
           fail(error, "the local APIC is off, or no page below 640 KiB is free for start-up code");
}

static const char *get_smp_state(const struct machine *machine)
{
    const struct smp *smp = &machine->smp;
    if (!machine->board.has_madt)
        return "unknown";
    if (!smp->secondary_count)
        return "none";
    if (smp->parked_count < smp->secondary_count)
        return smp->parked_count ? "partly parked" : "not parked";
    return "parked";
}

void machine_describe(const struct machine *machine, struct text *out)
{
    const struct smp *smp = &machine->smp;
    json_put_string(out, "clock_rate_from", machine->clock.source);
    json_put_string(out, "other_cores", get_smp_state(machine));
    if (!smp->parked_count)
        return;
    char idle[16] = "hlt";
    if (smp->uses_mwait)
        snprintf(idle, sizeof idle, "mwait 0x%02x", smp->mwait_hint);
    json_put_integer(out, "parked_threads", (int64_t)smp->parked_count);
    json_put_string(out, "parked_in", idle);
}
