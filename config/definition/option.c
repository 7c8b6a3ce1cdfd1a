#include "config/definition/option.h"

#include "store/base/span.h"

const struct command_option *option_cut(const struct command_option *options,
                                        const char *word, const char *next,
                                        const char **value)
{
    const struct span name = { word, strcspn(word, "=") };

    for (; options->name; options++) {
        if (word[1] == options->letter)
            *value = word[2] ? word + 2 : next;
        else if (span_is(name, options->name))
            *value = word[name.length] ? word + name.length + 1 : next;
        else
            continue;
        if (options->is_flag)
            *value = "";
        return options;
    }
    return NULL;
}
