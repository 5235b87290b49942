/* sim.efi: makes the running firmware a guest on a modelled CPU, and then starts the image. */
#include "lib/libc.h"
#include "sim/firmware.h"
#include "sim/machine.h"
#include "sim/vcpu.h"

/* As a boot manager provides: edk2's stack size, and the UEFI specification's watchdog timeout. */
#define STACK_BYTES (128 * KiB)
#define WATCHDOG_SECONDS 300

#define MAX_COMMAND_LINE 32768
#define LAST_STARTUP_ADDRESS 0x9ffff

/* OVMF adds this argument at either end of QEMU's -append when there is an initrd. */
#define INITRD_ARGUMENT "initrd=initrd"

struct command_line {
    const char *options, *image_arguments;
    bool has_initrd;
};

[[gnu::visibility("hidden")]] EFI_STATUS EFIAPI efi_start(EFI_HANDLE, EFI_SYSTEM_TABLE *);

static EFI_BOOT_SERVICES *boot;
static EFI_HANDLE image;
static EFI_MEMORY_TYPE memory_type = EfiBootServicesCode;

static void *allocate_pages(EFI_ALLOCATE_TYPE type, EFI_PHYSICAL_ADDRESS address, size_t size)
{
    size_t pages = ALIGN_UP(size, PAGE_BYTES) / PAGE_BYTES;
    if (EFI_ERROR(boot->AllocatePages(type, memory_type, pages, &address)))
        die("the firmware cannot allocate memory for the hypervisor");
    return memset((void *)address, 0, size);
}

/* OVMF widens each byte of -append to one UTF-16 unit, so narrowing loses nothing. */
static char *read_load_options(const EFI_LOADED_IMAGE *self)
{
    const CHAR16 *units = self->LoadOptions;
    size_t length = self->LoadOptionsSize / sizeof *units;
    if (length > MAX_COMMAND_LINE)
        die("the command line is longer than 32768 characters");
    char *line = allocate_pages(AllocateAnyPages, 0, length + 1);
    for (size_t i = 0; i < length; i++)
        line[i] = (char)units[i];
    return line;
}

static struct command_line split_command_line(char *line)
{
    struct command_line parts = {.image_arguments = "", .has_initrd = true};
    size_t length = strlen(line), argument_length = strlen(INITRD_ARGUMENT);
    if (length >= argument_length && strcmp(line + length - argument_length, INITRD_ARGUMENT) == 0)
        line[length > argument_length ? length - argument_length - 1 : 0] = '\0';
    else if (strncmp(line, INITRD_ARGUMENT " ", argument_length + 1) == 0)
        line += argument_length;
    else
        parts.has_initrd = false;

    parts.options = line;
    for (char *cursor = line; *(cursor += strspn(cursor, " ")); cursor += strcspn(cursor, " "))
        if (strcspn(cursor, " ") == 2 && strncmp(cursor, "--", 2) == 0) {
            parts.image_arguments = cursor + 2 + strspn(cursor + 2, " ");
            *cursor = '\0';
            break;
        }
    return parts;
}

static void set_load_options(const char *arguments)
{
    if (!*arguments)
        return;
    size_t count = strlen(arguments) + 1;
    CHAR16 *units = allocate_pages(AllocateAnyPages, 0, count * sizeof *units);
    for (size_t i = 0; i < count; i++)
        units[i] = (uint8_t)arguments[i];
    EFI_LOADED_IMAGE *loaded = firmware_get_image_info(boot, image);
    loaded->LoadOptions = units;
    loaded->LoadOptionsSize = (UINT32)(count * sizeof *units);
}

/* On a hybrid CPU, the second half of each socket's cores are efficiency cores. */
static void add_secondary_cpus(struct vcpu *vcpu, const struct sim_options *options)
{
    uint32_t ids[MAX_APIC_IDS];
    size_t count = firmware_list_processors(boot, ids, ARRAY_SIZE(ids));
    if (count < 2)
        return;
    smp_init(vcpu, allocate_pages(AllocateMaxAddress, LAST_STARTUP_ADDRESS, PAGE_BYTES));
    struct sim_leaf smt = native_cpuid(0xb, 0), package = native_cpuid(0xb, 1);
    for (size_t number = 1; number < count; number++) {
        if (ids[number] >= MAX_APIC_IDS)
            die("the model supports APIC IDs up to 254");
        struct secondary_cpu *cpu = allocate_pages(AllocateAnyPages, 0, sizeof *cpu);
        bool is_efficient =
            2 * (ids[number] % BIT(package.eax) >> smt.eax) >= package.ebx / smt.ebx;
        cpu->options = sim_get_core_options(options, number, is_efficient);
        sim_core_init(&cpu->vcpu.model, &cpu->options, &svm_host);
        smp_add_cpu(cpu, ids[number]);
    }
}

/*
 * An operating system reuses this program's image and stack. So the program starts again as a copy
 * in runtime memory, and `memory_type` tells the copy that it is one.
 */
[[noreturn]] static void restart_in_runtime_memory(EFI_HANDLE self, EFI_SYSTEM_TABLE *system)
{
    const EFI_LOADED_IMAGE *loaded = firmware_get_image_info(boot, self);
    memory_type = EfiRuntimeServicesCode;
    char *stack = allocate_pages(AllocateAnyPages, 0, STACK_BYTES);
    char *copy = allocate_pages(AllocateAnyPages, 0, loaded->ImageSize);
    memcpy(copy, loaded->ImageBase, loaded->ImageSize);
    call_efi_entry(self, system, copy + ((uintptr_t)efi_start - (uintptr_t)loaded->ImageBase),
                   stack + STACK_BYTES);
}

static void guest_main(void)
{
    boot->SetWatchdogTimer(WATCHDOG_SECONDS, 0, 0, nullptr);
    hypercall(HYPERCALL_IMAGE_STARTS);
    boot->StartImage(image, nullptr, nullptr);
    hypercall(HYPERCALL_IMAGE_ENDED);
    machine_power_off();
}

EFI_STATUS efi_main(EFI_HANDLE self, EFI_SYSTEM_TABLE *system)
{
    static struct sim_options options;
    struct error error;
    boot = system->BootServices;
    struct command_line line =
        split_command_line(read_load_options(firmware_get_image_info(boot, self)));
    if (!sim_parse_options(&options, line.options, &error))
        die(error.message);
    if (options.os && memory_type != EfiRuntimeServicesCode)
        restart_in_runtime_memory(self, system);
    const char *reason = svm_check_support(&options);
    if (reason)
        die(reason);

    allocate_pages(AllocateAddress, TIMER_SMRAM, TIMER_SMRAM_PAGES * PAGE_BYTES);
    image = firmware_load_image(boot, self, line.has_initrd);
    set_load_options(line.image_arguments);
    if (!options.os)
        firmware_wrap_services(system);
    char *stack = allocate_pages(AllocateAnyPages, 0, STACK_BYTES);
    struct vcpu *vcpu = allocate_pages(AllocateAnyPages, 0, sizeof *vcpu);
    vcpu->is_only_cpu = firmware_list_processors(boot, (uint32_t[2]){}, 2) < 2;
    if (options.x2apic)
        add_secondary_cpus(vcpu, &options);
    options = sim_get_core_options(&options, 0, false);
    svm_launch(vcpu, &options, guest_main, stack + STACK_BYTES);
}
