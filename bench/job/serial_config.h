/*
 * The value of --serial. The command parses it too, so that it reports an error before it writes an
 * image.
 */
#pragma once

#include "lib/error.h"

struct serial_config {
    enum port_kind {
        PORT_AUTO,
        PORT_NONE,
        PORT_SPCR,
        PORT_DBG2,
        PORT_DEVICE_TREE,
        PORT_PCI,
        PORT_COM,
        PORT_IO,
        PORT_MMIO,
        PORT_MMIO32,
        PORT_PL011,
    } kind;
    uint64_t number;         /* of a COM port, or an address */
    uint32_t baud, clock_hz; /* 0 if not given */
    bool rtscts;
    const char *text; /* that it was parsed from, or null */
};

/*
 * Parses `text` into `config`: PORT, BAUD, clock=HZ and rtscts, each optional, separated by commas.
 */
bool serial_config_parse(const char *text, struct serial_config *config, struct error *error);
