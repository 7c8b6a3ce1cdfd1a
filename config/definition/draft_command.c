/* draft_command.c: a definition as the command line of `rrdtool create`. */
#include <ctype.h>

#include "config/definition/argument.h"
#include "store/base/cleanup.h"
#include "store/base/scalar.h"

enum {
    RRDTOOL_DEFAULT_STEP = 300,
    MAX_WORDS = 2 * (MAX_SOURCES + MAX_ARCHIVES),
};

enum option {
    OPTION_START,
    OPTION_STEP,
    OPTION_DAEMON,
    OPTION_SOURCE,
    OPTION_TEMPLATE,
    OPTION_NO_OVERWRITE, /* the only one without a value */
    OPTION_COUNT,
};

static const char *const option_names[] = {
    "--start",    "--step",         "--daemon", "--source",
    "--template", "--no-overwrite", NULL,
};
static const char option_letters[] = "bsdrtO";

/* Which option the word is, or OPTION_COUNT. *value is set if the word holds
 * that too, as "--step=10" and "-s10" do. */
static enum option find_option(const char *word, const char **value)
{
    const size_t length = strcspn(word, "=");

    for (unsigned i = 0; i < OPTION_COUNT; i++) {
        if (word[1] == option_letters[i]) {
            *value = word[2] ? word + 2 : NULL;
            return i;
        }
        if (scalar_is(word, length, option_names[i])) {
            *value = word[length] ? word + length + 1 : NULL;
            return i;
        }
    }
    return OPTION_COUNT;
}

static int set_option(struct draft *draft, enum option option,
                      const char *value, struct error *err)
{
    const size_t length = strlen(value);
    int64_t step = 0;

    if (option == OPTION_START)
        return scalar_time(value, length, draft->reader->now, &draft->start,
                           err);
    if (option == OPTION_DAEMON)
        return 0;
    if (option != OPTION_STEP)
        return error_set(err, EINVAL,
                         "not supported; copy that metric's archive.rrd here, "
                         "then write the new definition");
    if (scalar_seconds(value, length, MAX_ROW_SECONDS, &step, err) < 0)
        return error_result(err);
    draft->definition->step = (uint32_t)step;
    return 0;
}

struct command {
    struct draft *draft;
    const struct argument *at, *end;
    bool seen[OPTION_COUNT];
    bool has_file;
};

static void read_option(struct command *command)
{
    struct draft *draft = command->draft;
    const struct argument *word = command->at;
    const char *value = NULL;
    const enum option option = find_option(word->text, &value);
    struct error err;

    if (option == OPTION_COUNT) {
        reader_refuse_word(draft->reader, word->line, word->open, "option",
                           word->text, option_names);
        return;
    }
    if (command->seen[option])
        reader_refuse(draft->reader, word->line, word->open, EINVAL,
                      "%s is given twice", option_names[option]);
    command->seen[option] = true;
    if (option == OPTION_NO_OVERWRITE)
        return;
    if (!value && word + 1 == command->end) {
        reader_refuse(draft->reader, word->line, true, EINVAL,
                      "%s needs a value", option_names[option]);
        return;
    }
    if (!value) {
        word = ++command->at;
        value = word->text;
    }
    if (set_option(draft, option, value, &err) < 0) {
        error_prefix(&err, "%s", option_names[option]);
        reader_blame(draft->reader, word->line, word->open, &err);
    } else if (option == OPTION_STEP && !word->open) {
        draft->step_open = false;
    }
}

static bool ends_with(const char *text, size_t length, const char *end)
{
    const size_t size = strlen(end);

    return length >= size && scalar_is(text + length - size, size, end);
}

/* The file's name is passed over: the directory names the metric. */
static void read_other_word(struct command *command, bool after_create)
{
    const struct argument *word = command->at;
    const size_t length = strlen(word->text);

    if (!command->has_file && !strchr(word->text, ':') &&
        (after_create || ends_with(word->text, length, ".rrd")))
        command->has_file = true;
    else
        reader_refuse(command->draft->reader, word->line, word->open, EINVAL,
                      "\"%.*s\" is no argument of rrdtool create; write "
                      "--step, --start, DS:... or RRA:...",
                      QUOTED(word->text, length));
}

static bool skip_word(struct command *command, const char *end)
{
    if (command->at == command->end ||
        !ends_with(command->at->text, strlen(command->at->text), end))
        return false;
    command->at++;
    return true;
}

static void require(const struct command *command, uint32_t count,
                    unsigned line, const char *what)
{
    if (count == 0)
        reader_refuse(command->draft->reader, line, true, EINVAL,
                      "a metric needs at least one %s", what);
}

static void read_words(struct draft *draft, const struct argument *words,
                       size_t count)
{
    struct command command = { .draft = draft,
                               .at = words,
                               .end = words + count };
    struct definition *definition = draft->definition;
    const unsigned last_line = count ? words[count - 1].line : 0;

    definition->step = RRDTOOL_DEFAULT_STEP;
    draft->step_open = draft->archives_open = true;
    skip_word(&command, "rrdtool");

    const bool after_create = skip_word(&command, "create");
    for (; command.at < command.end; command.at++) {
        if (*command.at->text == '-')
            read_option(&command);
        else if (argument_is_source(command.at->text))
            argument_add_source(draft, command.at);
        else if (!argument_is_archive(command.at->text))
            read_other_word(&command, after_create);
    }
    /* Only now is the step known. */
    for (size_t i = 0; i < count; i++)
        if (argument_is_archive(words[i].text))
            argument_add_archive(draft, &words[i]);

    require(&command, definition->source_count, last_line,
            "source, such as DS:value:GAUGE:600:U:U");
    require(&command, definition->archive_count, last_line,
            "archive, such as RRA:AVERAGE:0.5:1:288");
    if (definition->archive_count == 0) /* so that the sources are checked */
        draft_add_default_archives(draft, last_line);
}

/* Splits text as a shell would, but expands nothing. */
struct splitter {
    const char *at, *end;
    unsigned line;
};

static void skip_between_words(struct splitter *in)
{
    for (; in->at < in->end; in->at++) {
        if (*in->at == '#')
            while (in->at + 1 < in->end && in->at[1] != '\n')
                in->at++;
        else if (*in->at == '\n')
            in->line++;
        else if (*in->at != '\\' && !isspace((unsigned char)*in->at))
            return;
    }
}

/* Adds the word and a NUL. It may end at a backslash, or go on after one. */
static void take_word(struct splitter *in, struct buf *out)
{
    char quote = '\0';

    for (; in->at < in->end; in->at++) {
        const char c = *in->at;

        if (c == '\n' || (!quote && isspace((unsigned char)c)))
            break;
        if (c == '\\') {
            if (in->at + 1 < in->end && in->at[1] == '\n') {
                in->at++;
                in->line++;
            }
        } else if (c == quote) {
            quote = '\0';
        } else if (!quote && (c == '"' || c == '\'')) {
            quote = c;
        } else {
            buf_add_char(out, c);
        }
    }
    buf_add_char(out, '\0');
}

bool draft_is_command(const char *text, size_t length, bool *sure)
{
    struct splitter in = { .at = text, .end = text + length };
    AUTO(buf_free) struct buf first = { 0 };

    skip_between_words(&in);
    take_word(&in, &first);
    *sure = in.at < in.end;

    const char *word = buf_string(&first);
    const size_t size = strlen(word);
    if (*word == '-')
        return isalpha((unsigned char)word[word[1] == '-' ? 2 : 1]);
    if (strchr(word, ':'))
        return argument_is_source(word) || argument_is_archive(word);
    return ends_with(word, size, "rrdtool") || ends_with(word, size, ".rrd") ||
           scalar_is(word, size, "create");
}

void draft_read_command(struct draft *draft, const char *text, size_t length)
{
    struct splitter in = { .at = text, .end = text + length, .line = 1 };
    AUTO_FREE struct argument *words = calloc(MAX_WORDS, sizeof *words);
    AUTO(buf_free) struct buf texts = { 0 };
    size_t count = 0;

    /* With room for all of it from the start, the words never move. */
    if (!words || !buf_room(&texts, length + 1)) {
        reader_no_memory(draft->reader);
        return;
    }
    for (skip_between_words(&in); in.at < in.end; skip_between_words(&in)) {
        if (count == MAX_WORDS) {
            reader_refuse(draft->reader, in.line, false, EFBIG,
                          "more than the limit of %d sources and %d archives",
                          MAX_SOURCES, MAX_ARCHIVES);
            return;
        }
        struct argument *word = &words[count++];
        word->text = texts.data + texts.size;
        word->line = in.line;
        take_word(&in, &texts);
        word->open = in.at == in.end;
    }
    read_words(draft, words, count);
}
