#include "boot/uart/uart_acpi.h"

enum { GAS_SPACE = 0, GAS_BIT_WIDTH = 1, GAS_ACCESS_SIZE = 3, GAS_ADDRESS = 4, GAS_SIZE = 12 };
enum { SPACE_MEMORY = 0, SPACE_IO = 1 };
enum { ACCESS_DWORD = 3 };
enum {
    SPCR_REVISION = 8,
    SPCR_INTERFACE_TYPE = 36,
    SPCR_BASE_ADDRESS = 40,
    SPCR_BAUD_RATE = 58,
    SPCR_FLOW_CONTROL = 61,
    SPCR_UART_CLOCK_FREQUENCY = 76, /* from revision 3 */
    SPCR_PRECISE_BAUD_RATE = 80,    /* from revision 4 */
};
enum { DBG2_DEVICE_OFFSET = 36, DBG2_DEVICE_COUNT = 40 };
enum {
    DEVICE_LENGTH = 1,
    DEVICE_REGISTER_COUNT = 3,
    DEVICE_PORT_TYPE = 12,
    DEVICE_PORT_SUBTYPE = 14,
    DEVICE_BASE_ADDRESS_OFFSET = 18,
    DEVICE_SIZE = 22,
};
enum { SUBTYPE_16550 = 0, SUBTYPE_16550_SUBSET = 1, SUBTYPE_16550_WITH_GAS = 0x12 };
enum { SUBTYPE_PL011 = 3, SUBTYPE_SBSA_32_BIT = 0xd, SUBTYPE_SBSA = 0xe };
enum { SUBTYPE_16550_NVIDIA = 5, SUBTYPE_BCM2835 = 0x10 };

/* The Raspberry Pi's auxiliary peripheral block, and the mini UART's offset in it. */
#define BCM2835_BLOCK GENMASK(23, 12)
#define BCM2835_AUX 0x215000
#define BCM2835_AUX_MU_IO 0x40

#define PORT_TYPE_SERIAL 0x8000
#define FLOW_CONTROL_RTS_CTS BIT(1)

static const struct uart_driver *get_driver(uint64_t subtype)
{
    static const struct uart_driver *const drivers[] = {
        [SUBTYPE_16550] = &uart_16550,        [SUBTYPE_16550_SUBSET] = &uart_16550,
        [SUBTYPE_16550_NVIDIA] = &uart_16550, [SUBTYPE_16550_WITH_GAS] = &uart_16550,
        [SUBTYPE_PL011] = &uart_pl011,        [SUBTYPE_SBSA_32_BIT] = &uart_sbsa,
        [SUBTYPE_SBSA] = &uart_sbsa,          [SUBTYPE_BCM2835] = &uart_sbsa,
    };
    return subtype < ARRAY_SIZE(drivers) ? drivers[subtype] : nullptr;
}

/* Parses the Generic Address Structure `gas`. An address of 0 means that the port is disabled. */
static bool read_port(struct bytes gas, uint64_t subtype, enum port_kind source, struct uart *uart)
{
    uint64_t space = bytes_read_le(gas, GAS_SPACE, 1);
    *uart = (struct uart){
        .driver = get_driver(subtype),
        .source = source,
        .address = bytes_read_le(gas, GAS_ADDRESS, 8),
        .is_mmio = space == SPACE_MEMORY,
        .is_32_bit = bytes_read_le(gas, GAS_ACCESS_SIZE, 1) == ACCESS_DWORD ||
                     bytes_read_le(gas, GAS_BIT_WIDTH, 1) == 32,
    };
    /* Linux treats this subtype as the Pi's PL011, but edk2 uses it for the mini UART. */
    if (subtype == SUBTYPE_BCM2835 && (uart->address & BCM2835_BLOCK) == BCM2835_AUX) {
        uart->driver = &uart_bcm2835;
        uart->address = uart->address / (4 * KiB) * (4 * KiB) + BCM2835_AUX_MU_IO;
        uart->is_32_bit = true;
    }
    bool is_io = space == SPACE_IO && uart->driver == &uart_16550 && uart->address <= UINT16_MAX;
    return uart->driver && uart->address && (uart->is_mmio || is_io);
}

bool uart_parse_spcr(struct bytes table, struct uart *uart)
{
    static const uint32_t bauds[] = {[3] = 9600, [4] = 19200, [6] = 57600, [7] = 115200};
    if (!read_port(bytes_slice(table, SPCR_BASE_ADDRESS, GAS_SIZE),
                   bytes_read_le(table, SPCR_INTERFACE_TYPE, 1), PORT_SPCR, uart))
        return false;
    uint64_t revision = bytes_read_le(table, SPCR_REVISION, 1);
    uint64_t code = bytes_read_le(table, SPCR_BAUD_RATE, 1);
    if (revision >= 3)
        uart->clock_hz = (uint32_t)bytes_read_le(table, SPCR_UART_CLOCK_FREQUENCY, 4);
    if (revision >= 4)
        uart->baud = (uint32_t)bytes_read_le(table, SPCR_PRECISE_BAUD_RATE, 4);
    if (!uart->baud && code < ARRAY_SIZE(bauds))
        uart->baud = bauds[code];
    uart->rtscts = bytes_read_le(table, SPCR_FLOW_CONTROL, 1) & FLOW_CONTROL_RTS_CTS;
    return true;
}

bool uart_parse_dbg2(struct bytes table, struct uart *uart)
{
    size_t at = bytes_read_le(table, DBG2_DEVICE_OFFSET, 4);
    for (uint64_t remaining = bytes_read_le(table, DBG2_DEVICE_COUNT, 4); remaining > 0;
         remaining--) {
        struct bytes device = bytes_slice(table, at, bytes_read_le(table, at + DEVICE_LENGTH, 2));
        if (device.size < DEVICE_SIZE)
            return false;
        size_t gas = bytes_read_le(device, DEVICE_BASE_ADDRESS_OFFSET, 2);
        if (bytes_read_le(device, DEVICE_PORT_TYPE, 2) == PORT_TYPE_SERIAL &&
            bytes_read_le(device, DEVICE_REGISTER_COUNT, 1) > 0 &&
            read_port(bytes_slice(device, gas, GAS_SIZE),
                      bytes_read_le(device, DEVICE_PORT_SUBTYPE, 2), PORT_DBG2, uart))
            return true;
        at += device.size;
    }
    return false;
}
