// Checks shim/abi.hpp against a real XRT. A symbol's name fixes its parameter types but not its
// return type, nor any type's size or values, so those are checked against the headers here.
//
// Build with XRT's headers and -fno-access-control (some of the members are private), then run with
// the path of libxrt_coreutil.

#include "../shim/abi.hpp"
#include "../shim/npu_xrt.h"

#include <xrt/experimental/xrt_elf.h>
#include <xrt/experimental/xrt_ext.h>
#include <xrt/experimental/xrt_module.h>
#include <xrt/experimental/xrt_version.h>
#include <xrt/experimental/xrt_xclbin.h>
#include <xrt/xrt_bo.h>
#include <xrt/xrt_device.h>
#include <xrt/xrt_hw_context.h>
#include <xrt/xrt_kernel.h>

#include <cstdio>
#include <cstdlib>
#include <cxxabi.h>
#include <dlfcn.h>
#include <type_traits>
#include <typeinfo>

namespace real {

using device = xrt::device;
using xclbin = xrt::xclbin;
using xclbin_kernel = xrt::xclbin::kernel;
using xclbin_ip = xrt::xclbin::ip;
using xclbin_arg = xrt::xclbin::arg;
using xclbin_mem = xrt::xclbin::mem;
using hw_context = xrt::hw_context;
using kernel = xrt::kernel;
using bo = xrt::bo;
using run = xrt::run;
using elf = xrt::elf;
using elf_module = xrt::module;
using ext_kernel = xrt::ext::kernel;
using uuid = xrt::uuid;
using abi_version = xrt::detail::abi;
using info_key = xrt::info::device;
using access_mode = xrt::hw_context::access_mode;
using bo_flags = xrt::bo::flags;
using sync_direction = xclBOSyncDirection;
using command_state = ert_cmd_state;

} // namespace real

// Size, alignment, and whether a value travels in registers or through a hidden pointer.
template <class Real, class Mirror>
constexpr bool same_layout =
    sizeof(Real) == sizeof(Mirror) && alignof(Real) == alignof(Mirror) &&
    !std::is_polymorphic_v<Real> &&
    std::is_trivially_copy_constructible_v<Real> == std::is_trivially_copy_constructible_v<Mirror>;

template <class> constexpr bool is_shared_ptr = false;
template <class T> constexpr bool is_shared_ptr<std::shared_ptr<T>> = true;

#define VALUE(type) static_assert(same_layout<real::type, mirror::type>);
#define HANDLE(type) VALUE(type) static_assert(is_shared_ptr<decltype(real::type::handle)>);
HANDLE(device)
HANDLE(xclbin)
HANDLE(xclbin_kernel)
HANDLE(xclbin_ip)
HANDLE(xclbin_arg)
HANDLE(xclbin_mem)
HANDLE(hw_context)
HANDLE(kernel)
HANDLE(bo)
HANDLE(run)
HANDLE(elf)
HANDLE(elf_module)
HANDLE(ext_kernel)
// A run is made from either kind of kernel by the same call.
static_assert(std::is_base_of_v<real::kernel, real::ext_kernel>);
VALUE(uuid)
VALUE(abi_version)
VALUE(info_key)
VALUE(access_mode)
VALUE(bo_flags)
VALUE(sync_direction)
VALUE(command_state)

#define EQUAL(theirs, ours) static_assert(unsigned(theirs) == unsigned(ours));
#define INFO(key, ours)                                                                            \
    EQUAL(real::info_key::key, ours)                                                               \
    static_assert(std::is_same_v<std::string,                                                      \
                                 decltype(real::device().get_info<real::info_key::key>())>);
INFO(bdf, NPU_XRT_INFO_BDF)
INFO(name, NPU_XRT_INFO_NAME)
INFO(platform, NPU_XRT_INFO_PLATFORM)
EQUAL(real::access_mode::shared, mirror::access_mode::shared)
EQUAL(real::bo_flags::cacheable, NPU_XRT_CACHEABLE)
EQUAL(real::bo_flags::host_only, NPU_XRT_HOST_ONLY)
EQUAL(XCL_BO_SYNC_BO_TO_DEVICE, NPU_XRT_TO_DEVICE)
EQUAL(XCL_BO_SYNC_BO_FROM_DEVICE, NPU_XRT_FROM_DEVICE)
EQUAL(ERT_CMD_STATE_COMPLETED, mirror::command_state::completed)

// The numbers in src/state.rs, and those that the host names.
EQUAL(ERT_CMD_STATE_NEW, 1)
EQUAL(ERT_CMD_STATE_QUEUED, 2)
EQUAL(ERT_CMD_STATE_RUNNING, 3)
EQUAL(ERT_CMD_STATE_ERROR, 5)
EQUAL(ERT_CMD_STATE_ABORT, 6)
EQUAL(ERT_CMD_STATE_SUBMITTED, 7)
EQUAL(ERT_CMD_STATE_TIMEOUT, 8)
EQUAL(ERT_CMD_STATE_NORESPONSE, 9)

// The numbers in src/bounds.rs.
EQUAL(offsetof(axlf, m_header.m_length), 0x130)
EQUAL(offsetof(axlf, m_header.m_numSections), 0x1C0)
EQUAL(offsetof(axlf, m_sections), 0x1C8)
EQUAL(sizeof(axlf_section_header), 40)
EQUAL(sizeof(mem_data), 40)
EQUAL(sizeof(ip_data), 80)
EQUAL(sizeof(connection), 12)
EQUAL(sizeof(aie_partition), 184)
EQUAL(offsetof(aie_partition, info.start_columns), 40)
EQUAL(offsetof(aie_partition, aie_pdi), 120)
EQUAL(sizeof(aie_pdi), 96)
EQUAL(sizeof(cdo_group), 96)

namespace real {

template <class Self, class Signature> struct Member;
template <class Self, class Result, class... Arguments> struct Member<Self, Result(Arguments...)> {
    using Pointer = std::conditional_t<std::is_const_v<Self>, Result (Self::*)(Arguments...) const,
                                       Result (Self::*)(Arguments...)>;
    using Parameters = void(Arguments...);
    static constexpr bool constructs = std::is_constructible_v<Self, Arguments...>;
};

std::string demangle(const char *name) {
    const std::unique_ptr<char, void (*)(void *)> plain(
        abi::__cxa_demangle(name, nullptr, nullptr, nullptr), std::free);
    std::string text = plain ? plain.get() : name;
    const std::string tag = "[abi:cxx11]";
    if (const std::size_t at = text.find(tag); at != std::string::npos)
        text.erase(at, tag.size());
    return text;
}

// Whether the library exports `symbol`, and it names this member with these parameters.
template <class Self, class Signature>
bool exports(void *library, const char *symbol, const char *member) {
    const std::string type = demangle(typeid(Self).name());
    const std::string parameters =
        demangle(typeid(typename Member<Self, Signature>::Parameters).name());
    const std::string expected = type + "::" + (member ? member : type.substr(type.rfind(':') + 1)) +
                                 parameters.substr(parameters.find('(')) +
                                 (std::is_const_v<Self> ? " const" : "");
    if (demangle(symbol) != expected) {
        std::fprintf(stderr, "%s is not %s\n", demangle(symbol).c_str(), expected.c_str());
        return false;
    }
    if (!dlsym(library, symbol)) {
        std::fprintf(stderr, "the library lacks %s\n", expected.c_str());
        return false;
    }
    return true;
}

int check(void *library) {
    int symbols = 0, good = 0;
#define CONSTRUCTOR(name, Self, Signature, symbol)                                                 \
    static_assert(Member<Self, Signature>::constructs);                                            \
    ++symbols, good += exports<Self, Signature>(library, symbol, nullptr);
// The cast compiles only if an overload has exactly this return type and these parameters.
#define METHOD(name, Self, member, Signature, symbol)                                              \
    static_assert(sizeof(static_cast<Member<Self, Signature>::Pointer>(                            \
        &std::remove_const_t<Self>::member)));                                                     \
    ++symbols, good += exports<Self, Signature>(library, symbol, #member);
#define FUNCTION(symbol)                                                                           \
    static_assert(std::is_same_v<decltype(symbol), unsigned()>);                                   \
    ++symbols, good += dlsym(library, #symbol) != nullptr;
    NPU_XRT_SYMBOLS(CONSTRUCTOR, METHOD)
    NPU_XRT_ELF_SYMBOLS(CONSTRUCTOR)
    NPU_XRT_VERSION_SYMBOLS(FUNCTION)
    std::printf("%d of %d symbols match XRT's headers and library\n", good, symbols);
    return good == symbols ? EXIT_SUCCESS : EXIT_FAILURE;
}

} // namespace real

int main(int count, char **arguments) {
    void *library = count == 2 ? dlopen(arguments[1], RTLD_NOW) : nullptr;
    if (!library) {
        std::fprintf(stderr, "%s\n", count == 2 ? dlerror() : "usage: abi_probe LIBRARY");
        return EXIT_FAILURE;
    }
    return real::check(library);
}
