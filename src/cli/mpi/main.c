// gpuscope-mpi: process 0 is gpuscope itself, but shares each pass over a job's files with the
// others, which send back their aggregates. The output is therefore that of one process.
#include <mpi.h>

#include "cli/mpi/messages.h"
#include "cli/parse.h"
#include "cli/program.h"
#include "engine/pass.h"

static int process_count(void) {
    int count;
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    return count;
}

// Each timeline, largest first, goes to the process with the least to read so far.
static struct pass *share_out(const struct pass *pass, int processes) {
    struct pass *shares = NEW(struct pass, (size_t)processes);
    OWNED int64_t *bytes = NEW(int64_t, (size_t)processes);
    int least = 0;
    VEC_EACH(file, &pass->files) {
        bool is_first = file == pass->files.items || file->leader != file[-1].leader;
        for (int process = 0; is_first && process < processes; process++)
            least = bytes[process] < bytes[least] ? process : least;
        bytes[least] += is_first ? file->bytes + 1 : 0;
        vec_push(&shares[least].files, *file);
    }
    for (int process = 0; process < processes; process++)
        shares[process].purpose = pass->purpose;
    return shares;
}

static void lead_pass(const struct request *request, struct pass *pass) {
    int processes = process_count();
    OWNED struct pass *shares = share_out(pass, processes);
    SCOPED(text_free) struct text names = {0};
    aggregate_pack(&pass->names, &names);
    for (int process = 1; process < processes; process++) {
        send_share(&shares[process], process);
        send_bytes(&names, process);
    }
    vec_free(&pass->files);
    VEC_EACH(file, &shares[0].files)
        vec_push(&pass->files, *file);
    pass_run(request, pass);
    for (int process = 1; process < processes; process++) {
        receive_aggregate(&pass->contents, process);
        receive_aggregate(pass_result(pass), process);
    }
    for (int process = 0; process < processes; process++)
        pass_free(&shares[process]);
}

static int lead(int argc, char **argv) {
    setenv("NO_COLOR", "1", 1); // mpirun gives us a terminal even where its output is a file
    int status = run_command_line(argc, argv, lead_pass);
    for (int process = 1; process < process_count(); process++)
        send_share(NULL, process);
    return status;
}

// A share only comes if process 0 could parse the same arguments.
static int follow(int argc, char **argv) {
    SCOPED(request_free) struct request request = {0};
    struct error error;
    request_parse(&request, (const char *const *)argv + 1, (size_t)argc - 1, false, &error);
    for (;;) {
        SCOPED(text_free) struct text message = {0};
        SCOPED(pass_free) struct pass share = {0};
        if (!receive_share(&share, &message))
            return 0;
        receive_aggregate(&share.names, 0);
        pass_run(&request, &share);
        send_aggregate(&share.contents);
        send_aggregate(pass_result(&share));
    }
}

int main(int argc, char **argv) {
    int threading, process;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &process);
    int status = process == 0 ? lead(argc, argv) : follow(argc, argv);
    MPI_Finalize();
    return status;
}
