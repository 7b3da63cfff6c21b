// SPDX-License-Identifier: MIT
#include "fuzz/job_seeds.h"

#include "fuzz/machine.h"
#include "fuzz/target.h"
#include "support/commands.h"

namespace vnpu::fuzz {

using test::Commands;

std::string endless_commands() {
    const test::Launch launch{.grid = {3, 1, 1}, .block = {2, 1, 1}, .shared_size = 32};
    const uint64_t gate = place::data;
    return bytes_of(
        Commands().dispatch(Machine::kernel("wait_at_gate"), {gate, gate + 64}, launch).bytes);
}

std::vector<std::string> command_lists() {
    using place::data;
    using place::system;
    const auto kernel = Machine::kernel;
    const test::Launch several{.grid = {2, 3, 2}, .block = {4, 2, 1}, .shared_size = 64};
    const uint64_t constants[] = {1, 2};
    const vnpu_command_copy strided{{}, system + 5, data, 100, 7, 3, {128, 4000}, {100, 700}};

    std::vector<std::string> lists{endless_commands()};
    for (const Commands& list : {
             Commands().write(data, 7).timestamp(system).fill(system + 3, 9000, 0x0102030405060708),
             Commands().copy(data, system + 100, 20000).add(VNPU_COMMAND_COPY, strided),
             Commands()
                 .add(VNPU_COMMAND_NOP, vnpu_command_header{})
                 .add(VNPU_COMMAND_INVALIDATE_CODE, vnpu_command_header{})
                 .set_constants(8, std::as_bytes(std::span(constants)))
                 .dispatch(kernel("store"), {data, 1}),
             Commands().write(data, 1).call(place::commands, sizeof(vnpu_command_write)),
             Commands()
                 .trace(data + 0x4000, 0x4000)
                 .dispatch(kernel("record_global_index"), {data}, several)
                 .copy(system, data, 512),
             Commands().dispatch(kernel("reverse_block"), {system}, several),
             Commands()
                 .write(data, 0x1'0000'0002)
                 .write(data + 8, 3)
                 .dispatch(kernel("add_one"), {system}, {.indirect = data}),
             Commands().dispatch(kernel("tensor_fill"), {system, 5000, 0x3f800000}),
             Commands().dispatch(kernel("recurse"), {data, 5}),
             Commands().dispatch(kernel("load"), {data, system}),
             Commands().dispatch(kernel("recurse"), {data, 500}),
             Commands().dispatch(kernel("skip_barrier"), {1}, several),
             Commands().dispatch(kernel("store"), {place::bystander, 1}),
         }) {
        lists.push_back(bytes_of(list.bytes));
    }
    return lists;
}

}  // namespace vnpu::fuzz
