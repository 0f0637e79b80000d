// Threads take turns to read (and inflate) the next piece, then parse theirs side by side.
// A piece is cut where an event seems to start. The guess holds only if the piece before it ends
// cleanly; otherwise the two are joined and parsed again.
#include "read/kineto/pipeline.h"

#include <pthread.h>

#include "base/parallel.h"

enum {
    TUNED_PIECE_BYTES = 384 << 10, // with its records, a piece stays in a core's own cache
    LONGEST_PIECE = JSON_LONGEST_STRING + (1 << 20),
    LONGEST_STRETCH = 256 << 20,
    LONGEST_TAIL = 16 << 20,
    MOST_THREADS = 32, // reading is serial, and feeds no more than this
};

enum slot_state { SLOT_FREE, SLOT_BUSY, SLOT_PARSED };

struct slot {
    enum slot_state state;
    size_t number, offset;
    bool is_final;
    struct text text;
    struct batch *batch;
    struct piece_result result;
};

struct pipeline {
    struct event_array *array;
    struct slot *slots;
    size_t slot_count;

    pthread_mutex_t reading; // guards the stream, the array's `ahead` and `offset`, and these
    size_t pieces_read;
    bool all_read;

    pthread_mutex_t lock; // guards the slots' states, and these
    pthread_cond_t slot_freed;
    size_t pieces_taken;
    bool is_taking, has_failed;

    // These belong to the thread that is taking.
    struct text unfinished;
    size_t unfinished_offset, retry_length;
    struct error *error;
};

static const char *space_before(const char *at, const char *start) {
    while (at > start && json_is_space(at[-1]))
        at--;
    return at;
}

// The offset of the last brace in `},{"` that lies past `from`, or 0.
static size_t guess_last_event(const struct text *text, size_t from) {
    const char *start = text->bytes + from, *brace = text->bytes + text->length;
    while ((brace = memrchr(start, '{', (size_t)(brace - start)))) {
        const char *comma = space_before(brace, text->bytes) - 1;
        if (comma <= text->bytes || *comma != ',' || *json_skip_space(brace + 1) != '"')
            continue;
        const char *after_event = space_before(comma, text->bytes);
        if (after_event > text->bytes && after_event[-1] == '}')
            return (size_t)(brace - text->bytes);
    }
    return 0;
}

static void read_piece(struct pipeline *pipeline, struct slot *slot) {
    struct event_array *array = pipeline->array;
    size_t wanted = array->options->chunk_bytes ? array->options->chunk_bytes : TUNED_PIECE_BYTES;
    struct text *text = &slot->text;
    text->length = 0;
    text_append(text, text_string(&array->ahead), array->ahead.length);
    size_t cut = 0;
    for (size_t from = 0; cut == 0; from = text->length) {
        size_t count =
            stream_read(array->input->stream, text_reserve(text, wanted + JSON_PADDING), wanted);
        text->length += count;
        text->bytes[text->length] = '\0';
        if ((pipeline->all_read = count < wanted) || text->length > LONGEST_PIECE) {
            cut = text->length;
            break;
        }
        cut = guess_last_event(text, from);
    }
    array->ahead.length = 0;
    text_append(&array->ahead, text->bytes + cut, text->length - cut);
    text->length = cut;
    slot->number = pipeline->pieces_read++;
    slot->offset = array->offset;
    slot->is_final = pipeline->all_read;
    array->offset += cut;
}

static void add_to_tail(struct text *tail, const char *bytes, size_t length) {
    text_append(tail, bytes, length);
    if (tail->length > LONGEST_TAIL) {
        enum { KEPT = LONGEST_TAIL / 4 };
        memmove(tail->bytes + KEPT, tail->bytes + tail->length - KEPT, KEPT);
        text_truncate(tail, 2 * KEPT);
    }
}

static bool take_piece(struct pipeline *pipeline, struct slot *slot) {
    struct event_array *array = pipeline->array;
    struct text *text = &slot->text, *unfinished = &pipeline->unfinished;
    if (array->is_closed) {
        add_to_tail(&array->tail, text->bytes, text->length);
        return true;
    }
    if (unfinished->length > 0) {
        text_append(unfinished, text->bytes, text->length);
        if (unfinished->length < pipeline->retry_length && !slot->is_final)
            return true;
        struct text spare = *text;
        *text = *unfinished;
        *unfinished = spare;
        unfinished->length = 0;
        slot->offset = pipeline->unfinished_offset;
        json_pad(text);
        slot->result = parse_piece(slot->batch, text, slot->is_final);
    }
    const char *rest = text->bytes + slot->result.used;
    size_t rest_length = text->length - slot->result.used;
    size_t rest_offset = slot->offset + slot->result.used;
    if (slot->result.end == PIECE_REFUSED)
        return json_explain(slot->result.fault, rest_offset, pipeline->error);
    array->take(array->context, slot->batch);
    if (slot->result.end == PIECE_CLOSED) {
        array->is_closed = true;
        add_to_tail(&array->tail, rest, rest_length);
    } else if (slot->result.end == PIECE_INCOMPLETE && slot->is_final) {
        array->cuts_event = true;
    } else if (slot->result.end == PIECE_INCOMPLETE) {
        if (rest_length > LONGEST_STRETCH)
            return error_set(pipeline->error,
                             "near byte %zu: no event within the limit of 256 MiB; the file is "
                             "damaged or is not a trace",
                             rest_offset);
        text_append(unfinished, rest, rest_length);
        pipeline->unfinished_offset = rest_offset;
        pipeline->retry_length = 2 * rest_length; // doubling keeps the retries linear
    }
    return true;
}

// A thread prefers its own slot, whose text is still in its cache. NULL after a failure.
static struct slot *claim_slot(struct pipeline *pipeline, size_t thread) {
    struct slot *claimed = NULL;
    pthread_mutex_lock(&pipeline->lock);
    while (!pipeline->has_failed && !claimed) {
        for (size_t i = 0; i < pipeline->slot_count && !claimed; i++) {
            struct slot *slot = &pipeline->slots[(2 * thread + i) % pipeline->slot_count];
            claimed = slot->state == SLOT_FREE ? slot : NULL;
        }
        if (claimed)
            claimed->state = SLOT_BUSY;
        else
            pthread_cond_wait(&pipeline->slot_freed, &pipeline->lock);
    }
    pthread_mutex_unlock(&pipeline->lock);
    return claimed;
}

static struct slot *next_to_take(const struct pipeline *pipeline) {
    for (size_t i = 0; i < pipeline->slot_count && !pipeline->has_failed; i++)
        if (pipeline->slots[i].state == SLOT_PARSED &&
            pipeline->slots[i].number == pipeline->pieces_taken)
            return &pipeline->slots[i];
    return NULL;
}

static void hand_over(struct pipeline *pipeline, struct slot *slot) {
    pthread_mutex_lock(&pipeline->lock);
    slot->state = SLOT_PARSED;
    while (!pipeline->is_taking && (slot = next_to_take(pipeline))) {
        pipeline->is_taking = true;
        pthread_mutex_unlock(&pipeline->lock);
        bool taken = take_piece(pipeline, slot);
        pthread_mutex_lock(&pipeline->lock);
        pipeline->has_failed = !taken;
        pipeline->is_taking = false;
        pipeline->pieces_taken++;
        slot->state = SLOT_FREE;
        pthread_cond_broadcast(&pipeline->slot_freed);
    }
    pthread_mutex_unlock(&pipeline->lock);
}

static void work_on_pieces(void *context, size_t thread) {
    struct pipeline *pipeline = context;
    for (;;) {
        pthread_mutex_lock(&pipeline->reading);
        struct slot *slot = pipeline->all_read ? NULL : claim_slot(pipeline, thread);
        if (slot)
            read_piece(pipeline, slot);
        pthread_mutex_unlock(&pipeline->reading);
        if (!slot)
            return;
        if (!slot->batch)
            slot->batch = batch_new(pipeline->array->options->parts);
        json_pad(&slot->text);
        slot->result = parse_piece(slot->batch, &slot->text, slot->is_final);
        hand_over(pipeline, slot);
    }
}

bool read_event_array(struct event_array *array, struct error *error) {
    size_t threads = min_size(array->options->threads, MOST_THREADS);
    // One more thread keeps inflating while all the others parse.
    threads += threads > 1 && stream_is_compressed(array->input->stream);
    struct pipeline pipeline = {.array = array,
                                .slots = NEW(struct slot, 2 * threads),
                                .slot_count = 2 * threads,
                                .reading = PTHREAD_MUTEX_INITIALIZER,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .slot_freed = PTHREAD_COND_INITIALIZER,
                                .error = error};
    parallel_for(threads, (unsigned)threads, work_on_pieces, &pipeline);
    for (size_t i = 0; i < pipeline.slot_count; i++) {
        text_free(&pipeline.slots[i].text);
        if (pipeline.slots[i].batch)
            batch_free(pipeline.slots[i].batch);
    }
    free(pipeline.slots);
    text_free(&pipeline.unfinished);
    text_free(&array->ahead);
    return !pipeline.has_failed;
}
