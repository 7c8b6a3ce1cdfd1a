/* definition_document.c: writing definition.yaml. */
#include "config/yaml/reader.h"
#include "fs/documents/blueprint_apply.h"
#include "fs/documents/document_type.h"
#include "fs/formats/identify.h"
#include "store/base/cleanup.h"

struct definition_text {
    struct buf text;
    struct blueprint blueprint;
    size_t parsed; /* the length of the text that the blueprint is of */
};

static int parse(struct definition_text *self, size_t length, bool *incomplete,
                 struct error *err)
{
    if (self->parsed == length)
        return 0;
    blueprint_free(&self->blueprint);
    self->parsed = 0;
    if (blueprint_parse(self->text.data, length, usec_now(), &self->blueprint,
                        incomplete, err) < 0)
        return identify_mistake(self->text.data, length, "a definition", err);
    self->parsed = length;
    return 0;
}

static int write_definition(void *context, struct destination *to,
                            const char *data, size_t size, struct error *err)
{
    struct definition_text *self = context;
    bool incomplete = false;

    buf_add(&self->text, data, size);
    if (buf_check(&self->text, err) < 0)
        return error_result(err);
    if (data[size - 1] != '\n') /* half a word proves nothing */
        return 0;
    if (parse(self, self->text.size, &incomplete, err) < 0)
        return incomplete ? 0 : error_result(err);

    AUTO(definition_releasep)
    const struct definition *old =
        store_definition(to->service->store, to->node);
    if (!old)
        return destination_check(to, self->blueprint.definition, err);
    return blueprint_changes(old, &self->blueprint, err);
}

static int judge_definition(void *context, struct destination *to,
                            struct error *err)
{
    struct definition_text *self = context;
    struct store *store = to->service->store;
    bool incomplete;

    if (parse(self, self->text.size, &incomplete, err) < 0)
        return error_result(err);
    if (!store_is_metric(store, to->node))
        return destination_check(to, self->blueprint.definition, err);

    AUTO(definition_releasep)
    const struct definition *old = store_definition(store, to->node);
    const int changes = old ? blueprint_changes(old, &self->blueprint, err) : 1;
    if (changes <= 0)
        return changes;
    return destination_check_rewrite(to, self->blueprint.definition, err);
}

static int apply_definition(void *context, struct destination *to,
                            struct error *err)
{
    const struct definition_text *self = context;
    const struct blueprint *blueprint = &self->blueprint;
    struct store *store = to->service->store;
    const int result = store_create(store, to->node, blueprint->definition,
                                    blueprint->start, err);

    if (result != -EEXIST || !store_is_metric(store, to->node))
        return result;
    return blueprint_apply(store, to->node, blueprint, err);
}

static void clear_definition(void *context)
{
    struct definition_text *self = context;

    buf_free(&self->text);
    blueprint_free(&self->blueprint);
}

const struct document_type definition_document = {
    .file = "definition.yaml",
    .max_bytes = READER_MAX_BYTES,
    .size = sizeof(struct definition_text),
    .write = write_definition,
    .judge = judge_definition,
    .apply = apply_definition,
    .clear = clear_definition,
};
