#include "record/checkup.h"

#include <ctype.h>
#include <glob.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/vendor_tools.h"
#include "record/counters.h"
#include "record/injection.h"
#include "record/libcupti.h"
#include "record/nsys_importer.h"
#include "record/opencl_probe.h"
#include "record/tool_log.h"

static void add(struct checkup *checkup, const char *name, enum check_status status,
                const char *found, const char *enables, const char *fix) {
    vec_push(&checkup->checks,
             (struct machine_check){name, status, arena_string(&checkup->arena, found), enables,
                                    status == CHECK_OK ? NULL : fix});
}

static void check_gpus(struct checkup *checkup, const struct gpuscope *gpus) {
    static const char *const vendors[][3] = {
        {"nvidia", "NVIDIA GPUs",
         "install NVIDIA's driver; a container needs `docker run --gpus all`"},
        {"amd", "AMD GPUs", "load the amdgpu driver; a container needs /sys"},
        {"intel", "Intel GPUs", "load the i915 or xe driver; a container needs /sys"}};
    enum check_status absence = gpuscope_device_count(gpus) ? CHECK_UNNEEDED : CHECK_MISSING;
    const struct gpuscope_backend *backend;
    for (size_t i = 0; (backend = gpuscope_get_backend(gpus, i)); i++) {
        SCOPED(text_free) struct text found = {0};
        const struct gpuscope_device *device;
        const char *driver = NULL;
        for (size_t j = 0; (device = gpuscope_get_device(gpus, j)); j++) {
            if (equals(device->vendor, backend->vendor)) {
                text_format(&found, "%s%s %s", found.length ? ", " : "", device->id,
                            device->name ? device->name : "(no name)");
                driver = device->driver;
            }
        }
        if (driver)
            text_format(&found, "; driver %s", driver);
        if (backend->problem)
            text_format(&found, "%s%s", found.length ? "; " : "", backend->problem);
        for (size_t j = 0; j < COUNT_OF(vendors); j++)
            if (equals(vendors[j][0], backend->vendor))
                add(checkup, vendors[j][1], backend->device_count ? CHECK_OK : absence, found.bytes,
                    "devices, monitor, and telemetry in a recording", vendors[j][2]);
    }
}

// The first word that looks like 2024.1, if there is one.
static const char *find_version(struct text *output) {
    for (char *at = output->bytes; at && *at; at++) {
        size_t length = strspn(at, "0123456789.");
        bool starts_word = at == output->bytes || at[-1] == ' ' || at[-1] == 'V';
        if (starts_word && isdigit((unsigned char)*at) && memchr(at, '.', length)) {
            at[length] = '\0';
            return at;
        }
    }
    return NULL;
}

// Takes `path`, which is NULL if the tool was not found.
static void check_tool(struct checkup *checkup, const char *name, char *path, bool has_gpu,
                       const char *enables, const char *fix) {
    if (!path) {
        add(checkup, name, has_gpu ? CHECK_MISSING : CHECK_UNNEEDED, NULL, enables, fix);
        return;
    }
    SCOPED(text_free) struct text output = {0};
    struct error error;
    int status = 0;
    bool has_run = run_program((const char *[]){path, "--version", NULL}, &output, &status, &error);
    bool works = has_run && status == 0;
    const char *detail = works     ? find_version(&output)
                         : has_run ? tool_complaint(&output)
                                   : error.message;
    OWNED char *found = detail ? format_string("%s (%.200s)", path, detail) : copy_string(path);
    add(checkup, name, works ? CHECK_OK : CHECK_BLOCKED, found, enables, fix);
    free(path);
}

static void check_python_package(struct checkup *checkup, const char *name, const char *package,
                                 const char *enables, const char *fix) {
    // Importing PyTorch takes seconds, so this only finds it.
    static const char program[] = "import importlib.metadata as m, importlib.util as u, sys\n"
                                  "name = sys.argv[1]\n"
                                  "if not u.find_spec(name): sys.exit(3)\n"
                                  "try: print(name, m.version(name))\n"
                                  "except m.PackageNotFoundError: print(name)\n";
    OWNED char *python = find_program("python3", NULL);
    SCOPED(text_free) struct text output = {0};
    struct error ignored;
    int status = -1;
    if (python)
        run_program((const char *[]){python, "-c", program, package, NULL}, &output, &status,
                    &ignored);
    OWNED char *found = !python       ? copy_string("no python3 on PATH")
                        : status == 0 ? format_string("%s in %s", last_line(&output), python)
                                      : format_string("no %s in %s", package, python);
    add(checkup, name, status == 0 ? CHECK_OK : CHECK_MISSING, found, enables, fix);
}

static const char *procfs(void) {
    const char *root = getenv("GPUSCOPE_PROCFS");
    return root && *root ? root : "/proc";
}

// The number after `label` in a file of /proc, or UNKNOWN.
static int64_t proc_number(const char *file, const char *label, int base) {
    OWNED char *path = format_string("%s/%s", procfs(), file);
    SCOPED(text_free) struct text text = {0};
    read_tool_log(path, &text);
    const char *at = strstr(text_string(&text), label);
    return at ? strtoll(at + strlen(label), NULL, base) : UNKNOWN;
}

static void check_counter_permission(struct checkup *checkup, bool has_gpu) {
    enum { SYS_ADMIN = 21, PERFMON = 38 };
    int64_t is_restricted = proc_number("driver/nvidia/params", "RmProfilingAdminOnly:", 10);
    int64_t capabilities = max_i64(proc_number("self/status", "CapEff:", 16), 0);
    bool is_admin = capabilities >> SYS_ADMIN & 1 || capabilities >> PERFMON & 1;
    enum check_status status = is_restricted == 0 || is_admin ? CHECK_OK : CHECK_BLOCKED;
    const char *found = is_restricted == 0 ? "open to all users"
                        : is_admin         ? "for administrators only, as this process is"
                                           : "for administrators only (RmProfilingAdminOnly: 1)";
    if (is_restricted == UNKNOWN) {
        status = has_gpu ? CHECK_MISSING : CHECK_UNNEEDED;
        found = has_gpu ? "the driver does not say who may read counters" : NULL;
    }
    add(checkup, "counter permission", status, found, "ncu, and so record --counters",
        COUNTER_PERMISSION_FIX);
}

static void check_device_files(struct checkup *checkup, const char *name, const char *pattern,
                               bool has_gpu, const char *enables, const char *fix) {
    glob_t files = {0};
    enum check_status status = has_gpu ? CHECK_MISSING : CHECK_UNNEEDED;
    const char *decisive = NULL;
    glob(pattern, 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc && status != CHECK_BLOCKED; i++) {
        decisive = files.gl_pathv[i];
        status = access(decisive, R_OK | W_OK) == 0 ? CHECK_OK : CHECK_BLOCKED;
    }
    add(checkup, name, status, decisive, enables, fix);
    globfree(&files);
}

static void check_opencl(struct checkup *checkup, const struct opencl_findings *opencl,
                         const char *layer_trouble) {
    static const char enables[] = "record --with opencl";
    add(checkup, "OpenCL devices",
        !opencl->has_answered ? CHECK_BLOCKED
        : *opencl->devices    ? CHECK_OK
                              : CHECK_MISSING,
        !opencl->has_answered ? "a driver crashed or hung"
        : *opencl->devices    ? opencl->devices
                              : NULL,
        "running OpenCL programs",
        "install a driver: intel-opencl-icd, your vendor's, or pocl-opencl-icd for the CPU");
    if (layer_trouble)
        add(checkup, "OpenCL layer", CHECK_MISSING, layer_trouble, enables,
            "build gpuscope with the OpenCL headers, and give it a cache folder");
    else if (!*opencl->devices) // a loader with no driver loads no layer either
        add(checkup, "OpenCL layer", CHECK_UNNEEDED, NULL, enables, "install an OpenCL driver");
    else
        add(checkup, "OpenCL layer", opencl->takes_layers ? CHECK_OK : CHECK_BLOCKED,
            arena_format(&checkup->arena, "%s %s it", opencl->loader,
                         opencl->takes_layers ? "loads" : "does not load"),
            enables,
            "put a loader that takes layers (ocl-icd 2.3 or later, or Khronos's) first on "
            "LD_LIBRARY_PATH");
}

static void check_nsys(struct checkup *checkup, bool has_gpu) {
    OWNED char *nsys = find_nsys();
    check_tool(checkup, "nsys", nsys ? copy_string(nsys) : NULL, has_gpu,
               "record --with nsys, and reading .nsys-rep files",
               "install Nsight Systems (the CUDA toolkit has it), and put nsys on PATH");
    struct machine_check *check = &vec_last(&checkup->checks);
    SCOPED(text_free) struct text cause = {0};
    if (check->status != CHECK_OK || nsys_makes_reports(nsys, &cause))
        return;
    check->status = CHECK_BLOCKED;
    check->found = arena_format(&checkup->arena, "%s: %s", check->found, text_string(&cause));
    check->fix = "install Nsight Systems whole, with the libraries that its QdstrmImporter needs; "
                 "until then, record uses cupti";
}

static void check_libcupti(struct checkup *checkup, bool has_gpu) {
    word_list paths = {0};
    find_libcupti(&checkup->arena, &paths);
    add(checkup, "CUPTI",
        paths.count ? CHECK_OK
        : has_gpu   ? CHECK_MISSING
                    : CHECK_UNNEEDED,
        paths.count ? paths.items[0] : NULL, "record --with cupti, for a program that brings none",
        "`pip install nvidia-cuda-cupti` (for CUDA 12, nvidia-cuda-cupti-cu12), or put the "
        "folder of a libcupti on LD_LIBRARY_PATH");
    vec_free(&paths);
}

static void check_vendor_tools(struct checkup *checkup, const struct gpuscope *gpus) {
    bool has_nvidia = has_gpu_of(gpus, "nvidia"), has_amd = has_gpu_of(gpus, "amd");
    check_nsys(checkup, has_nvidia);
    check_libcupti(checkup, has_nvidia);
    check_tool(checkup, "ncu", find_ncu(), has_nvidia, "record --counters",
               "install Nsight Compute (the CUDA toolkit has it), and put ncu on PATH");
    check_counter_permission(checkup, has_nvidia);
    check_tool(checkup, "nvcc", find_nvcc(), has_nvidia, "record -- FILE.cu",
               "install the CUDA toolkit, and put nvcc on PATH");
    check_tool(checkup, "rocprofv3", find_rocprofv3(), has_amd, "record --with rocprofv3",
               "install ROCm's rocprofiler-sdk, and put rocprofv3 on PATH");
    check_device_files(checkup, "ROCm permission", "/dev/kfd", has_amd, "running HIP programs",
                       "join the group render (`sudo usermod -aG render $USER`) and log in again; "
                       "a container needs --device /dev/kfd");
    check_device_files(checkup, "render permission", "/dev/dri/renderD*",
                       has_amd || has_gpu_of(gpus, "intel"), "computing on AMD and Intel GPUs",
                       "join the group render (`sudo usermod -aG render $USER`) and log in again; "
                       "a container needs --device /dev/dri");
}

bool check_machine(struct checkup *checkup, struct error *error) {
    struct error layer_trouble;
    OWNED char *layer = unpack_opencl_layer(&layer_trouble);
    struct opencl_findings opencl = probe_opencl(layer);
    struct gpuscope *gpus;
    int status = gpuscope_open(NULL, &gpus);
    if (status != GPUSCOPE_OK)
        return error_set(error, "cannot look for GPUs: %s", gpuscope_status_text(status));
    check_gpus(checkup, gpus);
    check_python_package(checkup, "PyTorch", "torch", "record --with pytorch",
                         "activate the environment that your program runs in");
    check_python_package(checkup, "Triton", "triton", "record --with proton",
                         "activate the environment that has Triton, or `pip install triton`");
    check_vendor_tools(checkup, gpus);
    check_opencl(checkup, &opencl, layer ? NULL : layer_trouble.message);
    gpuscope_close(gpus);
    return true;
}

void checkup_free(struct checkup *checkup) {
    vec_free(&checkup->checks);
    arena_free(&checkup->arena);
}
