#include "cli/mpi/messages.h"

#include <mpi.h>
#include <unistd.h>

// MPI counts in ints, so a message goes in pieces. A short piece is the last.
enum { PIECE_BYTES = 1 << 28, TAG = 1 };

void send_bytes(const struct text *bytes, int process) {
    for (size_t sent = 0, piece = PIECE_BYTES; piece == PIECE_BYTES; sent += piece) {
        piece = min_size(bytes->length - sent, PIECE_BYTES);
        MPI_Send(text_string(bytes) + sent, (int)piece, MPI_BYTE, process, TAG, MPI_COMM_WORLD);
    }
}

// A blocking receive would spin on a core that the readers can use.
static int await_piece(int process) {
    MPI_Status status;
    int arrived, length;
    while (MPI_Iprobe(process, TAG, MPI_COMM_WORLD, &arrived, &status), !arrived)
        usleep(500);
    MPI_Get_count(&status, MPI_BYTE, &length);
    return length;
}

static void receive_bytes(struct text *bytes, int process) {
    for (int piece = PIECE_BYTES; piece == PIECE_BYTES; bytes->length += (size_t)piece) {
        piece = await_piece(process);
        MPI_Recv(text_reserve(bytes, (size_t)piece), piece, MPI_BYTE, process, TAG, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    }
}

// Its purpose; then each file's struct, and its path.
void send_share(const struct pass *share, int process) {
    SCOPED(text_free) struct text message = {0};
    if (share) {
        text_add_char(&message, (char)share->purpose);
        VEC_EACH(file, &share->files) {
            text_append(&message, (const char *)file, sizeof *file);
            text_append(&message, file->path, strlen(file->path) + 1);
        }
    }
    send_bytes(&message, process);
}

bool receive_share(struct pass *share, struct text *message) {
    receive_bytes(message, 0);
    if (message->length == 0)
        return false;
    share->purpose = (enum pass_purpose)message->bytes[0];
    for (const char *at = message->bytes + 1; at < message->bytes + message->length;) {
        struct pass_file file;
        memcpy(&file, at, sizeof file);
        file.path = at + sizeof file;
        at = file.path + strlen(file.path) + 1;
        vec_push(&share->files, file);
    }
    return true;
}

void send_aggregate(struct aggregate *aggregate) {
    SCOPED(text_free) struct text message = {0};
    aggregate_pack(aggregate, &message);
    send_bytes(&message, 0);
}

void receive_aggregate(struct aggregate *into, int process) {
    SCOPED(text_free) struct text message = {0};
    receive_bytes(&message, process);
    aggregate_unpack(into, message.bytes, message.length);
}
