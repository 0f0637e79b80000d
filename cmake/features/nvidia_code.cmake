# NVIDIA's fatbins hold cubins that LZ4 or zstd may compress.
need_library(lz4 lz4.h liblz4-dev)
