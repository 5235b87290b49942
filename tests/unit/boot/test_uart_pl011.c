/* Tests the PL011 driver, with plain memory as its registers. */
#include "arch/ports.h"
#include "boot/uart/uart.h"
#include "tests/unit/support/unit.h"

enum { DR = 0, FR = 0x18 / 4, IBRD = 0x24 / 4, FBRD = 0x28 / 4, LCR_H = 0x2c / 4, CR = 0x30 / 4 };

static uint32_t registers[16];
static struct error error;

uint8_t io_port_read(uint16_t port)
{
    fail_msg("read port %u", port);
    return 0;
}

void io_port_write(uint16_t port, uint8_t value)
{
    fail_msg("wrote %u to port %u", value, port);
}

/* Returns a port in the state that firmware leaves for 115200 baud with a 48 MHz clock. */
static struct uart make_port(const struct uart_driver *driver, uint32_t clock, uint32_t baud)
{
    memcpy(registers, (uint32_t[16]){[FR] = 0x90, [IBRD] = 26, 3, 0x60, 0x301}, sizeof(registers));
    return (struct uart){driver, .address = (uint64_t)registers, .clock_hz = clock, .baud = baud};
}

/* The first case is the example in Arm's manual. */
TEST(test_pl011_open_derives_divisor_from_clock_or_baud)
{
    struct uart uart = make_port(&uart_pl011, 4000000, 0);
    assert_true(uart_pl011.open(&uart, 230400, &error));
    assert_true(registers[IBRD] == 1 && registers[FBRD] == 5 && registers[LCR_H] == 0x70);
    uart_pl011.close(&uart);
    assert_memory_equal(registers + IBRD, ((uint32_t[]){26, 3, 0x60, 0x301}), 16);

    uart = make_port(&uart_pl011, 0, 115200);
    assert_true(uart_pl011.open(&uart, 9600, &error));
    assert_true(registers[IBRD] == 312 && registers[FBRD] == 36);
}

TEST(test_pl011_open_keeps_registers_on_failure)
{
    struct uart uarts[] = {make_port(&uart_pl011, 1843200, 0), make_port(&uart_pl011, 0, 0),
                           make_port(&uart_sbsa, 48000000, 115200)};
    const char *causes[] = {"the nearest is 115200", "clock=HZ", "only the firmware can set"};
    for (size_t i = 0; i < ARRAY_SIZE(uarts); i++) {
        assert_false(uarts[i].driver->open(&uarts[i], 921600, &error));
        assert_mentions(error.message, causes[i]);
        assert_memory_equal(registers + IBRD, ((uint32_t[]){26, 3, 0x60, 0x301}), 16);
    }
}

TEST(test_pl011_flags_report_presence_and_tx_space)
{
    struct uart uart = make_port(&uart_pl011, 0, 0);
    assert_true(uart_pl011.is_present(&uart) && uart_pl011.poll(&uart).is_idle);
    registers[FR] = 0x28;
    assert_true(uart_pl011.is_present(&uart) && uart_pl011.poll(&uart).tx_space == 0);
    registers[FR] = 0;
    assert_false(uart_pl011.is_present(&uart));
    registers[FR] = UINT32_MAX;
    assert_false(uart_pl011.is_present(&uart));
}
