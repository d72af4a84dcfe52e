/* The part of XRT's C++ API that drives an NPU, as C. XRT's own C API cannot register an xclbin.
 *
 * A function that can fail returns false and fills its last argument; none throws. Every function
 * but npu_xrt_load needs an earlier load to have succeeded. */
#ifndef NPU_XRT_H
#define NPU_XRT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define NPU_XRT_NOEXCEPT noexcept
extern "C" {
#else
#define NPU_XRT_NOEXCEPT
#endif

#define NPU_XRT_TEXT_BYTES 4096
#define NPU_XRT_MAX_ARGUMENTS 256

/** One reference to an XRT device, xclbin, ELF, context, kernel, buffer or run. */
typedef struct npu_xrt_object npu_xrt_object;

/** A string that ends in a zero byte, cut to fit. */
typedef struct npu_xrt_text {
    char bytes[NPU_XRT_TEXT_BYTES];
} npu_xrt_text;

/** What was thrown. `code` is an errno, or 0 if the exception had none. */
typedef struct npu_xrt_error {
    int32_t code;
    npu_xrt_text message;
} npu_xrt_error;

/** The library that was opened. `version` is all zeros if it does not export one. */
typedef struct npu_xrt_library {
    npu_xrt_text path;
    uint32_t version[3];
} npu_xrt_library;

/** A kernel argument's place in the command packet. */
typedef struct npu_xrt_argument {
    size_t offset;
    size_t bytes;
    bool is_buffer;
} npu_xrt_argument;

/** A kernel as its xclbin declares it. */
typedef struct npu_xrt_signature {
    npu_xrt_text name;
    size_t compute_units;
    size_t count;
    npu_xrt_argument arguments[NPU_XRT_MAX_ARGUMENTS];
} npu_xrt_signature;

typedef enum npu_xrt_load_status {
    NPU_XRT_LOADED,
    /** The message is dlerror's. */
    NPU_XRT_NOT_OPENED,
    /** The message is the symbol's name, and `library` is filled. */
    NPU_XRT_SYMBOL_MISSING,
} npu_xrt_load_status;

typedef enum npu_xrt_info {
    NPU_XRT_INFO_BDF = 0,
    NPU_XRT_INFO_NAME = 5,
    NPU_XRT_INFO_PLATFORM = 12,
} npu_xrt_info;

typedef enum npu_xrt_memory {
    NPU_XRT_CACHEABLE = 1 << 24,
    NPU_XRT_HOST_ONLY = 1 << 29,
} npu_xrt_memory;

typedef enum npu_xrt_direction {
    NPU_XRT_TO_DEVICE = 0,
    NPU_XRT_FROM_DEVICE = 1,
} npu_xrt_direction;

/** Opens libxrt_coreutil for good. Must not run beside any other call, nor after a success. */
npu_xrt_load_status npu_xrt_load(const char *name, npu_xrt_library *library,
                                 npu_xrt_error *error) NPU_XRT_NOEXCEPT;

/** Drops the reference. XRT aborts if it is a run that was started and not seen to end. */
void npu_xrt_release(npu_xrt_object *object) NPU_XRT_NOEXCEPT;

bool npu_xrt_device_open(uint32_t index, npu_xrt_object **device,
                         npu_xrt_error *error) NPU_XRT_NOEXCEPT;
bool npu_xrt_device_info(const npu_xrt_object *device, npu_xrt_info key, npu_xrt_text *value,
                         npu_xrt_error *error) NPU_XRT_NOEXCEPT;

/** XRT follows counts and offsets inside the image without checking them all. */
bool npu_xrt_xclbin_parse(const uint8_t *image, size_t bytes, npu_xrt_object **xclbin,
                          npu_xrt_error *error) NPU_XRT_NOEXCEPT;
bool npu_xrt_xclbin_kernel_count(const npu_xrt_object *xclbin, size_t *count,
                                 npu_xrt_error *error) NPU_XRT_NOEXCEPT;
bool npu_xrt_xclbin_signature(const npu_xrt_object *xclbin, size_t kernel,
                              npu_xrt_signature *signature, npu_xrt_error *error) NPU_XRT_NOEXCEPT;

/** Registers the xclbin with the device and makes a shared hardware context for it. */
bool npu_xrt_context_create(npu_xrt_object *device, const npu_xrt_object *xclbin,
                            npu_xrt_object **context, npu_xrt_error *error) NPU_XRT_NOEXCEPT;
bool npu_xrt_kernel_open(const npu_xrt_object *context, const char *name, npu_xrt_object **kernel,
                         npu_xrt_error *error) NPU_XRT_NOEXCEPT;

/** This and the next two fail with ENOSYS on an XRT that lacks their symbols. */
bool npu_xrt_elf_parse(const uint8_t *image, size_t bytes, npu_xrt_object **elf,
                       npu_xrt_error *error) NPU_XRT_NOEXCEPT;
/** Makes a hardware context for a full ELF. */
bool npu_xrt_elf_context_create(const npu_xrt_object *device, const npu_xrt_object *elf,
                                npu_xrt_object **context, npu_xrt_error *error) NPU_XRT_NOEXCEPT;
/** `instructions` is an instruction ELF in an xclbin's context, and null in a full ELF's. */
bool npu_xrt_elf_kernel_open(const npu_xrt_object *context, const npu_xrt_object *instructions,
                             const char *name, npu_xrt_object **kernel,
                             npu_xrt_error *error) NPU_XRT_NOEXCEPT;

/** Allocates in the memory group of an xclbin kernel's argument, or with no kernel in group 0. */
bool npu_xrt_buffer_create(const npu_xrt_object *device, const npu_xrt_object *kernel,
                           int32_t position, size_t bytes, npu_xrt_memory memory,
                           npu_xrt_object **buffer, npu_xrt_error *error) NPU_XRT_NOEXCEPT;
bool npu_xrt_buffer_map(npu_xrt_object *buffer, uint8_t **data,
                        npu_xrt_error *error) NPU_XRT_NOEXCEPT;
bool npu_xrt_buffer_sync(npu_xrt_object *buffer, npu_xrt_direction direction, size_t offset,
                         size_t bytes, npu_xrt_error *error) NPU_XRT_NOEXCEPT;

bool npu_xrt_run_create(const npu_xrt_object *kernel, npu_xrt_object **run,
                        npu_xrt_error *error) NPU_XRT_NOEXCEPT;
bool npu_xrt_run_set_scalar(npu_xrt_object *run, int32_t position, const uint8_t *value,
                            size_t bytes, npu_xrt_error *error) NPU_XRT_NOEXCEPT;
/** XRT crashes unless every compute unit of the kernel has a memory group at this position. */
bool npu_xrt_run_set_buffer(npu_xrt_object *run, int32_t position, const npu_xrt_object *buffer,
                            npu_xrt_error *error) NPU_XRT_NOEXCEPT;
bool npu_xrt_run_start(npu_xrt_object *run, npu_xrt_error *error) NPU_XRT_NOEXCEPT;
bool npu_xrt_run_state(const npu_xrt_object *run, uint32_t *state,
                       npu_xrt_error *error) NPU_XRT_NOEXCEPT;
/** Gives the command's own state after at most `milliseconds` (above 0), ended or not. */
bool npu_xrt_run_wait(const npu_xrt_object *run, int32_t milliseconds, uint32_t *state,
                      npu_xrt_error *error) NPU_XRT_NOEXCEPT;

#ifdef __cplusplus
}
#endif

#endif
