/* Registers are named as in the PC16550D data sheet. */
#include "arch/mmio.h"
#include "arch/ports.h"
#include "boot/uart/uart.h"

enum { RBR = 0, THR = 0, IIR = 2, FCR = 2, LCR = 3, MCR = 4, LSR = 5, MSR = 6, SCR = 7 };
enum { DLL = 0, DLM = 1 }; /* while LCR_DLAB is set */
enum { SAVED_DIVISOR, SAVED_LCR, SAVED_MCR, SAVED_HAD_NO_FIFO, SAVED_SPEED_CHANGED };

#define IIR_FIFOS_ENABLED GENMASK(7, 6)
#define FCR_ENABLE BIT(0)
#define FCR_CLEAR_RECEIVER BIT(1)
#define FCR_TRIGGER_14 GENMASK(7, 6)
#define LCR_8N1 0x03
#define LCR_DLAB BIT(7)
#define MCR_DTR BIT(0)
#define MCR_RTS BIT(1)
#define MCR_LOOP BIT(4)
#define LSR_DR BIT(0)
#define LSR_THRE BIT(5)
#define LSR_TEMT BIT(6)
#define MSR_CTS BIT(4)

#define FIFO_SIZE 16
#define LCR_WRITE_ATTEMPTS 1000
#define PC_CLOCK 1843200
#define CLOCKS_PER_BIT UINT64_C(16)
/* With a larger error, the receiver samples the last bit of a byte too near its edge. */
#define TOLERANCE_PERCENT 3

static uint8_t read_reg(const struct uart *uart, unsigned index)
{
    if (!uart->is_mmio)
        return io_port_read((uint16_t)(uart->address + index));
    return uart->is_32_bit ? (uint8_t)MMIO32(uart->address + index * sizeof(uint32_t))
                           : MMIO8(uart->address + index);
}

static void write_reg(const struct uart *uart, unsigned index, uint64_t value)
{
    if (!uart->is_mmio)
        io_port_write((uint16_t)(uart->address + index), (uint8_t)value);
    else if (uart->is_32_bit)
        MMIO32(uart->address + index * sizeof(uint32_t)) = (uint8_t)value;
    else
        MMIO8(uart->address + index) = (uint8_t)value;
}

/* An absent port reads as all ones, which would look like "ready to send". */
static bool is_present(const struct uart *uart)
{
    if (read_reg(uart, LSR) == 0xff)
        return false;
    uint8_t old = read_reg(uart, SCR), pattern = old ^ 0x5a;
    write_reg(uart, SCR, pattern);
    bool is_writable = read_reg(uart, SCR) == pattern;
    write_reg(uart, SCR, old);
    return is_writable;
}

/* A DesignWare UART ignores LCR writes while it is busy, such as when it holds a received byte. */
static bool write_lcr(const struct uart *uart, uint32_t lcr)
{
    for (int attempt = 0; attempt < LCR_WRITE_ATTEMPTS; attempt++) {
        write_reg(uart, LCR, lcr);
        if (!((read_reg(uart, LCR) ^ lcr) & (LCR_DLAB | LCR_8N1)))
            return true;
        write_reg(uart, FCR, FCR_ENABLE | FCR_CLEAR_RECEIVER);
        read_reg(uart, RBR);
    }
    return false;
}

static bool read_divisor(const struct uart *uart, uint32_t *divisor)
{
    uint8_t lcr = read_reg(uart, LCR);
    if (!write_lcr(uart, lcr | LCR_DLAB))
        return false;
    *divisor = (uint32_t)read_reg(uart, DLM) << 8 | read_reg(uart, DLL);
    return write_lcr(uart, lcr);
}

static bool set_line(const struct uart *uart, uint64_t divisor, uint32_t lcr)
{
    if (!write_lcr(uart, lcr | LCR_DLAB))
        return false;
    write_reg(uart, DLL, divisor);
    write_reg(uart, DLM, divisor >> 8);
    return write_lcr(uart, lcr);
}

static bool fail_as_busy(struct error *error)
{
    return fail(error, "the port stays busy, so its speed cannot be set; stop sending to it");
}

bool uart_check_speed(uint64_t requested, uint64_t actual, struct error *error)
{
    return 100 * (MAX(actual, requested) - MIN(actual, requested)) <=
               TOLERANCE_PERCENT * requested ||
           fail(error, "the port cannot run at %lu baud; the nearest is %lu", requested, actual);
}

static bool set_speed(const struct uart *uart, uint64_t baud, struct error *error)
{
    uint64_t clock = uart->clock_hz;
    /*
     * Memory-mapped ports have no standard clock. Derive it from the firmware's rate and divisor.
     */
    if (!clock && uart->is_mmio)
        clock = CLOCKS_PER_BIT * uart->baud * uart->saved[SAVED_DIVISOR];
    uint64_t max_baud = (clock ? clock : PC_CLOCK) / CLOCKS_PER_BIT;
    uint64_t divisor = MIN(MAX((max_baud + baud / 2) / baud, 1), UINT16_MAX);
    if (!uart_check_speed(baud, max_baud / divisor, error))
        return false;
    return set_line(uart, divisor, LCR_8N1) || fail_as_busy(error);
}

static bool open_port(struct uart *uart, uint32_t baud, struct error *error)
{
    uart->saved[SAVED_LCR] = read_reg(uart, LCR);
    uart->saved[SAVED_MCR] = read_reg(uart, MCR);
    uart->saved[SAVED_HAD_NO_FIFO] = !(read_reg(uart, IIR) & IIR_FIFOS_ENABLED);
    bool has_divisor = read_divisor(uart, &uart->saved[SAVED_DIVISOR]);
    if (baud && !has_divisor)
        return fail_as_busy(error);
    if (!baud && has_divisor && !uart->saved[SAVED_DIVISOR])
        baud = uart->baud ? uart->baud : UART_DEFAULT_BAUD;
    uart->saved[SAVED_SPEED_CHANGED] = baud != 0;
    if (baud && !set_speed(uart, baud, error))
        return false;
    write_reg(uart, MCR, (uart->saved[SAVED_MCR] & ~MCR_LOOP) | MCR_DTR | MCR_RTS);
    return true;
}

static void close_port(const struct uart *uart)
{
    if (uart->saved[SAVED_SPEED_CHANGED])
        set_line(uart, uart->saved[SAVED_DIVISOR], uart->saved[SAVED_LCR]);
    write_reg(uart, MCR, uart->saved[SAVED_MCR]);
    if (uart->saved[SAVED_HAD_NO_FIFO])
        write_reg(uart, FCR, 0);
}

static struct uart_state poll_port(const struct uart *uart)
{
    uint8_t lsr = read_reg(uart, LSR);
    struct uart_state state = {.is_idle = lsr & LSR_TEMT,
                               .clear_to_send = read_reg(uart, MSR) & MSR_CTS};
    if (lsr & LSR_THRE)
        state.tx_space =
            (read_reg(uart, IIR) & IIR_FIFOS_ENABLED) == IIR_FIFOS_ENABLED ? FIFO_SIZE : 1;
    return state;
}

static void send_byte(const struct uart *uart, uint8_t byte)
{
    write_reg(uart, THR, byte);
}

static void toggle_rts(const struct uart *uart)
{
    write_reg(uart, MCR, read_reg(uart, MCR) ^ MCR_RTS);
}

/* The trigger's interrupt is unused, but QEMU's port accepts input in batches of that size. */
static void enable_receive(const struct uart *uart)
{
    write_reg(uart, FCR, FCR_ENABLE | FCR_TRIGGER_14);
}

static bool receive_byte(const struct uart *uart, uint8_t *byte)
{
    uint8_t lsr = read_reg(uart, LSR);
    if (!(lsr & LSR_DR) || lsr == 0xff)
        return false;
    *byte = read_reg(uart, RBR);
    return true;
}

const struct uart_driver uart_16550 = {
    is_present, open_port,  close_port,     poll_port,
    send_byte,  toggle_rts, enable_receive, receive_byte,
};

/* The mini UART's clock is the GPU's, so only firmware knows the divisor for a speed. */
static bool open_mini_uart(struct uart *uart, uint32_t baud, struct error *error)
{
    return !baud || baud == uart->baud ||
           fail(error, "only the firmware can set the speed of the mini UART");
}

static void do_nothing(const struct uart *)
{
}

/* The mini UART's IIR reports FIFOs, but THRE means space for one byte, not an empty FIFO. */
static struct uart_state poll_mini_uart(const struct uart *uart)
{
    struct uart_state state = poll_port(uart);
    state.tx_space = MIN(state.tx_space, 1);
    return state;
}

const struct uart_driver uart_bcm2835 = {
    is_present, open_mini_uart, do_nothing, poll_mini_uart,
    send_byte,  toggle_rts,     do_nothing, receive_byte,
};
