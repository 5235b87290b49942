/* Tests the 16550 driver and the UART writer against a model of the chip with a simulated clock. */
#include "arch/ports.h"
#include "boot/uart/uart_writer.h"
#include "tests/unit/support/unit.h"

#define BASE 0x2f8
#define BYTE_MICROSECONDS 1042 /* at 9600 baud */

static struct chip {
    uint8_t registers[8], divisor[2];
    bool has_fifo, cts, is_stuck;
    unsigned unread_count; /* while it is not 0, LCR ignores writes, as in a DesignWare UART */
    uint64_t now, busy_until;
    size_t queued;
    struct text transmitted;
} chip;

static struct uart_writer writer;

static void advance_clock(uint64_t microseconds)
{
    chip.now += microseconds;
}

static uint8_t *get_register(unsigned index)
{
    return index < 2 && chip.registers[3] & 0x80 ? &chip.divisor[index] : &chip.registers[index];
}

uint8_t io_port_read(uint16_t port)
{
    if ((port & ~7) != BASE)
        return 0xff;
    chip.unread_count -= chip.unread_count && port == BASE;
    bool empty = !chip.is_stuck && chip.now >= chip.busy_until;
    chip.queued = empty ? 0 : chip.queued;
    chip.registers[2] = chip.has_fifo ? 0xc1 : 0x01;
    chip.registers[5] = empty ? 0x60 : 0;
    chip.registers[6] = chip.cts ? 0x10 : 0;
    return *get_register(port & 7);
}

void io_port_write(uint16_t port, uint8_t value)
{
    assert_int_equal(port & ~7, BASE);
    if (port == BASE + 3 && chip.unread_count)
        return;
    *get_register(port & 7) = value;
    if (get_register(port & 7) != &chip.registers[0])
        return;
    assert_true(++chip.queued <= (chip.has_fifo ? 16 : 1));
    chip.busy_until = MAX(chip.busy_until, chip.now) + BYTE_MICROSECONDS;
    text_append(&chip.transmitted, &value, 1);
}

static int reset_chip(void **)
{
    text_free(&chip.transmitted);
    text_free(&writer.backlog);
    chip = (struct chip){.divisor = {12}, .registers[3] = 0x1a};
    writer = (struct uart_writer){.uart = {&uart_16550, .address = BASE}, .delay = advance_clock};
    return 0;
}

TEST(test_16550_close_restores_registers)
{
    struct error error;
    assert_false(uart_16550.is_present(&(struct uart){.address = 0x3f8}));
    assert_true(uart_16550.is_present(&writer.uart));
    assert_false(uart_16550.open(&writer.uart, 100000, &error));
    assert_mentions(error.message, "the nearest is 115200");
    assert_int_equal(chip.divisor[0], 12);
    assert_true(uart_16550.open(&writer.uart, 38400, &error));
    assert_int_equal(chip.divisor[0], 3);
    assert_int_equal(chip.registers[3], 0x03);
    assert_int_equal(chip.registers[4], 0x03);
    uart_16550.close(&writer.uart);
    assert_int_equal(chip.divisor[0], 12);
    assert_int_equal(chip.registers[3], 0x1a);
    assert_int_equal(chip.registers[4], 0);
    assert_true(uart_16550.open(&writer.uart, 0, &error));
    assert_int_equal(chip.divisor[0], 12);
    assert_int_equal(chip.transmitted.length, 0);
}

TEST(test_16550_keeps_divisor_when_designware_is_busy)
{
    struct error error;
    chip.registers[0] = 'x';
    chip.unread_count = 3;
    assert_true(uart_16550.open(&writer.uart, 38400, &error));
    assert_int_equal(chip.divisor[0], 3);
    chip.unread_count = 3;
    uart_16550.close(&writer.uart);
    assert_int_equal(chip.divisor[0], 12);

    chip.unread_count = UINT32_MAX;
    assert_false(uart_16550.open(&writer.uart, 38400, &error));
    assert_mentions(error.message, "stays busy");
    assert_true(uart_16550.open(&writer.uart, 0, &error));
    uart_16550.close(&writer.uart);
    assert_int_equal(chip.divisor[0], 12);
    assert_int_equal(chip.transmitted.length, 0);
}

TEST(test_bcm2835_keeps_baud_and_accepts_single_bytes)
{
    struct error error;
    uint32_t words[8] = {[2] = 0xc1, [5] = 0x20};
    struct uart mini = {&uart_bcm2835, .address = (uintptr_t)words, true, true, .baud = 115200};
    assert_true(uart_bcm2835.is_present(&mini));
    assert_false(uart_bcm2835.open(&mini, 9600, &error));
    assert_true(uart_bcm2835.open(&mini, 115200, &error));
    assert_int_equal(uart_bcm2835.poll(&mini).tx_space, 1);
    words[5] = 0;
    assert_int_equal(uart_bcm2835.poll(&mini).tx_space, 0);
}

TEST(test_16550_uses_mmio_stride_and_clock)
{
    struct error error;
    uint32_t words[8] = {26, [5] = 0x60};
    struct uart wide = {&uart_16550, .address = (uintptr_t)words, true, true, .baud = 115200};
    assert_true(uart_16550.is_present(&wide));
    assert_true(uart_16550.open(&wide, 9600, &error));
    assert_int_equal(words[1] << 8 | words[0], 26 * 12);
    assert_int_equal(uart_16550.poll(&wide).tx_space, 1);

    uint8_t bytes[8] = {};
    struct uart narrow = {&uart_16550, .address = (uintptr_t)bytes, true, .clock_hz = 14745600};
    assert_true(uart_16550.open(&narrow, 0, &error));
    assert_int_equal(bytes[0], 8);
    assert_int_equal(uart_16550.poll(&narrow).tx_space, 0);
}

TEST(test_uart_write_does_not_overrun_slow_port)
{
    for (int fifo = 0; fifo < 2; fifo++) {
        reset_chip(nullptr);
        chip.has_fifo = fifo;
        uart_write(&writer, "a line that is longer than the FIFO\nand\r\n");
        assert_true(uart_flush(&writer));
        assert_string_equal(chip.transmitted.data,
                            "a line that is longer than the FIFO\r\nand\r\n");
        assert_true(chip.now >= chip.busy_until);
    }
}

TEST(test_uart_write_times_out_once_on_stuck_port)
{
    chip.is_stuck = true;
    for (int i = 0; i < 1000; i++)
        uart_write(&writer, "result\n");
    assert_false(uart_flush(&writer));
    assert_int_equal(chip.now, 2 * UART_WRITE_TIMEOUT_US);
}

TEST(test_uart_write_sends_backlog_after_recovery)
{
    chip.is_stuck = true;
    uart_write(&writer, "one ");
    chip.is_stuck = false;
    uart_write(&writer, "two");
    assert_string_equal(chip.transmitted.data, "one two");
}

TEST(test_uart_write_waits_for_cts_until_timeout)
{
    writer.uart.rtscts = true;
    uart_write(&writer, "abc");
    assert_in_range(chip.now, UART_WRITE_TIMEOUT_US, UART_WRITE_TIMEOUT_US + 3 * BYTE_MICROSECONDS);
    chip.cts = true;
    uart_write(&writer, "d");
    chip.cts = false;
    uart_write(&writer, "e");
    assert_true(chip.now >= 2 * UART_WRITE_TIMEOUT_US);
    assert_string_equal(chip.transmitted.data, "abcde");
}

TEST(test_serial_config_parse_validates_option)
{
    struct serial_config config;
    struct error error;
    assert_true(serial_config_parse("COM2,9600,rtscts", &config, &error));
    assert_true(config.kind == PORT_COM && config.number == 2 && config.baud == 9600 &&
                config.rtscts);
    assert_true(serial_config_parse("mmio32:0xfe032000,clock=48000000", &config, &error));
    assert_true(config.kind == PORT_MMIO32 && config.number == 0xfe032000 &&
                config.clock_hz == 48000000);
    assert_true(serial_config_parse("57600", &config, &error));
    assert_true(config.kind == PORT_AUTO && config.baud == 57600);
    const char *invalid[] = {"",         "com5",    "com1,",    "com1,0",
                             "io:0x3f9", "io:0x70", "nonesuch", "pci,x"};
    for (size_t i = 0; i < ARRAY_SIZE(invalid); i++)
        assert_false(serial_config_parse(invalid[i], &config, &error));
    assert_mentions(error.message, "'x' is not a port");
}

FIXTURES(.set_up = reset_chip)
