#include "boot/efi/pci.h"

#include "boot/efi/firmware.h"
#include "boot/tables/acpi.h"
#include "lib/libc.h"

#define CONFIG_HEADER_TYPE 0xe
#define HEADER_LAYOUT GENMASK(6, 0) /* nonzero for a bridge */

/*
 * On some Arm systems, reading an absent function is a fatal error, and root ports are not at their
 * MCFG address. Therefore only functions that the firmware enumerated qualify, and no bridges.
 */
static uint64_t get_config_address(EFI_PCI_IO_PROTOCOL *io)
{
    UINTN segment, bus, device, function;
    uint8_t header;
    if (!io || EFI_ERROR(io->GetLocation(io, &segment, &bus, &device, &function)))
        return 0;
    if (EFI_ERROR(io->Pci.Read(io, EfiPciIoWidthUint8, CONFIG_HEADER_TYPE, 1, &header)))
        return 0;
    return header & HEADER_LAYOUT ? 0 : acpi_get_pci_address(segment, bus, device, function);
}

/* Uses the lowest address, so that every boot selects the same function. */
uint64_t pci_find_function(void)
{
    size_t count;
    EFI_HANDLE *handles = firmware_list_handles(GUID(EFI_PCI_IO_PROTOCOL_GUID), &count);
    uint64_t lowest = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t address =
            get_config_address(firmware_get_protocol(handles[i], GUID(EFI_PCI_IO_PROTOCOL_GUID)));
        if (address && (!lowest || address < lowest))
            lowest = address;
    }
    free(handles);
    return lowest;
}
