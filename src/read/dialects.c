#include "read/dialects.h"

const char *unread_dialect(const struct input *input) {
    static const char from_rpd[] =
        "this is rpd2tracing's JSON, which has lost the nanoseconds; give the .rpd file that it "
        "was made from";
    static const struct {
        const char *marks[2], *what;
    } dialects[] = {
        {{"\"Hip ", "\"Hsa "}, from_rpd},
        {{"\"desc\"", "\"GPU"}, from_rpd},
        {{"\"DEVICE<", "\"process_name\""},
         "this is unitrace's Chrome trace, which gpuscope does not read; give the text that "
         "`unitrace --device-timeline` prints"},
        {{"/job:", " Compute\""},
         "this is a timeline of TensorFlow 1, which gpuscope does not read; record with "
         "tf.profiler.experimental, and give the .xplane.pb"},
        {{"\"CPU functions\"", "\"ph\""},
         "this is a trace of PyTorch's legacy autograd profiler, which has no kernels; record with "
         "torch.profiler"},
    };
    if (input_mentions(input, "\"schemaVersion\"") || input_mentions(input, "\"cpu_op\"") ||
        !input_mentions(input, "\"ph\""))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(dialects); i++)
        if (input_mentions(input, dialects[i].marks[0]) &&
            input_mentions(input, dialects[i].marks[1]))
            return dialects[i].what;
    return NULL;
}

bool sounds_like_gpu_work(const char *category) {
    static const char *const work[] = {"kernel", "gpu", "memcpy", "memset", "device", NULL};
    static const char *const others[] = {"annotation", "runtime", "driver", "api", "sync", NULL};
    return holds_any(category, work) && !holds_any(category, others);
}
