/* Wrappers around firmware services. They run in the guest. */
#include "sim/firmware.h"
#include "sim/vcpu.h"

typedef EFI_STATUS(EFIAPI *start_all_function)(void *self, void *procedure, BOOLEAN one_by_one,
                                               EFI_EVENT done, UINTN timeout, void *argument,
                                               UINTN **failed);
typedef EFI_STATUS(EFIAPI *start_one_function)(void *self, void *procedure, UINTN processor,
                                               EFI_EVENT done, UINTN timeout, void *argument,
                                               BOOLEAN *finished);

struct processor_information {
    UINT64 apic_id;
    UINT32 status, package, core, thread, extended[6];
};

/* EFI_MP_SERVICES_PROTOCOL, which gnu-efi 3 lacks. */
struct mp_services {
    void *get_number_of_processors;
    EFI_STATUS(EFIAPI *get_processor_info)
    (void *self, UINTN number, struct processor_information *);
    start_all_function startup_all_aps;
    start_one_function startup_this_ap;
    EFI_STATUS(EFIAPI *switch_bsp)(void), (EFIAPI * enable_disable_ap)(void);
};

static struct mp_services original;
static EFI_RESET_SYSTEM original_reset;

/* After ReadyToBoot, the PI specification allows only the blocking form: the one with no event. */
static EFI_STATUS EFIAPI start_all(void *self, void *procedure, BOOLEAN one_by_one, EFI_EVENT done,
                                   UINTN timeout, void *argument, UINTN **failed)
{
    if (done)
        return EFI_UNSUPPORTED;
    smp_set_firmware_call(true);
    EFI_STATUS status =
        original.startup_all_aps(self, procedure, one_by_one, nullptr, timeout, argument, failed);
    smp_set_firmware_call(false);
    return status;
}

static EFI_STATUS EFIAPI start_one(void *self, void *procedure, UINTN processor, EFI_EVENT done,
                                   UINTN timeout, void *argument, BOOLEAN *finished)
{
    if (done)
        return EFI_UNSUPPORTED;
    smp_set_firmware_call(true);
    EFI_STATUS status =
        original.startup_this_ap(self, procedure, processor, nullptr, timeout, argument, finished);
    smp_set_firmware_call(false);
    return status;
}

static EFI_STATUS EFIAPI return_unsupported(void)
{
    return EFI_UNSUPPORTED;
}

static EFI_STATUS EFIAPI report_and_reset(EFI_RESET_TYPE type, EFI_STATUS status, UINTN size,
                                          CHAR16 *data)
{
    hypercall(HYPERCALL_IMAGE_ENDED);
    return original_reset(type, status, size, data);
}

static struct mp_services *find_mp_services(EFI_BOOT_SERVICES *boot)
{
    EFI_GUID guid = {0x3fdda605, 0xa76e, 0x4f46, {0xad, 0x29, 0x12, 0xf4, 0x53, 0x1b, 0x3d, 0x08}};
    void *protocol;
    return EFI_ERROR(boot->LocateProtocol(&guid, nullptr, &protocol)) ? nullptr : protocol;
}

size_t firmware_list_processors(EFI_BOOT_SERVICES *boot, uint32_t *apic_ids, size_t capacity)
{
    struct mp_services *services = find_mp_services(boot);
    struct processor_information processor;
    size_t count = 0;
    while (services && count < capacity &&
           !EFI_ERROR(services->get_processor_info(services, count, &processor)))
        apic_ids[count++] = (uint32_t)processor.apic_id;
    return count;
}

void firmware_wrap_services(EFI_SYSTEM_TABLE *system)
{
    struct mp_services *services = find_mp_services(system->BootServices);
    if (services) {
        original = *services;
        services->startup_all_aps = start_all;
        services->startup_this_ap = start_one;
        services->switch_bsp = services->enable_disable_ap = return_unsupported;
    }

    EFI_RUNTIME_SERVICES *runtime = system->RuntimeServices;
    UINT32 checksum = 0;
    original_reset = runtime->ResetSystem;
    runtime->ResetSystem = report_and_reset;
    runtime->Hdr.CRC32 = 0;
    system->BootServices->CalculateCrc32(runtime, runtime->Hdr.HeaderSize, &checksum);
    runtime->Hdr.CRC32 = checksum;
}
