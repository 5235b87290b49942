#include "boot/uart/uart_fdt.h"

#include "lib/fdt.h"
#include "lib/libc.h"
#include "lib/parse.h"

/* Returns the driver for `node`, or null. A 16550 needs a register stride of 1 or 4 bytes. */
static const struct uart_driver *get_driver(const struct fdt_node *node, bool *is_32_bit)
{
    if (fdt_is_compatible(node, FDT_NAMES("arm,sbsa-uart")))
        return &uart_sbsa;
    if (fdt_is_compatible(node, FDT_NAMES("arm,pl011")))
        return &uart_pl011;
    *is_32_bit = fdt_is_compatible(node, FDT_NAMES("brcm,bcm2835-aux-uart"));
    if (*is_32_bit)
        return &uart_bcm2835;
    uint64_t shift = fdt_get_number(node, "reg-shift", 0);
    *is_32_bit = shift == 2;
    bool is_16550 = fdt_is_compatible(node, FDT_NAMES("ns16550", "ns16550a", "snps,dw-apb-uart"));
    return is_16550 && (*is_32_bit || shift == 0) ? &uart_16550 : nullptr;
}

/* The path may end in a baud rate, as in "serial0:115200n8". */
bool uart_parse_fdt(struct bytes tree, struct uart *uart)
{
    struct fdt_node node;
    const char *path =
        fdt_find_path(tree, "/chosen", &node) ? fdt_get_string(&node, "stdout-path", 0) : "";
    if (!fdt_find_path(tree, *path ? path : "serial0", &node) || !fdt_is_enabled(&node))
        return false;
    uint64_t baud = fdt_get_number(&node, "current-speed", 0),
             address = fdt_get_reg(&node, 0).address;
    const char *options = strchr(path, ':');
    if (options)
        scan_digits(&(const char *){options + 1}, 10, &baud);
    *uart = (struct uart){
        .source = PORT_DEVICE_TREE,
        .address = address + fdt_get_number(&node, "reg-offset", 0),
        .is_mmio = true,
        .clock_hz = (uint32_t)fdt_get_number(&node, "clock-frequency", 0),
        .baud = (uint32_t)baud,
    };
    uart->driver = get_driver(&node, &uart->is_32_bit);
    return uart->driver && address;
}
