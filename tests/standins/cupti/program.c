// A CUDA program for the stand-in driver. Its arguments are actions, done in turn: NAME or NAME=N.
#include <dlfcn.h>
#include <errno.h>
#include <nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/common.h"
#include "driver.h"

// As long as the names in PyTorch's traces usually are.
static const char long_name[] =
    "_ZN2at6native29vectorized_elementwise_kernelILi4EZZZNS0_18GeluCUDAKernelImplERNS_"
    "18TensorIterat"
    "orBaseENS0_8GeluTypeEENKUlvE0_clEvENKUlvE2_clEvEUlN3c108BFloat16EE_St5arrayIPcLm2EEEEviT0_T1_";
static const char gemm[] = "_Z4gemmPf";

static void launch_on(const char *kernel, cudaStream_t stream) {
    cudaLaunchKernel(kernel, (dim3){80, 2, 1}, (dim3){128, 1, 1}, NULL, 2048, stream);
    cudaGetLastError();
}

static void launch(long count) {
    for (long i = 1; i <= count; i++) {
        launch_on(long_name, NULL);
        if (i % 100 == 0 || i == count)
            cudaDeviceSynchronize();
    }
}

static void leave_running(long count) {
    while (count-- > 0)
        launch_on(gemm, NULL);
}

static void one_of_each(long unused) {
    cudaStream_t side;
    void *memory;
    nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
    nvtxRangeId_t request = nvtxRangeStartA("request");
    cudaStreamCreate(&side);
    cudaMalloc(&memory, 4096);
    nvtxRangePushW(L"für 😀");
    cudaMemcpyAsync(memory, "", 100000, cudaMemcpyHostToDevice, NULL);
    launch_on(gemm, NULL);
    nvtxRangePop();
    cudaEventRecord(NULL, NULL);
    cudaStreamWaitEvent(side, NULL, 0);
    nvtxDomainRangePushEx(
        domain,
        &(nvtxEventAttributes_t){NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                 .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                 .message.registered = nvtxDomainRegisterStringA(domain, "graph")});
    cudaStreamBeginCapture(side, cudaStreamCaptureModeGlobal);
    launch_on(gemm, side);
    launch_on(long_name, side);
    cudaStreamEndCapture(side, NULL);
    cudaGraphLaunch(NULL, side);
    nvtxDomainRangePop(domain);
    cudaMemsetAsync(memory, 1, 300, side);
    cudaMemcpyPeerAsync(memory, 1, memory, 0, 700, side);
    cudaMemcpyAsync(memory, memory, 500, cudaMemcpyDeviceToHost, side);
    cudaStreamSynchronize(side);
    nvtxRangeEnd(request);
}

static void *launch_in_ranges(void *count) {
    for (long i = 0; i < *(long *)count; i++) {
        nvtxRangePushA("work");
        launch_on(gemm, NULL);
        nvtxRangePop();
    }
    cudaDeviceSynchronize();
    return NULL;
}

static void use_threads(long count) {
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, launch_in_ranges, &count);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
}

// A child can use CUDA only if its parent has not.
static void fork_one(long launches) {
    fflush(stdout);
    if (fork() == 0) {
        launch(launches);
        exit(0);
    }
    int status;
    wait(&status);
    printf("child %d\n", status);
}

static _Atomic long own_bytes;

static void lend(uint8_t **buffer, size_t *size, size_t *most_records) {
    *buffer = malloc(*size = 1 << 16);
    *most_records = 0;
}

static void take(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used) {
    own_bytes += (long)used;
    free(buffer);
}

// As torch.profiler does.
static void profile(long launches) {
    char name[32];
    snprintf(name, sizeof name, "libcupti.so.%d", CUDA_VERSION / 1000);
    void *cupti = dlopen(name, RTLD_NOW);
#define CALL(function, ...) ((__typeof__(&function))dlsym(cupti, #function))(__VA_ARGS__)
    CUpti_SubscriberHandle handle;
    int subscribed = CALL(cuptiSubscribe, &handle, NULL, NULL);
    CALL(cuptiActivityRegisterCallbacks, lend, take);
    CALL(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    launch(launches);
    CALL(cuptiActivityFlushAll, 1);
    printf("subscribed %d, has records %d\n", subscribed, own_bytes > 0);
}

static void rest(long milliseconds) {
    usleep(milliseconds * 1000);
}

static void say_and_listen(long unused) {
    printf("%d\n", getpid());
    fflush(stdout);
    while (getchar() > '\n')
        continue;
}

static void end_by_signal(long number) {
    raise((int)number);
}

static void end_at_once(long status) {
    _exit((int)status);
}

static void end(long status) {
    exit((int)status);
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*act)(long);
    } actions[] = {{"launch", launch},
                   {"running", leave_running},
                   {"each", one_of_each},
                   {"threads", use_threads},
                   {"fork", fork_one},
                   {"profile", profile},
                   {"rest", rest},
                   {"listen", say_and_listen},
                   {"signal", end_by_signal},
                   {"_exit", end_at_once},
                   {"exit", end}};
    __cudaRegisterFunction(NULL, gemm, NULL, gemm);
    __cudaRegisterFunction(NULL, long_name, NULL, long_name);
    for (int i = 1; i < count; i++) {
        const char *name = strsep(&words[i], "=");
        size_t which = 0;
        while (strcmp(actions[which].name, name) != 0)
            if (++which == COUNT_OF(actions))
                return 2;
        errno = 0;
        actions[which].act(strtol(words[i] ?: "0", NULL, 10));
        printf("%s: errno %d\n", name, errno);
        fflush(stdout);
    }
}
