#include "base/vendor_tools.h"

#include "base/process.h"

#define FIND(name, ...) find_program(name, (const char *const[]){__VA_ARGS__, NULL})

char *find_nsys(void) {
    return FIND("nsys", "/usr/local/cuda/bin/nsys", "/opt/nvidia/nsight-systems*/*/bin/nsys",
                "/opt/nvidia/nsight-systems*/*/target-linux-*/nsys", "/usr/local/cuda-*/bin/nsys",
                "/opt/nvidia/hpc_sdk/*/*/profilers/Nsight_Systems/bin/nsys",
                "/usr/lib/nsight-systems/bin/nsys", "~/nsight-systems*/bin/nsys",
                "/opt/nvidia/nsight-compute/*/host/target-linux-x64/nsys");
}

char *find_ncu(void) {
    return FIND("ncu", "/usr/local/cuda/bin/ncu", "/opt/nvidia/nsight-compute/*/ncu",
                "/usr/local/cuda-*/bin/ncu", "/opt/nvidia/hpc_sdk/*/*/profilers/Nsight_Compute/ncu",
                "/usr/local/NVIDIA-Nsight-Compute*/ncu");
}

char *find_nvcc(void) {
    return FIND("nvcc", "/usr/local/cuda/bin/nvcc", "/usr/local/cuda-*/bin/nvcc",
                "/opt/nvidia/hpc_sdk/*/*/compilers/bin/nvcc");
}

char *find_nvdisasm(void) {
    return FIND("nvdisasm", "/usr/local/cuda/bin/nvdisasm", "/usr/local/cuda-*/bin/nvdisasm",
                "/opt/nvidia/hpc_sdk/*/*/cuda/bin/nvdisasm");
}

char *find_rocprofv3(void) {
    return FIND("rocprofv3", "/opt/rocm/bin/rocprofv3", "/opt/rocm-*/bin/rocprofv3");
}
