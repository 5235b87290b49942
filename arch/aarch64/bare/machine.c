/* Describes an AArch64 machine. Firmware leaves the secondary CPUs off, so none is parked. */
#include "arch/aarch64/bare/machine.h"

#include "arch/aarch64/bare/hw/psci.h"
#include "arch/aarch64/registers.h"
#include "lib/arena.h"
#include "lib/json.h"
#include "lib/libc.h"

#define CALIBRATION_US 100000

const struct board *machine_get_board(const struct services *services)
{
    static struct board board;
    if (board.source)
        return &board;
    board_read(&board, services);
    if (!board_find_thread(&board, sysreg_read(MPIDR_EL1))) {
        board.source = "none";
        board.threads[0] =
            (struct board_thread){.affinity = sysreg_read(MPIDR_EL1) & MPIDR_AFFINITY};
        board.thread_count = 1;
    }
    return &board;
}

unsigned machine_get_own_number(const struct board *board)
{
    return (unsigned)(board_find_thread(board, sysreg_read(MPIDR_EL1)) - board->threads);
}

static const char *get_smp_state(const struct board *board)
{
    unsigned own = machine_get_own_number(board);
    if (board->thread_count == 1)
        return strcmp(board->source, "none") == 0 ? "unknown" : "none";
    if (board->conduit == CONDUIT_NONE)
        return "unknown";
    for (size_t i = 0; i < board->thread_count; i++)
        if (i != own && !psci_is_off(board->conduit, board->threads[i].affinity))
            return "not parked";
    return "off";
}

struct machine *machine_open(const struct services *services, const struct thread *thread)
{
    struct machine *machine = xrealloc(nullptr, sizeof *machine);
    const struct board *board = machine_get_board(services);
    size_t size = board->thread_count * sizeof(struct secondary_cpu);
    *machine = (struct machine){
        .services = services,
        .board = board,
        .clock_hz = thread->cpu.clock_hz,
        .has_cntfrq = thread->cpu.clock_hz != 0,
        .smp_state = get_smp_state(board),
        .boot_number = machine_get_own_number(board),
        .watchdog = thread->watchdog,
        .secondaries = memset(xrealloc(nullptr, size), 0, size),
    };
    /* CNTFRQ is 0 if the firmware did not initialize it. */
    if (!machine->has_cntfrq) {
        uint64_t start = clock_read();
        services->stall(CALIBRATION_US);
        machine->clock_hz = (clock_read() - start) * (1000000 / CALIBRATION_US);
    }
    return machine;
}

uint64_t machine_get_clock_hz(const struct machine *machine)
{
    return machine->clock_hz;
}

struct topology machine_get_topology(const struct machine *machine)
{
    return board_get_topology(machine->board, sysreg_read(MPIDR_EL1));
}

struct cpu_location machine_get_location(const struct machine *machine, unsigned number)
{
    return board_get_location(machine->board, sysreg_read(MPIDR_EL1), number);
}

unsigned machine_get_boot_thread(const struct machine *machine)
{
    return machine->boot_number;
}

uint64_t machine_get_firmware_id(const struct machine *machine, unsigned number)
{
    const struct board_thread *thread = &machine->board->threads[number];
    return strcmp(machine->board->source, "acpi") == 0 ? thread->handle : thread->affinity;
}

void machine_describe(const struct machine *machine, struct text *out)
{
    json_put_string(out, "described_by", machine->board->source);
    json_put_string(out, "clock_rate_from", machine->has_cntfrq ? "cntfrq" : "firmware");
    json_put_string(out, "other_cores", machine->smp_state);
}
