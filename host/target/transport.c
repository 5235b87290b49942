#include "host/target/transport.h"

#include "bench/syntax/argv.h"
#include "host/os/clock.h"
#include "lib/libc.h"
#include "lib/parse.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <termios.h>
#include <unistd.h>

#define DEFAULT_BAUD 115200
#define CONNECT_SECONDS 10
#define EXIT_TIMEOUT_SECONDS 1

static bool set_up_port(const struct transport *transport, struct error *error)
{
    struct termios mode;
    if (tcgetattr(transport->input, &mode) != 0)
        return fail(error, "the device is not a serial port");
    if (flock(transport->input, LOCK_EX | LOCK_NB) != 0)
        return fail(error, "another program is using the port");
    /* 8N1 with no flow control. Dropping DTR afterwards would reset some boards. */
    cfmakeraw(&mode);
    mode.c_iflag &= ~(tcflag_t)IXOFF;
    mode.c_cflag = (mode.c_cflag & ~(tcflag_t)(CSTOPB | CRTSCTS | HUPCL)) | CLOCAL | CREAD;
    if (cfsetspeed(&mode, (speed_t)transport->baud) != 0 ||
        tcsetattr(transport->input, TCSANOW, &mode) != 0)
        return fail(error, "the port cannot run at %lu baud", transport->baud);
    tcflush(transport->input, TCIFLUSH);
    return true;
}

static bool open_serial(struct transport *transport, struct error *error)
{
    transport->input = transport->output =
        open(transport->address, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (transport->input < 0)
        return fail(error, "%s%s", strerror(errno),
                    errno == EACCES ? "; join the group that owns it, usually dialout" : "");
    if (set_up_port(transport, error))
        return true;
    close(transport->input);
    return false;
}

/* The names under /dev/serial/by-path contain colons. */
bool transport_parse_serial(struct transport *transport, const char *detail, struct error *error)
{
    enum { MIN_BAUD = 50, MAX_BAUD = 4000000 };
    const char *colon = strrchr(detail, ':');
    bool has_baud =
        colon && access(detail, F_OK) != 0 && !colon[1 + strspn(colon + 1, "0123456789")];
    transport->open = open_serial;
    transport->baud = DEFAULT_BAUD;
    transport->address =
        arena_copy(&transport->arena, detail, has_baud ? (size_t)(colon - detail) : strlen(detail));
    transport->name = arena_printf(&transport->arena, "serial:%s", transport->address);
    if (has_baud && (!parse_unsigned(colon + 1, &transport->baud) || transport->baud < MIN_BAUD ||
                     transport->baud > MAX_BAUD))
        return fail(error, "'%s' is not a speed from %d to %d baud", colon + 1, MIN_BAUD, MAX_BAUD);
    return transport->address[0] || fail(error, "name the port, as in serial:/dev/ttyUSB0:115200");
}

static int connect_socket(const struct addrinfo *address)
{
    int descriptor = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval timeout = {.tv_sec = CONNECT_SECONDS};
    if (descriptor < 0)
        return -1;
    setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (connect(descriptor, address->ai_addr, address->ai_addrlen) == 0)
        return descriptor;
    int saved_errno = errno == EINPROGRESS ? ETIMEDOUT : errno;
    close(descriptor);
    errno = saved_errno;
    return -1;
}

static bool open_tcp(struct transport *transport, struct error *error)
{
    struct addrinfo *addresses, hints = {.ai_socktype = SOCK_STREAM};
    int failure = getaddrinfo(transport->address, transport->port, &hints, &addresses);
    if (failure)
        return fail(error, "%s", gai_strerror(failure));
    transport->input = -1;
    for (const struct addrinfo *address = addresses; address && transport->input < 0;
         address = address->ai_next)
        transport->input = transport->output = connect_socket(address);
    int saved_errno = errno;
    freeaddrinfo(addresses);
    return transport->input >= 0 || fail(error, "%s", strerror(saved_errno));
}

bool transport_parse_tcp(struct transport *transport, const char *detail, struct error *error)
{
    const char *colon = strrchr(detail, ':');
    uint64_t port;
    if (!colon || colon == detail || !parse_unsigned(colon + 1, &port) || port == 0 ||
        port > UINT16_MAX)
        return fail(error, "'tcp:%s' is not tcp:HOST:PORT, with a port from 1 to 65535", detail);
    size_t brackets = detail[0] == '[' && colon[-1] == ']';
    transport->open = open_tcp;
    transport->address =
        arena_copy(&transport->arena, detail + brackets, (size_t)(colon - detail) - 2 * brackets);
    transport->port = arena_printf(&transport->arena, "%lu", port);
    transport->name = arena_printf(&transport->arena, "tcp:%s", detail);
    return true;
}

static bool start_command(struct transport *transport, const char *input_path, struct error *error)
{
    const struct subprocess_options options = {.input_path = input_path, .searches_sbin = true};
    return subprocess_spawn(&transport->process, transport->argv, options, error);
}

bool transport_open_program(struct transport *transport, struct error *error)
{
    int ends[2];
    char path[32];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail(error, "cannot create a pipe: %s", strerror(errno));
    snprintf(path, sizeof(path), "/proc/self/fd/%d", ends[0]);
    bool started = transport->start_program(transport, path, error);
    close(ends[0]);
    if (!started)
        close(ends[1]);
    transport->input = transport->process.output;
    transport->output = ends[1];
    return started;
}

bool transport_parse_exec(struct transport *transport, const char *detail, struct error *error)
{
    struct argv argv;
    if (!argv_split(&transport->arena, "exec", detail, strlen(detail), &argv, error))
        return false;
    if (argv.count == 0)
        return fail(error, "name a program, as in 'exec:ssh lab socat - /dev/ttyS0,rawer'");
    ARENA_PUSH(&transport->arena, argv.items, argv.count, nullptr);
    transport->open = transport_open_program;
    transport->start_program = start_command;
    transport->argv = argv.items;
    transport->name = arena_printf(&transport->arena, "exec:%s", basename(argv.items[0]));
    return true;
}

bool transport_open(struct transport *transport, struct error *error)
{
    transport->is_open = transport->open(transport, error);
    if (transport->is_open) {
        fcntl(transport->input, F_SETFL, O_NONBLOCK);
        fcntl(transport->output, F_SETFL, O_NONBLOCK);
    }
    return transport->is_open;
}

static ssize_t get_transfer_size(ssize_t result)
{
    if (result < 0 && (errno == EAGAIN || errno == EINTR))
        return 0;
    return result > 0 ? result : -1;
}

ssize_t transport_read(struct transport *transport, char *bytes, size_t size)
{
    ssize_t result = get_transfer_size(read(transport->input, bytes, size));
    /* A server that sends single bytes delays the next ones until these are acknowledged. */
    if (transport->port)
        setsockopt(transport->input, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
    return result;
}

ssize_t transport_write(struct transport *transport, const char *bytes, size_t size)
{
    return get_transfer_size(write(transport->output, bytes, size));
}

static bool wait_for_eof(struct transport *transport)
{
    char discarded[4 * KiB];
    for (double deadline = clock_get_seconds() + EXIT_TIMEOUT_SECONDS;
         clock_get_seconds() < deadline;) {
        poll(&(struct pollfd){.fd = transport->input, .events = POLLIN}, 1, 100);
        if (transport_read(transport, discarded, sizeof(discarded)) < 0)
            return true;
    }
    return false;
}

/*
 * A program gets time to exit: a killed ipmitool leaves its session open, which blocks the next
 * one.
 */
void transport_close(struct transport *transport, struct error *stderr_text)
{
    stderr_text->message[0] = '\0';
    if (!transport->is_open)
        return;
    transport->is_open = false;
    close(transport->output);
    if (!transport->start_program)
        return;
    if (!wait_for_eof(transport) && kill(transport->process.pid, SIGTERM) == 0)
        wait_for_eof(transport);
    subprocess_get_stderr(&transport->process, stderr_text->message,
                          sizeof(stderr_text->message) / 2);
    subprocess_kill(&transport->process);
}
