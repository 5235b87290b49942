#include "bench/job/serial_config.h"

#include "lib/libc.h"
#include "lib/parse.h"

#define MIN_BAUD 1200
#define MAX_BAUD 4000000

/* If `max` is not 0, a number in that range must follow the name. */
static const struct port_syntax {
    const char *name;
    uint64_t min, max, alignment;
} ports[] = {
    [PORT_AUTO] = {.name = "auto"},
    [PORT_NONE] = {.name = "none"},
    [PORT_SPCR] = {.name = "spcr"},
    [PORT_DBG2] = {.name = "dbg2"},
    [PORT_DEVICE_TREE] = {.name = "dt"},
    [PORT_PCI] = {.name = "pci"},
    [PORT_COM] = {"com", 1, 4, 1},
    [PORT_IO] = {"io:", 0x100, 0xfff8, 8},
    [PORT_MMIO] = {"mmio:", 0x1000, GENMASK(51, 0), 8},
    [PORT_MMIO32] = {"mmio32:", 0x1000, GENMASK(51, 0), 32},
    [PORT_PL011] = {"pl011:", 0x1000, GENMASK(51, 0), 0x100},
};

static bool scan_keyword(const char **cursor, const char *keyword)
{
    if (strncasecmp(*cursor, keyword, strlen(keyword)) != 0)
        return false;
    *cursor += strlen(keyword);
    return true;
}

static bool scan_range(const char **cursor, uint64_t min, uint64_t max, uint64_t *value)
{
    return scan_unsigned(cursor, value) && *value >= min && *value <= max;
}

static bool scan_item(const char **cursor, struct serial_config *config)
{
    for (enum port_kind kind = 0; kind < ARRAY_SIZE(ports); kind++) {
        const struct port_syntax *port = &ports[kind];
        if (scan_keyword(cursor, port->name)) {
            config->kind = kind;
            return !port->max || (scan_range(cursor, port->min, port->max, &config->number) &&
                                  config->number % port->alignment == 0);
        }
    }
    if (scan_keyword(cursor, "rtscts")) {
        config->rtscts = true;
        return true;
    }
    uint64_t value = 0;
    bool is_clock = scan_keyword(cursor, "clock=");
    bool ok = is_clock ? scan_range(cursor, 16 * MIN_BAUD, INT32_MAX, &value)
                       : scan_range(cursor, MIN_BAUD, MAX_BAUD, &value);
    *(is_clock ? &config->clock_hz : &config->baud) = (uint32_t)value;
    return ok;
}

bool serial_config_parse(const char *text, struct serial_config *config, struct error *error)
{
    *config = (struct serial_config){.text = text};
    for (const char *cursor = text;; cursor++) {
        const char *item = cursor;
        if (!scan_item(&cursor, config) || (*cursor && *cursor != ','))
            return fail(error,
                        "'%.*s' is not a port (auto, none, com1 to com4, spcr, dbg2, dt, pci, or "
                        "an aligned io:ADDRESS, mmio:ADDRESS, mmio32:ADDRESS or pl011:ADDRESS), "
                        "a speed from %d to %d, clock=HZ or rtscts",
                        (int)strcspn(item, ","), item, MIN_BAUD, MAX_BAUD);
        if (!*cursor)
            return true;
    }
}
