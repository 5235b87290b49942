/* `--on kvm` on an AArch64 host, whose sysfs and /dev are in a temporary directory. */
#include "bench/options/option_parser.h"
#include "host/linux/perf_device.h"
#include "host/target/kvm.h"
#include "tests/unit/support/unit.h"

#include <unistd.h>

static struct error error;
static char root[32];
static struct guest guest;

/* Replaces host/target/guest_launch.c. */
const char *get_system_root(void)
{
    return root;
}

PRINTF(1) static void run_in_root(const char *format, ...)
{
    char script[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(script, sizeof(script), format, arguments);
    va_end(arguments);
    struct text output = {};
    assert_true(subprocess_execute((const char *[]){"env", "-C", root, "sh", "-c", script, nullptr},
                                   SUBPROCESS_MERGED, &output, &error));
    text_free(&output);
}

static int create_root(void **)
{
    strcpy(root, "/tmp/barecount-kvm-XXXXXX");
    guest = (struct guest){};
    return mkdtemp(root) ? 0 : -1;
}

static int remove_root(void **)
{
    run_in_root("rm -r %s", root);
    return 0;
}

static void add_pmu_device(const char *name, const char *cpus)
{
    run_in_root("mkdir -p ." PERF_DEVICES "/%s && echo %s >." PERF_DEVICES "/%s/cpus", name, cpus,
                name);
}

static int configure_default_plan(void)
{
    struct job job;
    struct plan plan;
    job_init(&job, CONTEXT_TARGET);
    assert_true(option_parse_text(&(struct option_parser){.job = &job}, "job", "latency/add",
                                  strlen("latency/add"), &error));
    assert_true(plan_build(&plan, &job, &error));
    int status = kvm_configure_guest(&kvm_aarch64, &plan.arena, &plan, &guest, &error);
    plan_free(&plan);
    job_free(&job);
    return status;
}

static bool check_core_pair(unsigned first, unsigned second)
{
    return kvm_aarch64.check_pmu(
        &(struct job){}, (struct cpu_location[]){{.number = first}, {.number = second}}, 2, &error);
}

TEST(test_kvm_configure_guest_needs_kvm_and_pmuv3)
{
    assert_int_equal(configure_default_plan(), EXIT_FAILED);
    assert_mentions(error.message, "there is no /dev/kvm");
    assert_mentions(error.message, "EL2");

    run_in_root("mkdir dev && touch dev/kvm");
    add_pmu_device("apple_firestorm_pmu", "0-1023");
    assert_int_equal(configure_default_plan(), EXIT_FAILED);
    assert_mentions(error.message, "no PMUv3 device for core");
    assert_null(guest.machine);

    add_pmu_device("armv9_neoverse_v2", "0-1023");
    assert_int_equal(configure_default_plan(), EXIT_MEASURED);
    assert_string_equal(guest.machine, "virt,gic-version=host");
    assert_string_equal(guest.processor[3], "host,pmu=on");
    assert_true(guest.needs_pmu);
    assert_int_equal(guest.pin_count, 1);
}

TEST(test_check_pmu_needs_one_device_for_all_cores)
{
    add_pmu_device("armv8_cortex_a55", "0-3");
    add_pmu_device("armv8_cortex_a76", "4-5,7");
    assert_true(check_core_pair(0, 3));
    assert_true(check_core_pair(4, 7));
    assert_false(check_core_pair(3, 4));
    assert_mentions(error.message,
                    "cores 3 and 4 have different PMUs (armv8_cortex_a55 and armv8_cortex_a76)");
    assert_mentions(error.message, "--cpus 0-3 or --cpus 4-5,7");
    assert_false(check_core_pair(4, 6));
    assert_mentions(error.message, "no PMUv3 device for core 6");
}

TEST(test_check_pmu_rejects_ring_3_only_if_emulated)
{
    const struct job job = {.measure.ring = RING_3};
    add_pmu_device("armv8_pmuv3_0", "0");
    run_in_root("cd ." PERF_DEVICES "/* && mkdir events && echo event=0x0011 >events/cpu_cycles");
    assert_false(kvm_aarch64.check_pmu(&job, &(struct cpu_location){}, 1, &error));
    assert_mentions(error.message, "emulated by QEMU");
    run_in_root("cd ." PERF_DEVICES "/* && echo event=0x0004 >events/l1d_cache");
    assert_true(kvm_aarch64.check_pmu(&job, &(struct cpu_location){}, 1, &error));
}

FIXTURES(.set_up = create_root, .tear_down = remove_root)
