// The text of the headers that kernels are compiled from. The build generates the definitions.
#ifndef DS_KERNELS_GPU_HOST_HEADERS_H
#define DS_KERNELS_GPU_HOST_HEADERS_H

extern const int ds_header_count;
extern const char *const ds_header_names[], *const ds_header_texts[];
extern const char ds_header_digest[]; // of them all

#endif
