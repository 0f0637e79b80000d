// CUDA programs for scripts/hardware.sh: cases NAME [slow|fixed|COUNT].
// Each prints how many kernels it launched, and how long its steps took by its own clock.
#include <nvtx3/nvToolsExt.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if (cudaError_t error = (call)) {                                                          \
            fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorName(error));                   \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

// Each kernel that the host starts is counted, unless it goes into a graph.
#define LAUNCH(kernel, blocks, stream, ...)                                                        \
    (launches++, kernel<<<blocks, THREADS, 0, stream>>>(__VA_ARGS__))

enum { THREADS = 256, BLOCKS = 1024, VALUES = 4 << 20, STEPS = 40, UPLOAD_BYTES = 64 << 20 };

static long launches;
static double seconds;
static cudaStream_t stream;
static float *values;

// Takes a time that is known beforehand, by the GPU's own clock.
__global__ void hold(unsigned long long nanoseconds) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < nanoseconds);
}

__global__ void tick(float *values) {
    values[threadIdx.x] += 1;
}

__global__ void iterate(float *values, int count, int rounds) {
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < count; i += gridDim.x * THREADS) {
        float value = values[i];
        for (int round = 0; round < rounds; round++)
            value = __sinf(value) + 0.5f;
        values[i] = value;
    }
}

__global__ void elementwise_scale(float *values, int times) {
    float value = values[blockIdx.x * THREADS + threadIdx.x];
    while (times-- > 0)
        value = value * 0.5f + 1;
    values[blockIdx.x * THREADS + threadIdx.x] = value;
}

static double now() {
    using clock = std::chrono::steady_clock;
    return std::chrono::duration<double>(clock::now().time_since_epoch()).count();
}

static void work_on_the_host(double duration) {
    for (double end = now() + duration; now() < end;)
        continue;
}

// The first pass loads the kernels, and is no step.
template <typename Step> static void run_steps(int count, Step step) {
    step();
    CHECK(cudaDeviceSynchronize());
    double start = now();
    for (int i = 0; i < count; i++) {
        nvtxRangePushA("step");
        step();
        nvtxRangePop();
    }
    CHECK(cudaDeviceSynchronize());
    seconds = now() - start;
    CHECK(cudaGetLastError());
}

struct Graph {
    cudaGraphExec_t executable;
    long kernels;

    template <typename Work> explicit Graph(Work work) {
        cudaGraph_t graph;
        long before = launches;
        CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        work();
        CHECK(cudaStreamEndCapture(stream, &graph));
        CHECK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
        kernels = launches - before;
        launches = before;
    }

    void replay() const {
        launches += kernels;
        CHECK(cudaGraphLaunch(executable, stream));
    }
};

static void ticks(int count) {
    while (count-- > 0)
        LAUNCH(tick, 1, stream, values);
}

// One of each thing that a collector records.
static void mixed() {
    cudaStream_t side;
    cudaEvent_t event;
    void *pinned;
    CHECK(cudaStreamCreate(&side));
    CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    CHECK(cudaMallocHost(&pinned, 1 << 20));
    Graph graph([] { ticks(5); });
    run_steps(10, [&] {
        CHECK(cudaMemcpyAsync(values, pinned, 1 << 20, cudaMemcpyHostToDevice, side));
        CHECK(cudaEventRecord(event, side));
        CHECK(cudaStreamWaitEvent(stream, event, 0));
        LAUNCH(hold, 1, stream, 1000000);
        LAUNCH(iterate, BLOCKS, stream, values, VALUES, 200);
        graph.replay();
        CHECK(cudaMemsetAsync(values, 0, 1 << 20, stream));
        CHECK(cudaMemcpyAsync(pinned, values, 1 << 10, cudaMemcpyDeviceToHost, stream));
        CHECK(cudaStreamSynchronize(stream));
    });
}

static void host_bound(bool is_fixed) {
    auto step = [] {
        for (int i = 0; i < 100; i++) {
            work_on_the_host(20e-6); // as a framework's dispatch would
            LAUNCH(hold, BLOCKS, stream, 5000);
        }
    };
    if (!is_fixed)
        return run_steps(STEPS, step);
    Graph graph(step);
    run_steps(STEPS, [&] { graph.replay(); });
}

static void blocking_sync(bool is_fixed) {
    run_steps(STEPS, [=] {
        LAUNCH(iterate, BLOCKS, stream, values, VALUES, 2000);
        if (!is_fixed)
            CHECK(cudaStreamSynchronize(stream));
        work_on_the_host(1e-3);
    });
}

static void pageable_copy(bool is_fixed) {
    std::vector<char> pageable(UPLOAD_BYTES, 1);
    void *source = pageable.data(), *target;
    CHECK(cudaMalloc(&target, UPLOAD_BYTES));
    if (is_fixed)
        CHECK(cudaMallocHost(&source, UPLOAD_BYTES));
    run_steps(STEPS, [=] {
        CHECK(cudaMemcpyAsync(target, source, UPLOAD_BYTES, cudaMemcpyHostToDevice, stream));
        LAUNCH(iterate, BLOCKS, stream, values, VALUES, 500);
    });
}

static void allocator_churn(bool is_fixed) {
    run_steps(STEPS, [=] {
        float *scratch = values;
        if (!is_fixed)
            CHECK(cudaMalloc(&scratch, 256 << 20));
        LAUNCH(iterate, BLOCKS, stream, scratch, VALUES, 300);
        if (!is_fixed)
            CHECK(cudaFree(scratch));
    });
}

static void low_occupancy(bool is_fixed) {
    run_steps(STEPS, [=] { LAUNCH(iterate, is_fixed ? BLOCKS : 16, stream, values, VALUES, 100); });
}

static void fusable_chain(bool is_fixed) {
    run_steps(STEPS, [=] {
        for (int layer = 0; layer < 10; layer++) {
            LAUNCH(iterate, BLOCKS, stream, values, VALUES, 50);
            for (int i = 0; i < (is_fixed ? 1 : 6); i++)
                LAUNCH(elementwise_scale, VALUES / THREADS, stream, values, is_fixed ? 6 : 1);
        }
    });
}

static void stay_busy(double duration) {
    for (double end = now() + duration; now() < end;)
        run_steps(10, [] { LAUNCH(hold, 1, stream, 5000000); });
}

int main(int count, char **words) {
    const struct {
        const char *name;
        void (*run)(bool is_fixed);
    } faults[] = {{"host_bound", host_bound},       {"blocking_sync", blocking_sync},
                  {"pageable_copy", pageable_copy}, {"allocator_churn", allocator_churn},
                  {"low_occupancy", low_occupancy}, {"fusable_chain", fusable_chain}};
    std::string name = count > 1 ? words[1] : "", argument = count > 2 ? words[2] : "0";
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMalloc(&values, VALUES * sizeof *values));
    if (name == "mixed")
        mixed();
    else if (name == "launch_bound")
        run_steps(std::stoi(argument) / 1000, [] { ticks(1000); });
    else if (name == "busy")
        stay_busy(std::stod(argument));
    for (const auto &fault : faults)
        if (name == fault.name)
            fault.run(argument == "fixed");
    printf("{\"launches\": %ld, \"seconds\": %.9f}\n", launches, seconds);
    return launches == 0;
}
