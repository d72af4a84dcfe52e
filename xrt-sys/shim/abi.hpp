// Everything that the shim assumes about XRT's binary interface (Itanium C++ ABI, libstdc++).
// tests/abi_probe.cpp checks each line of this file against XRT's own headers and library.
#pragma once

#include <any>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

// Each of XRT's handle classes is one shared_ptr and no vtable, and its destructor does nothing
// but release that pointer.
struct npu_xrt_object {
    std::shared_ptr<void> implementation;
};

namespace mirror {

using device = npu_xrt_object;
using xclbin = npu_xrt_object;
using xclbin_kernel = npu_xrt_object;
using xclbin_ip = npu_xrt_object;
using xclbin_arg = npu_xrt_object;
using xclbin_mem = npu_xrt_object;
using hw_context = npu_xrt_object;
using kernel = npu_xrt_object;
using bo = npu_xrt_object;
using run = npu_xrt_object;
using elf = npu_xrt_object;
using elf_module = npu_xrt_object;
using ext_kernel = npu_xrt_object;

struct uuid {
    unsigned char bytes[16];
    // Never defined. Declaring it makes a uuid come back through a hidden pointer, as XRT's does.
    uuid(const uuid &);
};

// The caller's XRT version. Zeros are what XRT's headers send under DISABLE_ABI_CHECK.
struct abi_version {
    unsigned major = 0, minor = 0, code = 0;
};

enum class info_key : unsigned {};
enum class access_mode : std::uint8_t { shared = 1 };
enum class bo_flags : std::uint32_t {};
enum class sync_direction : unsigned {};
enum class command_state : unsigned { completed = 4 };

} // namespace mirror

// CONSTRUCTOR(our name, class, signature, symbol) and METHOD(our name, class, member, signature,
// symbol). The types are looked up where the list is expanded: mirrors here, XRT's in the probe.
// clang-format off
#define NPU_XRT_SYMBOLS(CONSTRUCTOR, METHOD)                                                       \
    CONSTRUCTOR(new_context, hw_context, void(const device &, const uuid &, access_mode),          \
        "_ZN3xrt10hw_contextC1ERKNS_6deviceERKNS_4uuidENS0_11access_modeE")                        \
    CONSTRUCTOR(new_device, device, void(unsigned),                                                \
        "_ZN3xrt6deviceC1Ej")                                                                      \
    METHOD(device_info, const device, get_info_std, std::any(info_key, const abi_version &),       \
        "_ZNK3xrt6device12get_info_stdENS_4info6deviceERKNS_6detail3abiE")                         \
    METHOD(register_xclbin, device, register_xclbin, uuid(const xclbin &),                         \
        "_ZN3xrt6device15register_xclbinERKNS_6xclbinE")                                           \
    CONSTRUCTOR(new_xclbin, xclbin, void(const std::vector<char> &),                               \
        "_ZN3xrt6xclbinC1ERKSt6vectorIcSaIcEE")                                                    \
    METHOD(kernels, const xclbin, get_kernels, std::vector<xclbin_kernel>(),                       \
        "_ZNK3xrt6xclbin11get_kernelsEv")                                                          \
    METHOD(kernel_name, const xclbin_kernel, get_name, std::string(),                              \
        "_ZNK3xrt6xclbin6kernel8get_nameB5cxx11Ev")                                                \
    METHOD(compute_units, const xclbin_kernel, get_cus, std::vector<xclbin_ip>(),                  \
        "_ZNK3xrt6xclbin6kernel7get_cusEv")                                                        \
    METHOD(arguments, const xclbin_kernel, get_args, std::vector<xclbin_arg>(),                    \
        "_ZNK3xrt6xclbin6kernel8get_argsEv")                                                       \
    METHOD(argument_offset, const xclbin_arg, get_offset, std::uint64_t(),                         \
        "_ZNK3xrt6xclbin3arg10get_offsetEv")                                                       \
    METHOD(argument_size, const xclbin_arg, get_size, std::uint64_t(),                             \
        "_ZNK3xrt6xclbin3arg8get_sizeEv")                                                          \
    METHOD(argument_banks, const xclbin_arg, get_mems, std::vector<xclbin_mem>(),                  \
        "_ZNK3xrt6xclbin3arg8get_memsEv")                                                          \
    CONSTRUCTOR(new_kernel, kernel, void(const hw_context &, const std::string &),                 \
        "_ZN3xrt6kernelC1ERKNS_10hw_contextERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE") \
    METHOD(group_id, const kernel, group_id, int(int),                                             \
        "_ZNK3xrt6kernel8group_idEi")                                                              \
    CONSTRUCTOR(new_buffer, bo, void(const device &, std::size_t, bo_flags, std::uint32_t),        \
        "_ZN3xrt2boC1ERKNS_6deviceEmNS0_5flagsEj")                                                 \
    METHOD(map, bo, map, void *(),                                                                 \
        "_ZN3xrt2bo3mapEv")                                                                        \
    METHOD(sync, bo, sync, void(sync_direction, std::size_t, std::size_t),                         \
        "_ZN3xrt2bo4syncE18xclBOSyncDirectionmm")                                                  \
    CONSTRUCTOR(new_run, run, void(const kernel &),                                                \
        "_ZN3xrt3runC1ERKNS_6kernelE")                                                             \
    METHOD(set_scalar, run, set_arg_at_index, void(int, const void *, std::size_t),                \
        "_ZN3xrt3run16set_arg_at_indexEiPKvm")                                                     \
    METHOD(set_buffer, run, set_arg_at_index, void(int, const bo &),                               \
        "_ZN3xrt3run16set_arg_at_indexEiRKNS_2boE")                                                \
    METHOD(start, run, start, void(),                                                              \
        "_ZN3xrt3run5startEv")                                                                     \
    METHOD(state, const run, state, command_state(),                                               \
        "_ZNK3xrt3run5stateEv")                                                                    \
    METHOD(wait, const run, wait, command_state(const std::chrono::milliseconds &),                \
        "_ZNK3xrt3run4waitERKNSt6chrono8durationIlSt5ratioILl1ELl1000EEEE")

// What only the ELF forms need. Each is looked up when it is called, since older releases lack some.
#define NPU_XRT_ELF_SYMBOLS(CONSTRUCTOR)                                                           \
    CONSTRUCTOR(new_elf, elf, void(std::istream &),                                                \
        "_ZN3xrt3elfC1ERSi")                                                                       \
    CONSTRUCTOR(new_module, elf_module, void(const elf &),                                         \
        "_ZN3xrt6moduleC1ERKNS_3elfE")                                                             \
    CONSTRUCTOR(new_module_kernel, ext_kernel,                                                     \
        void(const hw_context &, const elf_module &, const std::string &),                         \
        "_ZN3xrt3ext6kernelC1ERKNS_10hw_contextERKNS_6moduleE"                                     \
        "RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE")                                  \
    CONSTRUCTOR(new_elf_context, hw_context, void(const device &, const elf &),                    \
        "_ZN3xrt10hw_contextC1ERKNS_6deviceERKNS_3elfE")                                           \
    CONSTRUCTOR(new_elf_kernel, ext_kernel, void(const hw_context &, const std::string &),         \
        "_ZN3xrt3ext6kernelC1ERKNS_10hw_contextE"                                                  \
        "RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE")

// C functions of type `unsigned()`, in order. Older releases lack them.
#define NPU_XRT_VERSION_SYMBOLS(FUNCTION)                                                          \
    FUNCTION(xrtVersionMajor) FUNCTION(xrtVersionMinor) FUNCTION(xrtVersionPatch)
// clang-format on
