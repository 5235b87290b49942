/* Registers are named as in Arm's PrimeCell UART (PL011) manual, and numbered in words. */
#include "arch/mmio.h"
#include "boot/uart/uart.h"

enum { UARTDR = 0, UARTFR = 6, UARTIBRD = 9, UARTFBRD, UARTLCR_H, UARTCR };
enum { SAVED_DIVISOR, SAVED_LCR_H, SAVED_CR };

#define FR_CTS BIT(0)
#define FR_BUSY BIT(3)
#define FR_RXFE BIT(4)
#define FR_TXFF BIT(5)
#define FR_TXFE BIT(7)
#define LCR_H_8N1_WITH_FIFO 0x70
#define CR_UARTEN BIT(0)
#define CR_LBE BIT(7)
#define CR_TXE BIT(8)
#define CR_RXE BIT(9)
#define CR_RTS BIT(11)

/* The clock is 16 times the baud rate times the divisor, which has 6 fractional bits. */
#define DIVISOR_FRACTION GENMASK(5, 0)
#define DIVISOR_INTEGER GENMASK(21, 6)
#define DIVISOR_SCALE UINT64_C(4)

static uint32_t read_reg(const struct uart *uart, unsigned index)
{
    return MMIO32(uart->address + index * sizeof(uint32_t));
}

static void write_reg(const struct uart *uart, unsigned index, uint64_t value)
{
    MMIO32(uart->address + index * sizeof(uint32_t)) = (uint32_t)value;
}

/* A FIFO cannot be both empty and full. An absent port reads as all ones, a stopped one as 0. */
static bool is_present(const struct uart *uart)
{
    uint32_t flags = read_reg(uart, UARTFR);
    return flags & (FR_TXFE | FR_BUSY) && !(flags & FR_TXFE && flags & FR_TXFF);
}

/* The port must be disabled during the change, and a new divisor latches on a write of LCR_H. */
static void set_line(const struct uart *uart, uint64_t divisor, uint32_t line, uint64_t control)
{
    write_reg(uart, UARTCR, 0);
    write_reg(uart, UARTIBRD, FIELD_GET(DIVISOR_INTEGER, divisor));
    write_reg(uart, UARTFBRD, FIELD_GET(DIVISOR_FRACTION, divisor));
    write_reg(uart, UARTLCR_H, line);
    write_reg(uart, UARTCR, control);
}

static bool keep_speed(struct uart *uart, uint32_t baud, struct error *error)
{
    return !baud || baud == uart->baud ||
           fail(error, "only the firmware can set this port's baud rate%s",
                uart->driver == &uart_sbsa ? "" : ", unless clock=HZ is given");
}

static bool open_port(struct uart *uart, uint32_t baud, struct error *error)
{
    uint64_t divisor = FIELD_PREP(DIVISOR_INTEGER, read_reg(uart, UARTIBRD)) |
                       FIELD_PREP(DIVISOR_FRACTION, read_reg(uart, UARTFBRD));
    uart->saved[SAVED_DIVISOR] = (uint32_t)divisor;
    uart->saved[SAVED_LCR_H] = read_reg(uart, UARTLCR_H);
    uart->saved[SAVED_CR] = read_reg(uart, UARTCR);
    uint64_t control = (uart->saved[SAVED_CR] & ~CR_LBE) | CR_UARTEN | CR_TXE | CR_RXE | CR_RTS;
    /* If the clock is unknown, derive it from the firmware's rate and divisor. */
    uint64_t scaled = uart->clock_hz ? DIVISOR_SCALE * uart->clock_hz : divisor * uart->baud;
    if (!baud || !scaled) {
        if (!keep_speed(uart, baud, error))
            return false;
        write_reg(uart, UARTCR, control);
        return true;
    }
    divisor = MIN(MAX((scaled + baud / 2) / baud, FIELD_PREP(DIVISOR_INTEGER, 1)), DIVISOR_INTEGER);
    if (!uart_check_speed(baud, scaled / divisor, error))
        return false;
    set_line(uart, divisor, LCR_H_8N1_WITH_FIFO, control);
    return true;
}

static void close_port(const struct uart *uart)
{
    set_line(uart, uart->saved[SAVED_DIVISOR], uart->saved[SAVED_LCR_H], uart->saved[SAVED_CR]);
}

static struct uart_state poll_port(const struct uart *uart)
{
    uint32_t flags = read_reg(uart, UARTFR);
    return (struct uart_state){.tx_space = !(flags & FR_TXFF),
                               .is_idle = flags & FR_TXFE && !(flags & FR_BUSY),
                               .clear_to_send = flags & FR_CTS};
}

static void send_byte(const struct uart *uart, uint8_t byte)
{
    write_reg(uart, UARTDR, byte);
}

static void toggle_rts(const struct uart *uart)
{
    write_reg(uart, UARTCR, read_reg(uart, UARTCR) ^ CR_RTS);
}

static bool receive_byte(const struct uart *uart, uint8_t *byte)
{
    if (read_reg(uart, UARTFR) & FR_RXFE)
        return false;
    *byte = (uint8_t)read_reg(uart, UARTDR);
    return true;
}

static void do_nothing(const struct uart *)
{
}

const struct uart_driver uart_pl011 = {
    is_present, open_port, close_port, poll_port, send_byte, toggle_rts, do_nothing, receive_byte,
};

const struct uart_driver uart_sbsa = {
    is_present, keep_speed, do_nothing, poll_port, send_byte, do_nothing, do_nothing, receive_byte,
};
