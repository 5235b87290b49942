#include "live/stream.h"

#include "bench/record/record.h"
#include "lib/encode.h"
#include "lib/libc.h"
#include "lib/parse.h"
#include "live/compress.h"

#define PROTOCOL 4
#define TERMINATOR '$'
#define MAX_BURST_SIZE (30 * (size_t)FRAME_MAX_PAYLOAD)
/* Lets a gap list fit into one frame after a status. */
#define MAX_GAPS_LENGTH 80
/* Frames more than this many bytes past the first gap are dropped, and requested again later. */
#define RECEIVE_WINDOW MiB
#define MAX_DICTIONARY_SIZE (16 * KiB)
#define END_RECORD_START "{\"type\":\"end\",\"results\":1,\"failed\":0,\"crc\":\""

/* Common text of jobs and records. It need not be complete or current, only equal at both ends. */
static const char default_dictionary[] =
    "--events 'branches,branch-misses,ref-cycles,cache-misses'\n--format 'json'\n--param '"
    "--code '{\"name\":\"\",\"arch\":\"x86_64\",\"loop\":15,\"pieces\":[{\"stage\":\"body\","
    "\"bytes\":\"\",\"instructions\":1}]}'\n" END_RECORD_START
    "{\"type\":\"result\",\"kernel\":\"\",\"params\":{},\"index\":0,\"cpu\":0,\"status\":\"ok\","
    "\"emulated\":true,\"passes\":1,\"counts\":{\"cycles\":{\"value\":,\"source\":\"estimate\","
    "\"uncertainty\":0.00},\"ticks\":{\"reason\":\",\"source\":\"emulated\"},\"instructions\":{"
    "\"value\":1,\"min\":1,\"max\":1,\"source\":\"pmu\"},\"unroll\":240,\"loop\":0,\"samples\":,"
    "\"warm_up\":,\"align\":64,\"align_offset\":0,\"statistic\":\"median\",\"baseline\":\"copies\","
    "\"cache\":\"warm\",\"ring\":0,\"quiet\":{\"dropped\":0,\"smi\":0,\"nmi\":0,\"interrupt\":0,"
    "\"throttle\":0,\"clock_ratio\":0},\"smi\":\"unknown\",\"nmi\":\"unknown\",\"interrupt\":"
    "\"unknown\",\"throttle\":\"unknown\",\"clock_ratio\":\"unknown\"},\"code_hash\":\"0x";

void stream_write_version(struct text *out)
{
    text_printf(out, VERSION " (protocol %04x)",
                crc32_add(PROTOCOL, default_dictionary, sizeof(default_dictionary)) & UINT16_MAX);
}

/* A step of xorshift, which never gives 0 for another value. */
uint32_t stream_get_next_id(uint32_t id)
{
    id ^= id << 13;
    id ^= id >> 17;
    return id ^ id << 5;
}

void stream_free_context(struct stream_context *context)
{
    text_free(&context->job);
    text_free(&context->base);
    text_free(&context->record);
}

static const char *get_dictionary(enum message_kind kind, const struct stream_context *context)
{
    if (kind == MESSAGE_MACHINE)
        return text_string(&context->base);
    if (kind == MESSAGE_JOB && context->job.length)
        return context->job.data;
    return kind == MESSAGE_RECORD && context->record.length ? context->record.data
                                                            : default_dictionary;
}

static void save_dictionary(struct stream_context *context, enum message_kind kind,
                            const char *bytes, size_t size)
{
    bool is_record = kind == MESSAGE_RECORD && record_from_line(bytes, size).type != RECORD_END;
    if (!is_record && kind != MESSAGE_JOB)
        return;
    struct text *dictionary = is_record ? &context->record : &context->job;
    text_truncate(dictionary, 0);
    text_add(dictionary, is_record ? END_RECORD_START : "");
    text_append(dictionary, bytes, MIN(size, MAX_DICTIONARY_SIZE));
}

void stream_add_message(struct text *stream, enum message_kind kind, struct stream_context *context,
                        const char *bytes, size_t size)
{
    text_repeat(stream, (char)kind, 1);
    if (kind == MESSAGE_PACKED_JOB)
        base91_append(stream, bytes, size);
    else
        compress_text(get_dictionary(kind, context), bytes, size, stream);
    text_repeat(stream, TERMINATOR, 1);
    save_dictionary(context, kind, bytes, size);
}

void stream_send(const struct text *stream, size_t offset, size_t size, struct frame header,
                 const char *separator, struct text *out)
{
    for (size_t end = MIN(offset + size, stream->length); offset < end;
         offset += FRAME_MAX_PAYLOAD) {
        header.number = offset;
        frame_write(header, stream->data + offset, MIN(end - offset, FRAME_MAX_PAYLOAD), out);
        text_add(out, separator);
    }
}

/* Reads one "OFFSET+SIZE," of a gap list and advances `cursor` past it. */
static bool scan_range(const char **cursor, uint64_t *offset, uint64_t *size)
{
    if (!scan_digits(cursor, 16, offset) || *(*cursor)++ != '+')
        return false;
    return scan_digits(cursor, 16, size) && *(*cursor)++ == ',';
}

void stream_resend(const struct text *stream, const char *gaps, struct frame header,
                   const char *separator, struct text *out)
{
    uint64_t offset, size;
    for (size_t budget = MAX_BURST_SIZE; scan_range(&gaps, &offset, &size);) {
        size = offset < stream->length ? MIN(size, budget) : 0;
        stream_send(stream, offset, size, header, separator, out);
        budget -= size;
    }
}

void reassembly_add_frame(struct reassembly_buffer *buffer, const struct frame *frame)
{
    struct text *bytes = &buffer->bytes;
    if (frame->number < buffer->contiguous_size - MIN(buffer->contiguous_size, frame->size) ||
        frame->number > buffer->contiguous_size + RECEIVE_WINDOW || frame->size == 0)
        return;
    size_t end = frame->number + frame->size;
    text_repeat(bytes, 0, end - MIN(end, bytes->length));
    memcpy(bytes->data + frame->number, frame->payload, frame->size);
    buffer->contiguous_size += strlen(bytes->data + buffer->contiguous_size);
}

void reassembly_list_gaps(const struct reassembly_buffer *buffer, size_t length, struct text *out)
{
    const struct text *bytes = &buffer->bytes;
    size_t at = buffer->contiguous_size, limit = out->length + MAX_GAPS_LENGTH;
    while (at < bytes->length && out->length < limit) {
        size_t start = at;
        while (!bytes->data[at])
            at++;
        text_printf(out, "%zX+%zX,", start, at - start);
        at += strlen(bytes->data + at);
    }
    if (at >= bytes->length && at < length && out->length < limit)
        text_printf(out, "%zX+%zX,", at, MIN(length - at, MAX_BURST_SIZE));
}

bool reassembly_has_message(struct reassembly_buffer *buffer)
{
    while (buffer->search_offset < buffer->contiguous_size &&
           buffer->bytes.data[buffer->search_offset] != TERMINATOR)
        buffer->search_offset++;
    return buffer->search_offset < buffer->contiguous_size;
}

enum message_kind reassembly_read_message(struct reassembly_buffer *buffer,
                                          struct stream_context *context, struct text *out)
{
    const char *message = buffer->bytes.data + buffer->read_offset;
    size_t size = buffer->search_offset - buffer->read_offset;
    buffer->read_offset = ++buffer->search_offset;
    enum message_kind kind = (enum message_kind)message[0];
    text_truncate(out, 0);
    const char *dictionary = get_dictionary(kind, context);
    bool valid =
        size > 0 && (kind == MESSAGE_PACKED_JOB
                         ? base91_decode(message + 1, size - 1, out)
                         : decompress_text(dictionary, message + 1, size - 1, MESSAGE_MAX, out));
    save_dictionary(context, kind, text_string(out), out->length);
    return valid ? kind : 0;
}

void reassembly_free(struct reassembly_buffer *buffer)
{
    text_free(&buffer->bytes);
    *buffer = (struct reassembly_buffer){};
}
