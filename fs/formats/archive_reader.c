#include "fs/formats/archive_reader.h"

#include "fs/formats/identify.h"
#include "fs/formats/mrtg/mrtg_reader.h"
#include "fs/formats/rrd/rrd_reader.h"
#include "fs/formats/whisper/whisper_reader.h"

static int refuse(const char *data, size_t size, struct error *err)
{
    error_format(err, EINVAL,
                 "this is neither " KIND_RRD " nor " KIND_WHISPER
                 "; a dump goes to dump.xml, and a table to data.csv");
    return identify_mistake(data, size, KIND_RRD, err);
}

bool archive_recognise(const char *data, size_t size)
{
    return rrd_recognise(data, size) || whisper_recognise(data, size) ||
           mrtg_recognise(data, size);
}

int archive_check_start(const char *data, size_t size, struct error *err)
{
    if (rrd_recognise(data, size))
        return size < RRD_SIGNATURE_BYTES ? 0
                                          : rrd_check_start(data, size, err);
    if (archive_recognise(data, size) || mrtg_may_start(data, size))
        return 0;
    /* "RRD" alone passes for the start of a whisper file too. */
    if (size >= RRD_SIGNATURE_BYTES || !whisper_may_start(data, size))
        return refuse(data, size, err);
    return 0;
}

int archive_read(const char *data, size_t size, usec now, struct image **out,
                 usec *last_written, struct error *err)
{
    if (!archive_recognise(data, size))
        return refuse(data, size, err);
    if (!rrd_recognise(data, size) && whisper_recognise(data, size))
        return whisper_read(data, size, now, out, last_written, err);
    if ((rrd_recognise(data, size) ? rrd_read : mrtg_read)(data, size, out,
                                                           err) < 0)
        return error_result(err);
    if (last_written)
        *last_written = (*out)->state->last_update;
    return 0;
}
