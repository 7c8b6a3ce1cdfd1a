#include "fs/formats/identify.h"

#include "fs/formats/whisper/whisper_reader.h"
#include "store/base/cleanup.h"

struct kind {
    const char *signature;
    size_t length;
    bool anywhere; /* in the start, and not only at its first byte */
    const char *name, *cure;
};

#define AT_START(signature) signature, sizeof(signature) - 1, false
#define ANYWHERE(signature) signature, sizeof(signature) - 1, true

static const struct kind kinds[] = {
    { AT_START("RRD\0"), KIND_RRD, "copy it to archive.rrd" },
    { AT_START("\0R\0R\0D\0004\0J"), "a file in rrd4j's own format",
      "export it with RrdDb.dumpXml() and copy that to dump.xml" },
    { AT_START("\0J\0R\0o\0b\0i\0n"), "a file in JRobin's own format",
      "export it with RrdDb.dumpXml() and copy that to dump.xml" },
    { AT_START("\x1f\x8b"), "gzip data", "unpack it first, with zcat" },
    { AT_START("BZh9"), "bzip2 data", "unpack it first, with bzcat" },
    { AT_START("\3757zXZ"), "xz data", "unpack it first, with xzcat" },
    { AT_START("\x28\xb5\x2f\xfd"), "zstd data",
      "unpack it first, with zstdcat" },
    { AT_START("PK\3\4"), "a zip file or a workbook",
      "unpack it, or save the sheet as CSV for data.csv" },
    { AT_START("\xd0\xcf\x11\xe0"), "an Excel workbook",
      "save the sheet as CSV for data.csv" },
    { AT_START("\x89PNG"), "a PNG picture", "it holds no rows" },
    { AT_START("%PDF"), "a PDF document", "it holds no rows" },
    { AT_START("SQLite format"), "an SQLite database",
      "export a table as CSV for data.csv" },
    { AT_START("version https://git-lfs"), "a Git LFS pointer",
      "fetch the file itself with git lfs pull" },
    { ANYWHERE("<xport"), "the output of rrdtool xport",
      "it lacks the archives; use rrdtool dump" },
    { ANYWHERE("<rrd"), KIND_DUMP, "copy it to dump.xml" },
    { ANYWHERE("<html"), "a web page", "was a download refused?" },
};

static const struct kind *kind_of(const char *start, size_t size)
{
    static const struct kind whisper = { .name = KIND_WHISPER,
                                         .cure = "copy it to archive.rrd" };

    if (size > IDENTIFY_BYTES)
        size = IDENTIFY_BYTES;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const struct kind *kind = &kinds[i];
        const char *at = memmem(start, size, kind->signature, kind->length);

        if (at && (kind->anywhere || at == start))
            return kind;
    }
    return whisper_recognise(start, size) ? &whisper : NULL;
}

int identify_refuse(const char *start, size_t size, const char *wanted,
                    struct error *err)
{
    const struct kind *kind = size ? kind_of(start, size) : NULL;

    if (!kind || strcmp(kind->name, wanted) == 0)
        return 0;
    return error_set(err, EINVAL, "this is %s, not %s; %s", kind->name, wanted,
                     kind->cure);
}

int identify_mistake(const char *start, size_t size, const char *wanted,
                     struct error *err)
{
    if (err->code != ENOMEM)
        identify_refuse(start, size, wanted, err);
    return error_result(err);
}
