/* Fuzzes every parser of a device tree. The board description must always be valid JSON. */
#include "arch/aarch64/bare/hw/board.h"
#include "boot/tables/smbios.h"
#include "boot/uart/uart_fdt.h"
#include "lib/json.h"
#include "tests/fuzz/fuzz.h"

const struct uart_driver uart_16550, uart_pl011, uart_sbsa, uart_bcm2835;

static struct bytes tree;

static struct bytes get_tree(void)
{
    return tree;
}

static const void *find_no_table(const char *)
{
    return nullptr;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct board board;
    struct uart uart;
    tree = (struct bytes){data, size};
    board_read(&board,
               &(struct services){.find_acpi_table = find_no_table, .get_device_tree = get_tree});
    assert(board_get_topology(&board, 0).cores == board.thread_count);
    assert(!uart_parse_fdt(tree, &uart) || uart.driver);

    struct arena arena = {};
    struct text out = {};
    board_use_tree(tree);
    json_open(&out, nullptr);
    board_describe(&out);
    json_close(&out);
    assert(json_parse(&arena, out.data, out.length));
    text_free(&out);
    arena_free(&arena);
    return 0;
}
