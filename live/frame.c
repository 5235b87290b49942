#include "live/frame.h"

#include "lib/encode.h"
#include "lib/libc.h"
#include "lib/parse.h"

#define HEX32_DIGITS 8 /* of a connection ID or a CRC */

void frame_write(struct frame header, const char *payload, size_t size, struct text *out)
{
    size_t start = out->length + 1;
    text_printf(out, "%c%c%08X%lX:", FRAME_START, header.kind, header.connection_id, header.number);
    text_append(out, payload, size);
    text_printf(out, "%08X%c", crc32_add(0, out->data + start, out->length - start), FRAME_END);
}

static bool parse_hex32(const char *digits, uint32_t *word)
{
    uint64_t value = 0;
    char copy[HEX32_DIGITS + 1] = "";
    const char *end = memcpy(copy, digits, HEX32_DIGITS);
    bool valid = scan_digits(&end, 16, &value) && !*end;
    *word = (uint32_t)value;
    return valid;
}

static bool parse_frame(char *bytes, size_t length, struct frame *frame)
{
    uint32_t crc;
    if (length < 1 + 2 * HEX32_DIGITS)
        return false;
    length -= HEX32_DIGITS;
    if (!parse_hex32(bytes + length, &crc) || crc != crc32_add(0, bytes, length))
        return false;
    bytes[length] = '\0';
    const char *at = bytes + 1 + HEX32_DIGITS;
    if (!parse_hex32(bytes + 1, &frame->connection_id))
        return false;
    if (!scan_digits(&at, 16, &frame->number) || *at != ':')
        return false;
    frame->kind = (enum frame_kind)bytes[0];
    frame->payload = at + 1;
    frame->size = strlen(frame->payload);
    return true;
}

enum parser_status frame_parse_byte(struct frame_parser *parser, char byte, struct frame *frame)
{
    if (byte == FRAME_START) {
        parser->in_frame = true;
        parser->length = 0;
        return PARSED_PARTIAL;
    }
    parser->in_frame &= byte >= ' ' && byte <= '~' && parser->length < FRAME_MAX;
    if (!parser->in_frame)
        return PARSED_OTHER;
    if (byte != FRAME_END) {
        parser->bytes[parser->length++] = byte;
        return PARSED_PARTIAL;
    }
    parser->in_frame = false;
    return parse_frame(parser->bytes, parser->length, frame) ? PARSED_FRAME : PARSED_PARTIAL;
}
