// The C++ host's way of launching, on XRT's own headers, for the benchmarks to time: `kernel(...)`,
// which makes a run and sets every argument, then `wait`. Built by .ci/xrt.

#include <xrt/experimental/xrt_xclbin.h>
#include <xrt/xrt_bo.h>
#include <xrt/xrt_device.h>
#include <xrt/xrt_hw_context.h>
#include <xrt/xrt_kernel.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

struct Peer {
    xrt::kernel kernel;
    xrt::bo instructions;
    std::uint32_t words;
    std::vector<xrt::bo> data;
};

// `sizes` has five entries. The peer lives until the process ends.
extern "C" Peer *peer_open(const char *xclbin, std::uint32_t words, const std::size_t *sizes) {
    xrt::device device(0);
    const xrt::hw_context context(device, device.register_xclbin(xrt::xclbin(std::string(xclbin))));
    const xrt::kernel kernel(context, "MLIR_AIE");
    auto *peer = new Peer{
        kernel, xrt::bo(device, 4 * words, xrt::bo::flags::cacheable, kernel.group_id(1)), words, {}};
    for (int buffer = 0; buffer < 5; ++buffer)
        peer->data.emplace_back(device, sizes[buffer], xrt::bo::flags::host_only,
                                kernel.group_id(3 + buffer));
    return peer;
}

// Returns the nanoseconds that the C++ host would time, or 0 if the launch did not complete.
extern "C" std::uint64_t peer_launch(Peer *peer) {
    const std::vector<xrt::bo> &data = peer->data;
    const unsigned opcode = 3;
    const auto start = std::chrono::high_resolution_clock::now();
    xrt::run run = peer->kernel(opcode, peer->instructions, peer->words, data[0], data[1], data[2],
                                data[3], data[4]);
    const bool completed = run.wait() == ERT_CMD_STATE_COMPLETED;
    const std::chrono::nanoseconds time = std::chrono::high_resolution_clock::now() - start;
    return completed ? time.count() : 0;
}

// A whole product: copy A and B in, clear C, sync the three, launch, sync C and copy it out.
extern "C" std::uint64_t peer_product(Peer *peer, const void *a, const void *b, void *c) {
    std::vector<xrt::bo> &data = peer->data;
    std::memcpy(data[0].map(), a, data[0].size());
    data[0].sync(XCL_BO_SYNC_BO_TO_DEVICE);
    std::memcpy(data[1].map(), b, data[1].size());
    data[1].sync(XCL_BO_SYNC_BO_TO_DEVICE);
    std::memset(data[2].map(), 0, data[2].size());
    data[2].sync(XCL_BO_SYNC_BO_TO_DEVICE);
    const std::uint64_t time = peer_launch(peer);
    data[2].sync(XCL_BO_SYNC_BO_FROM_DEVICE);
    std::memcpy(c, data[2].map(), data[2].size());
    return time;
}
