/* The interface of the UART drivers. No operation blocks or calls the firmware. */
#pragma once

#include "bench/job/serial_config.h"

struct uart {
    const struct uart_driver *driver;
    enum port_kind source; /* how the port was found */
    uint64_t address;
    bool is_mmio;
    bool is_32_bit;    /* registers are 32 bits wide instead of 8 */
    uint32_t clock_hz; /* 0 if unknown */
    uint32_t baud;     /* the firmware's rate according to its tables, or 0 */
    bool rtscts;
    uint32_t saved[5]; /* the original register values, private to the driver */
};

struct uart_state {
    size_t tx_space; /* bytes that the transmitter accepts now */
    bool is_idle;    /* every byte has been transmitted */
    bool clear_to_send;
};

struct uart_driver {
    /* Returns true if a port responds at the address of `uart`. */
    bool (*is_present)(const struct uart *uart);
    /* Configures the port. A `baud` of 0 keeps the firmware's rate. Changes nothing on failure. */
    bool (*open)(struct uart *uart, uint32_t baud, struct error *error);
    void (*close)(const struct uart *uart); /* restores the original settings */
    struct uart_state (*poll)(const struct uart *uart);
    void (*send)(const struct uart *uart, uint8_t byte); /* requires `tx_space` */
    void (*toggle_rts)(const struct uart *uart);
    /* Prepares the port for receive(), which returns false if no byte has arrived. */
    void (*enable_receive)(const struct uart *uart);
    bool (*receive)(const struct uart *uart, uint8_t *byte);
};

#define UART_DEFAULT_BAUD 115200

extern const struct uart_driver uart_16550, uart_pl011;
/* The SBSA subset of the PL011, as in Arm servers. Only the firmware can set its baud rate. */
extern const struct uart_driver uart_sbsa;
/* The Raspberry Pi's mini UART, at the firmware's baud rate. `is_32_bit` must be true. */
extern const struct uart_driver uart_bcm2835;

/* Returns false, and sets `error`, if the baud rate `actual` is over 3% away from `requested`. */
bool uart_check_speed(uint64_t requested, uint64_t actual, struct error *error);
