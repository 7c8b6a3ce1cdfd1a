#include "fs/formats/rrd/xml_stream.h"

#include <expat.h>
#include <stdint.h>
#include <stdlib.h>

enum {
    MAX_TEXT = 2048,       /* of an element, less the blanks before it */
    MAX_SILENCE = 1 << 20, /* bytes without a tag: expat holds them all */
    PIECE = 1 << 16,
};

struct xml_stream {
    struct xml_handler handler;
    XML_Parser parser;         /* NULL until the encoding is known */
    unsigned long blank_lines; /* before the text that the parser got */
    bool is_utf16;
    size_t silence;
    struct error error; /* code 0 while all is well */
    size_t length;
    char text[MAX_TEXT];
};

struct xml_stream *xml_stream_new(struct xml_handler handler)
{
    struct xml_stream *stream = calloc(1, sizeof *stream);

    if (stream)
        stream->handler = handler;
    return stream;
}

void xml_stream_free(struct xml_stream *stream)
{
    if (stream && stream->parser)
        XML_ParserFree(stream->parser);
    free(stream);
}

unsigned long xml_stream_line(const struct xml_stream *stream)
{
    return stream->blank_lines +
           (stream->parser ? XML_GetCurrentLineNumber(stream->parser) : 1);
}

/* Expat may still call a handler after this, so each looks at `error`. */
static void stop_on(struct xml_stream *stream, int result)
{
    if (result < 0)
        XML_StopParser(stream->parser, XML_FALSE);
}

static struct span take_text(struct xml_stream *stream)
{
    const struct span text = { stream->text, stream->length };

    stream->length = 0;
    stream->silence = 0;
    return span_trim(text);
}

static void on_open(void *context, const char *tag, const char **attributes)
{
    struct xml_stream *stream = context;
    const struct span stray = take_text(stream);
    struct error *err = &stream->error;

    (void)attributes;
    if (err->code)
        return;
    stop_on(stream, stray.length ? error_set(err, EINVAL, "stray text \"%.*s\"",
                                             SPAN_SHOWN(stray))
                                 : stream->handler.open(stream->handler.context,
                                                        tag, err));
}

static void on_close(void *context, const char *tag)
{
    struct xml_stream *stream = context;

    if (!stream->error.code)
        stop_on(stream,
                stream->handler.close(stream->handler.context, tag,
                                      take_text(stream), &stream->error));
}

static void on_text(void *context, const char *data, int length)
{
    struct xml_stream *stream = context;
    struct span text = { data, (size_t)length };

    while (stream->length == 0 && text.length && is_blank(text.text[0]))
        text = span_from(text, 1);
    if (stream->error.code)
        return;
    if (text.length > MAX_TEXT - stream->length) {
        stop_on(stream,
                error_set(&stream->error, EFBIG,
                          "an element's text is over %d bytes", MAX_TEXT));
        return;
    }
    for (size_t i = 0; i < text.length; i++) {
        const uint8_t byte = (uint8_t)text.text[i];

        /* Expat made two bytes of each beyond ASCII: see start(). */
        if (!stream->is_utf16 && (byte & 0xfe) == 0xc2 && ++i < text.length)
            stream->text[stream->length++] =
                (char)(byte << 6 | (text.text[i] & 0x3f));
        else
            stream->text[stream->length++] = (char)byte;
    }
}

static void on_instruction(void *context, const char *target, const char *text)
{
    struct xml_stream *stream = context;

    stream->silence = 0;
    if (!stream->error.code)
        stop_on(stream, stream->handler.instruction(
                            stream->handler.context, target,
                            span_trim(span_of(text)), &stream->error));
}

static void on_entity(void *context, const char *name, int is_parameter)
{
    struct xml_stream *stream = context;

    (void)is_parameter;
    stop_on(stream, error_set(&stream->error, EINVAL,
                              "entities such as &%.40s; are not taken", name));
}

static void on_doctype(void *context, const char *name, const char *system,
                       const char *public, int has_declarations)
{
    struct xml_stream *stream = context;

    (void)name;
    (void)system;
    (void)public;
    if (has_declarations)
        stop_on(stream, error_set(&stream->error, EINVAL,
                                  "a DOCTYPE that declares entities or the "
                                  "like is not taken"));
}

/* The declared encoding is often wrong: a shell on Windows saves UTF-16, and
 * the comments name time zones in any code page. So all that is not UTF-16
 * is read as Latin-1, in which every byte is valid, and passed on unchanged. */
static int start(struct xml_stream *stream, uint8_t first, struct error *err)
{
    stream->is_utf16 = first >= 0xfe;

    XML_Parser parser =
        XML_ParserCreate(stream->is_utf16 ? "UTF-16" : "ISO-8859-1");

    if (!parser)
        return error_no_memory(err);
#ifdef HAVE_REPARSE_DEFERRAL
    /* The last tag must be seen at once: no end of file is ever announced. */
    XML_SetReparseDeferralEnabled(parser, XML_FALSE);
#endif
    XML_SetUserData(parser, stream);
    XML_SetElementHandler(parser, on_open, on_close);
    XML_SetCharacterDataHandler(parser, on_text);
    XML_SetProcessingInstructionHandler(parser, on_instruction);
    XML_SetStartDoctypeDeclHandler(parser, on_doctype);
    XML_SetSkippedEntityHandler(parser, on_entity);
    stream->parser = parser;
    return 0;
}

static int feed_piece(struct xml_stream *stream, const char *data, size_t size,
                      struct error *err)
{
    if (stream->silence > MAX_SILENCE)
        return error_set(err, EFBIG, "over %d KiB without a tag",
                         MAX_SILENCE / 1024);
    stream->silence += size;
    if (XML_Parse(stream->parser, data, (int)size, XML_FALSE) == XML_STATUS_OK)
        return 0;
    if (stream->error.code) {
        *err = stream->error;
        return error_result(err);
    }

    const enum XML_Error cause = XML_GetErrorCode(stream->parser);
    if (cause == XML_ERROR_NO_MEMORY)
        return error_no_memory(err);
    return error_set(err, EINVAL, "not well-formed XML at column %lu: %s",
                     (unsigned long)XML_GetCurrentColumnNumber(stream->parser) +
                         1,
                     XML_ErrorString(cause));
}

int xml_stream_feed(struct xml_stream *stream, const char *data, size_t size,
                    struct error *err)
{
    for (; size && !stream->parser; data++, size--) {
        if (!is_blank(*data) && !(*data && strchr(BYTE_ORDER_MARK, *data)))
            break;
        stream->blank_lines += *data == '\n';
    }
    if (size && !stream->parser && start(stream, (uint8_t)*data, err) < 0)
        return error_result(err);
    while (size) {
        const size_t piece = size < PIECE ? size : PIECE;

        if (feed_piece(stream, data, piece, err) < 0)
            return error_wrap(err, "line %lu", xml_stream_line(stream));
        data += piece;
        size -= piece;
    }
    return 0;
}
