#include "tests/unit/support/sim_fixture.h"
#include "tests/unit/support/unit.h"

struct sim_core model;
uint64_t model_clean_address;
static char output[4096];

/* An emulator that can execute everything but AVX-512, on thread 5 of 4 cores with 2 threads. */
static struct sim_leaf emulator_cpuid(uint32_t leaf, uint32_t subleaf)
{
    if (leaf == 0xb)
        return subleaf ? (struct sim_leaf){3, 8, 0x201, 5} : (struct sim_leaf){1, 2, 0x100, 5};
    return (struct sim_leaf){~0u, leaf == 7 ? ~(1u << 16) : ~0u, ~0u, ~0u};
}

static PRINTF(1) void capture_line(const char *format, ...)
{
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    snprintf(output + strlen(output), sizeof output - strlen(output), "%s\n", line);
}

/* The guest's linear addresses are the test's own. */
static struct sim_mapping translate_address(const struct sim_core *, uint64_t address)
{
    return (struct sim_mapping){address, true, address != model_clean_address};
}

static struct sim_registers read_registers(const struct sim_core *)
{
    struct sim_registers registers = {.flags = MODEL_FLAGS};
    for (size_t i = 0; i < ARRAY_SIZE(registers.general); i++) {
        registers.general[i] = 100 + i;
        registers.xmm[i][0] = (uint8_t)(200 + i);
    }
    return registers;
}

static uint64_t read_tsc(const struct sim_core *core)
{
    return core->time;
}

void model_init(const char *options)
{
    static const struct sim_host host = {emulator_cpuid, capture_line, translate_address,
                                         read_registers, read_tsc};
    static struct sim_options parsed;
    struct error error;
    if (!sim_parse_options(&parsed, options, &error))
        fail_msg("%s", error.message);
    output[0] = '\0';
    model_clean_address = 0;
    sim_core_init(&model, &parsed, &host);
}

const char *model_read_output(void)
{
    static char copy[sizeof output];
    memcpy(copy, output, sizeof output);
    output[0] = '\0';
    return copy;
}

uint64_t model_rdmsr(uint32_t address)
{
    uint64_t value = 0;
    if (!sim_rdmsr(&model, address, &value))
        fail_msg("%s refuses rdmsr 0x%x", model.cpu->name, address);
    return value;
}

void model_wrmsr(uint32_t address, uint64_t value)
{
    if (!sim_wrmsr(&model, address, value))
        fail_msg("%s refuses wrmsr 0x%x 0x%lx", model.cpu->name, address, value);
}

bool model_has_msr(uint32_t address)
{
    uint64_t value;
    return sim_rdmsr(&model, address, &value);
}

uint64_t model_rdpmc(uint32_t index)
{
    uint64_t value = 0;
    if (!sim_rdpmc(&model, index, SIM_KERNEL, &value))
        fail_msg("%s refuses rdpmc 0x%x", model.cpu->name, index);
    return value;
}

uint64_t model_measure(uint32_t index)
{
    uint64_t before = model_rdpmc(index);
    sim_run_instructions(&model, 1000, SIM_KERNEL);
    return (model_rdpmc(index) - before) & (BIT(model.width) - 1);
}

unsigned model_run_until_interrupt(struct model_loop *loop, uint64_t limit)
{
    model.requests = 0;
    for (uint64_t end = loop->retired + limit; loop->retired < end && !model.requests;) {
        uint64_t distance = sim_get_sample_distance(&model, SIM_KERNEL);
        uint64_t count = distance > 1 ? MIN(distance - 1, end - loop->retired) : 1;
        sim_run_instructions(&model, count, SIM_KERNEL);
        if (distance <= 1)
            sim_observe_instruction(&model, loop->instructions[loop->retired % loop->length]);
        loop->retired += count;
        sim_finish_skid(&model);
    }
    return model.requests;
}
