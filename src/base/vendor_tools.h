// Vendors' programs, on PATH or where their installers put them. NULL if absent; the caller frees.
#pragma once

char *find_nsys(void);
char *find_ncu(void);
char *find_nvcc(void);
char *find_nvdisasm(void);
char *find_rocprofv3(void);
