// Calls XRT through dlsym, and turns its exceptions into return values.

#include "npu_xrt.h"

#include "abi.hpp"

#include <cerrno>
#include <cstdio>
#include <dlfcn.h>
#include <iostream>
#include <mutex>
#include <sstream>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace {

using namespace mirror;

#if defined(__GLIBCXX__) && _GLIBCXX_USE_CXX11_ABI
constexpr bool shares_xrts_abi = true;
#else
constexpr bool shares_xrts_abi = false;
#endif

template <class Self, class Signature> struct Constructor;
template <class Self, class... Arguments> struct Constructor<Self, void(Arguments...)> {
    void (*address)(Self *, Arguments...);

    Self operator()(Arguments... arguments) const {
        // Raw storage: a constructor that throws has released its pointer without clearing it.
        union Storage {
            Self value;
            Storage() {}
            ~Storage() {}
        } storage;
        address(&storage.value, arguments...);
        return std::move(storage.value);
    }
};

template <class Self, class Signature> struct Method;
template <class Self, class Result, class... Arguments> struct Method<Self, Result(Arguments...)> {
    Result (*address)(Self *, Arguments...);

    Result operator()(Self &self, Arguments... arguments) const {
        return address(&self, arguments...);
    }
};

struct {
#define CONSTRUCTOR(name, Self, Signature, symbol) Constructor<Self, Signature> name;
#define METHOD(name, Self, member, Signature, symbol) Method<Self, Signature> name;
    NPU_XRT_SYMBOLS(CONSTRUCTOR, METHOD)
#undef CONSTRUCTOR
#undef METHOD
} api;

void *loaded;

// A constructor that this release of XRT may lack.
template <class Self, class Signature> struct Optional;
template <class Self, class... Arguments> struct Optional<Self, void(Arguments...)> {
    const char *symbol;

    Self operator()(Arguments... arguments) const {
        const auto address = reinterpret_cast<void (*)(Self *, Arguments...)>(dlsym(loaded, symbol));
        if (!address)
            throw std::system_error(ENOSYS, std::generic_category(), symbol);
        return Constructor<Self, void(Arguments...)>{address}(arguments...);
    }
};

#define CONSTRUCTOR(name, Self, Signature, symbol) const Optional<Self, Signature> name{symbol};
NPU_XRT_ELF_SYMBOLS(CONSTRUCTOR)
#undef CONSTRUCTOR

void copy(npu_xrt_text &text, const char *from) noexcept {
    std::snprintf(text.bytes, sizeof text.bytes, "%s", from ? from : "");
}

bool fail(npu_xrt_error *error, int code, const char *message) noexcept {
    error->code = code < 0 ? -code : code;
    copy(error->message, message);
    return false;
}

template <class Body> bool guard(npu_xrt_error *error, Body body) noexcept {
    try {
        body();
        return true;
    } catch (const std::system_error &thrown) {
        return fail(error, thrown.code().value(), thrown.what());
    } catch (const std::exception &thrown) {
        return fail(error, 0, thrown.what());
    } catch (...) {
        return fail(error, 0, "an exception of unknown type");
    }
}

template <class Make> bool create(npu_xrt_object **out, npu_xrt_error *error, Make make) noexcept {
    return guard(error, [&] { *out = new npu_xrt_object(make()); });
}

// Returns the first symbol that the library lacks, or null.
const char *resolve(void *library) noexcept {
#define CONSTRUCTOR(name, Self, Signature, symbol)                                                 \
    api.name.address = reinterpret_cast<decltype(api.name.address)>(dlsym(library, symbol));       \
    if (!api.name.address)                                                                         \
        return symbol;
#define METHOD(name, Self, member, Signature, symbol) CONSTRUCTOR(name, Self, Signature, symbol)
    NPU_XRT_SYMBOLS(CONSTRUCTOR, METHOD)
#undef CONSTRUCTOR
#undef METHOD
    return nullptr;
}

void describe(void *opened, const char *name, npu_xrt_library &library) noexcept {
    // Every release exports this function, and its address tells which file a bare name led to.
    void *known = dlsym(opened, "xrtDeviceOpen");
    Dl_info info{};
    copy(library.path, known && dladdr(known, &info) ? info.dli_fname : name);

    std::uint32_t *part = library.version;
#define FUNCTION(symbol)                                                                           \
    auto symbol = reinterpret_cast<unsigned (*)()>(dlsym(opened, #symbol));                        \
    *part++ = symbol ? symbol() : 0;
    NPU_XRT_VERSION_SYMBOLS(FUNCTION)
#undef FUNCTION
}

} // namespace

npu_xrt_load_status npu_xrt_load(const char *name, npu_xrt_library *library,
                                 npu_xrt_error *error) noexcept {
    if (!shares_xrts_abi) {
        fail(error, 0, "this program was not built with libstdc++, which XRT needs");
        return NPU_XRT_NOT_OPENED;
    }
    // Global, because XRT's plugins look for its symbols there.
    void *opened = dlopen(name, RTLD_NOW | RTLD_GLOBAL);
    if (!opened) {
        fail(error, 0, dlerror());
        return NPU_XRT_NOT_OPENED;
    }
    describe(opened, name, *library);
    if (const char *missing = resolve(opened)) {
        fail(error, 0, missing);
        return NPU_XRT_SYMBOL_MISSING;
    }
    loaded = opened;
    // The XDNA plugin reports failed clean-ups on std::cout, where they would land in the middle of
    // the caller's results. Rust's and C's stdout do not go through that stream.
    std::cout.rdbuf(std::cerr.rdbuf());
    return NPU_XRT_LOADED;
}

void npu_xrt_release(npu_xrt_object *object) noexcept { delete object; }

bool npu_xrt_device_open(uint32_t index, npu_xrt_object **device, npu_xrt_error *error) noexcept {
    return create(device, error, [&] { return api.new_device(index); });
}

bool npu_xrt_device_info(const npu_xrt_object *device, npu_xrt_info key, npu_xrt_text *value,
                         npu_xrt_error *error) noexcept {
    return guard(error, [&] {
        const std::any info = api.device_info(*device, info_key(key), abi_version{});
        copy(*value, std::any_cast<const std::string &>(info).c_str());
    });
}

bool npu_xrt_xclbin_parse(const uint8_t *image, size_t bytes, npu_xrt_object **xclbin,
                          npu_xrt_error *error) noexcept {
    return create(xclbin, error, [&] { return api.new_xclbin({image, image + bytes}); });
}

bool npu_xrt_xclbin_kernel_count(const npu_xrt_object *xclbin, size_t *count,
                                 npu_xrt_error *error) noexcept {
    return guard(error, [&] { *count = api.kernels(*xclbin).size(); });
}

bool npu_xrt_xclbin_signature(const npu_xrt_object *xclbin, size_t kernel,
                              npu_xrt_signature *signature, npu_xrt_error *error) noexcept {
    return guard(error, [&] {
        const xclbin_kernel declared = api.kernels(*xclbin).at(kernel);
        const std::vector<xclbin_arg> arguments = api.arguments(declared);
        if (arguments.size() > NPU_XRT_MAX_ARGUMENTS)
            throw std::length_error("a kernel has " + std::to_string(arguments.size()) +
                                    " arguments, more than a command can carry");
        copy(signature->name, api.kernel_name(declared).c_str());
        signature->compute_units = api.compute_units(declared).size();
        signature->count = 0;
        for (const xclbin_arg &argument : arguments)
            signature->arguments[signature->count++] = {api.argument_offset(argument),
                                                        api.argument_size(argument),
                                                        !api.argument_banks(argument).empty()};
    });
}

bool npu_xrt_context_create(npu_xrt_object *device, const npu_xrt_object *xclbin,
                            npu_xrt_object **context, npu_xrt_error *error) noexcept {
    return create(context, error, [&] {
        // XRT finds the xclbin again by its UUID, which another thread's xclbin may share.
        static std::mutex registering;
        const std::lock_guard lock(registering);
        const uuid id = api.register_xclbin(*device, *xclbin);
        return api.new_context(*device, id, access_mode::shared);
    });
}

bool npu_xrt_kernel_open(const npu_xrt_object *context, const char *name, npu_xrt_object **kernel,
                         npu_xrt_error *error) noexcept {
    return create(kernel, error, [&] { return api.new_kernel(*context, name); });
}

bool npu_xrt_elf_parse(const uint8_t *image, size_t bytes, npu_xrt_object **elf,
                       npu_xrt_error *error) noexcept {
    return create(elf, error, [&] {
        std::istringstream stream(std::string(image, image + bytes));
        return new_elf(stream);
    });
}

bool npu_xrt_elf_context_create(const npu_xrt_object *device, const npu_xrt_object *elf,
                                npu_xrt_object **context, npu_xrt_error *error) noexcept {
    return create(context, error, [&] { return new_elf_context(*device, *elf); });
}

bool npu_xrt_elf_kernel_open(const npu_xrt_object *context, const npu_xrt_object *instructions,
                             const char *name, npu_xrt_object **kernel,
                             npu_xrt_error *error) noexcept {
    return create(kernel, error, [&] {
        return instructions ? new_module_kernel(*context, new_module(*instructions), name)
                            : new_elf_kernel(*context, name);
    });
}

bool npu_xrt_buffer_create(const npu_xrt_object *device, const npu_xrt_object *kernel,
                           int32_t position, size_t bytes, npu_xrt_memory memory,
                           npu_xrt_object **buffer, npu_xrt_error *error) noexcept {
    return create(buffer, error, [&] {
        // A group's low half is its bank, or all ones for none.
        const int group = kernel ? api.group_id(*kernel, position) : 0;
        if ((group & 0xffff) == 0xffff)
            throw std::invalid_argument("argument " + std::to_string(position) +
                                        " is connected to no memory bank that is in use");
        return api.new_buffer(*device, bytes, bo_flags(memory), group);
    });
}

bool npu_xrt_buffer_map(npu_xrt_object *buffer, uint8_t **data, npu_xrt_error *error) noexcept {
    return guard(error, [&] { *data = static_cast<uint8_t *>(api.map(*buffer)); });
}

bool npu_xrt_buffer_sync(npu_xrt_object *buffer, npu_xrt_direction direction, size_t offset,
                         size_t bytes, npu_xrt_error *error) noexcept {
    // XRT takes the size before the offset.
    return guard(error, [&] { api.sync(*buffer, sync_direction(direction), bytes, offset); });
}

bool npu_xrt_run_create(const npu_xrt_object *kernel, npu_xrt_object **run,
                        npu_xrt_error *error) noexcept {
    return create(run, error, [&] { return api.new_run(*kernel); });
}

bool npu_xrt_run_set_scalar(npu_xrt_object *run, int32_t position, const uint8_t *value,
                            size_t bytes, npu_xrt_error *error) noexcept {
    return guard(error, [&] { api.set_scalar(*run, position, value, bytes); });
}

bool npu_xrt_run_set_buffer(npu_xrt_object *run, int32_t position, const npu_xrt_object *buffer,
                            npu_xrt_error *error) noexcept {
    return guard(error, [&] { api.set_buffer(*run, position, *buffer); });
}

bool npu_xrt_run_start(npu_xrt_object *run, npu_xrt_error *error) noexcept {
    return guard(error, [&] { api.start(*run); });
}

bool npu_xrt_run_state(const npu_xrt_object *run, uint32_t *state, npu_xrt_error *error) noexcept {
    return guard(error, [&] { *state = uint32_t(api.state(*run)); });
}

bool npu_xrt_run_wait(const npu_xrt_object *run, int32_t milliseconds, uint32_t *state,
                      npu_xrt_error *error) noexcept {
    // When the time runs out, XRT either throws or returns TIMEOUT, which is also what the driver
    // writes after a reset. So anything but success is settled by the state in the packet.
    try {
        if (api.wait(*run, std::chrono::milliseconds(milliseconds)) == command_state::completed) {
            *state = uint32_t(command_state::completed);
            return true;
        }
    } catch (...) {
    }
    return npu_xrt_run_state(run, state, error);
}
