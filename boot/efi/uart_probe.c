#include "boot/efi/uart_probe.h"

#include "arch/ports.h"
#include "boot/tables/acpi.h"
#include "boot/uart/uart_acpi.h"
#include "boot/uart/uart_fdt.h"
#include "lib/libc.h"

/* Indexes of the 32-bit words of a PCI configuration header. */
enum { PCI_CLASS_REVISION = 2, PCI_BAR0 = 4, PCI_BAR1 = 5, PCI_WORDS };
#define PCI_CLASS GENMASK(31, 16)
#define PCI_INTERFACE GENMASK(15, 8)
#define CLASS_SERIAL 0x0700
#define INTERFACE_16950 6 /* the last that is compatible with the 16550 */
#define BAR_IS_IO BIT(0)
#define BAR_IS_64_BIT BIT(2)
#define BAR_IO_ADDRESS GENMASK(15, 2)
#define BAR_MEMORY_ADDRESS GENMASK(31, 4)

/* From the Platform Initialization specification, which gnu-efi does not cover. */
#define DXE_SERVICES_GUID                                                                          \
    {0x05ad34ba, 0x6f02, 0x4214, {0x95, 0x2e, 0x4d, 0xa0, 0x39, 0x8e, 0x2b, 0xb9}}
#define GCD_SYSTEM_MEMORY 2

struct memory_space {
    uint64_t base, length, capabilities, attributes;
    uint32_t type;
    EFI_HANDLE image, device;
};

struct dxe_services {
    EFI_TABLE_HEADER header;
    void *add, *allocate, *free, *remove;
    EFI_STATUS(EFIAPI *get_descriptor)(uint64_t address, struct memory_space *space);
};

/* RAM would pass the probe and be overwritten, and an unmapped address would fault. */
static bool can_be_device(uint64_t address)
{
    const struct dxe_services *dxe = firmware_get_table(GUID(DXE_SERVICES_GUID));
    struct memory_space space = {};
    if (!address_is_mapped(address))
        return false;
    return !dxe ||
           (!EFI_ERROR(dxe->get_descriptor(address, &space)) && space.type != GCD_SYSTEM_MEMORY);
}

static void probe_port(struct uart_list *list, struct uart uart)
{
    if (list->count < ARRAY_SIZE(list->items) && uart.address &&
        (!uart.is_mmio || can_be_device(uart.address)) && uart.driver->is_present(&uart))
        list->items[list->count++] = uart;
}

static void probe_pci_device(struct uart_list *list, EFI_PCI_IO_PROTOCOL *pci)
{
    uint32_t words[PCI_WORDS];
    if (!pci || EFI_ERROR(pci->Pci.Read(pci, EfiPciIoWidthUint32, 0, PCI_WORDS, words)) ||
        FIELD_GET(PCI_CLASS, words[PCI_CLASS_REVISION]) != CLASS_SERIAL ||
        FIELD_GET(PCI_INTERFACE, words[PCI_CLASS_REVISION]) > INTERFACE_16950)
        return;
    uint32_t bar = words[PCI_BAR0];
    struct uart uart = {.driver = &uart_16550, .source = PORT_PCI, .address = bar & BAR_IO_ADDRESS};
    if (!(bar & BAR_IS_IO)) {
        uint64_t high = bar & BAR_IS_64_BIT ? words[PCI_BAR1] : 0;
        uart.address = high << 32 | (bar & BAR_MEMORY_ADDRESS);
        uart.is_mmio = true;
    }
    /* The firmware assigns addresses to every device, but enables only those that it drives. */
    pci->Attributes(pci, EfiPciIoAttributeOperationEnable,
                    uart.is_mmio ? EFI_PCI_IO_ATTRIBUTE_MEMORY : EFI_PCI_IO_ATTRIBUTE_IO, nullptr);
    probe_port(list, uart);
}

void uart_probe_ports(struct uart_list *list, const struct serial_config *config)
{
    struct uart uart = {.driver = config->kind == PORT_PL011 ? &uart_pl011 : &uart_16550,
                        .source = config->kind,
                        .address = config->number,
                        .is_mmio = config->kind != PORT_IO,
                        .is_32_bit = config->kind == PORT_MMIO32};
    list->count = 0;
    if (config->kind >= PORT_IO)
        probe_port(list, uart);
    if (uart_parse_spcr(acpi_get_table("SPCR"), &uart))
        probe_port(list, uart);
    if (uart_parse_dbg2(acpi_get_table("DBG2"), &uart))
        probe_port(list, uart);
    if (uart_parse_fdt(firmware_get_device_tree(), &uart))
        probe_port(list, uart);
    uart = (struct uart){.driver = &uart_16550, .source = PORT_COM};
    for (uint64_t number = 1; (uart.address = com_port_get_address(number)); number++)
        probe_port(list, uart);
    size_t count;
    EFI_HANDLE *devices = firmware_list_handles(GUID(EFI_PCI_IO_PROTOCOL_GUID), &count);
    for (size_t i = 0; i < count; i++)
        probe_pci_device(list, firmware_get_protocol(devices[i], GUID(EFI_PCI_IO_PROTOCOL_GUID)));
    free(devices);
}

/* A device path has no port address, so toggle RTS on `uart` and check whether `driver` sees it. */
static bool is_driver_of(SERIAL_IO_INTERFACE *driver, const struct uart *uart)
{
    UINT32 before = 0, after = 0;
    EFI_TPL old_tpl = boot_services->RaiseTPL(TPL_NOTIFY);
    driver->GetControl(driver, &before);
    uart->driver->toggle_rts(uart);
    driver->GetControl(driver, &after);
    uart->driver->toggle_rts(uart);
    boot_services->RestoreTPL(old_tpl);
    return (before ^ after) & EFI_SERIAL_REQUEST_TO_SEND;
}

EFI_HANDLE uart_get_terminal_device(EFI_HANDLE terminal)
{
    EFI_DEVICE_PATH *path = firmware_get_protocol(terminal, GUID(DEVICE_PATH_PROTOCOL));
    EFI_HANDLE port = nullptr;
    if (!path || EFI_ERROR(boot_services->LocateDevicePath(GUID(SERIAL_IO_PROTOCOL), &path, &port)))
        return nullptr;
    return port;
}

const struct uart *uart_find_terminal_port(const struct uart_list *list, EFI_HANDLE terminal)
{
    SERIAL_IO_INTERFACE *driver =
        firmware_get_protocol(uart_get_terminal_device(terminal), GUID(SERIAL_IO_PROTOCOL));
    for (size_t i = 0; driver && i < list->count; i++)
        if (is_driver_of(driver, &list->items[i]))
            return &list->items[i];
    return nullptr;
}
