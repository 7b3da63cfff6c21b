// SPDX-License-Identifier: MIT
#include "core/debug/gdb_stub.h"

#include <algorithm>
#include <cstring>

namespace vnpu::core {
namespace {

constexpr std::string_view signal_interrupt = "02";
constexpr std::string_view signal_trap = "05";
constexpr std::string_view signal_segmentation_fault = "0b";

constexpr const char* error = "E01";
constexpr const char* unsupported = "";
constexpr const char* no_such_file = "F-1,2";

// Encoding may double it.
constexpr uint64_t largest_transfer = gdb::largest_packet / 4;

// In the order of target_description().
constexpr uint64_t pc_register = 32;
constexpr uint64_t fcsr_register = 65;

uint64_t& register_of(cpu::Hart& hart, uint64_t number) {
    if (number < pc_register) {
        return hart.x[number];
    }
    if (number == pc_register) {
        return hart.pc;
    }
    return number < fcsr_register ? hart.f[number - pc_register - 1] : hart.fcsr;
}

std::string target_description() {
    const auto describe = [](const std::string& name, const std::string& type) {
        return "<reg name='" + name + "' bitsize='64' type='" + type + "'/>";
    };
    // Unless told otherwise, GDB assumes Linux and looks for its dynamic linker.
    std::string xml =
        "<target><architecture>riscv:rv64</architecture><osabi>none</osabi>"
        "<feature name='org.gnu.gdb.riscv.cpu'>";
    for (int number = 0; number < 32; ++number) {
        xml += describe("x" + std::to_string(number), "int");
    }
    xml += describe("pc", "code_ptr") + "</feature><feature name='org.gnu.gdb.riscv.fpu'>";
    for (int number = 0; number < 32; ++number) {
        xml += describe("f" + std::to_string(number), "ieee_double");
    }
    return xml + describe("fcsr", "int") + "</feature></target>";
}

std::string_view part_of(std::string_view whole, uint64_t offset, uint64_t size) {
    return whole.substr(std::min<uint64_t>(offset, whole.size()), std::min(size, largest_transfer));
}

// Answers qXfer.
std::string transfer(gdb::Scanner& packet, std::string_view whole) {
    const uint64_t offset = packet.number(",");
    const std::string_view part = part_of(whole, offset, packet.number());
    return packet.ok() ? (part.empty() ? "l" : "m") + gdb::escape(part) : error;
}

std::string file_result(uint64_t result, std::string_view data) {
    return "F" + gdb::hex(result) + ";" + gdb::escape(data);
}

// The protocol's struct stat, which is big-endian, with only its size set.
std::string file_status(uint64_t size) {
    constexpr size_t status_size = 64;
    constexpr size_t size_offset = 28;
    std::string status(status_size, '\0');
    const uint64_t swapped = __builtin_bswap64(size);
    std::memcpy(&status[size_offset], &swapped, sizeof(swapped));
    return status;
}

}  // namespace

GdbStub::GdbStub(const Surroundings& device, const std::unique_ptr<Chip>& chip)
    : device_(device), chip_(chip), hold_(device.pool) {
    device_.run_control.set_attached(true);
    code_objects_.refresh(target());
    stop(target().live_threads().back(), signal_trap);
}

GdbStub::~GdbStub() {
    detach();
}

void GdbStub::detach() {
    const ScopedHold hold(device_.pool);
    device_.run_control.set_attached(false);
    hold_.reset();
}

void GdbStub::receive(std::string_view bytes) {
    for (const char byte : bytes) {
        const gdb::Deframer::Event event = deframer_.push(byte);
        if (event == gdb::Deframer::Event::damaged_packet) {
            device_.host.send_to_debugger("-");
        } else if (event == gdb::Deframer::Event::packet) {
            device_.host.send_to_debugger("+");
            // GDB sends nothing but an interrupt while the cores run.
            if (const Reply reply = hold_ ? answer(gdb::Scanner(deframer_.payload())) : error) {
                send(*reply);
            }
        } else if (event == gdb::Deframer::Event::interrupt && !hold_ &&
                   device_.run_control.attached()) {
            hold_.emplace(device_.pool);
            send(stop(target().live_threads().back(), signal_interrupt));
        }
    }
}

void GdbStub::poll() {
    RunControl& cores = device_.run_control;
    if (hold_ || !cores.wants_attention()) {
        return;
    }
    hold_.emplace(device_.pool);
    if (const auto halt = cores.halt()) {
        using Reason = RunControl::Halt::Reason;
        send(stop(halt->thread,
                  halt->reason == Reason::fault ? signal_segmentation_fault : signal_trap,
                  halt->reason == Reason::breakpoint ? "swbreak:;" : ""));
        return;
    }
    cores.forget_dispatch();
    if (code_objects_.refresh(target())) {
        send(stop(control_thread, signal_trap, "library:;"));
    } else {
        hold_.reset();
    }
}

std::string GdbStub::stop(ThreadId thread, std::string_view signal, std::string_view detail) {
    stopped_thread_ = selected_thread_ = thread;
    stop_reply_ =
        "T" + std::string(signal) + "thread:" + gdb::hex(thread) + ";" + std::string(detail);
    return stop_reply_;
}

void GdbStub::send(std::string_view payload) const {
    device_.host.send_to_debugger(gdb::frame(payload));
}

GdbStub::Reply GdbStub::answer(gdb::Scanner packet) {
    if (packet.skip("vCont?")) {
        return "vCont;c;C;s;S";
    }
    if (packet.skip("vCont;")) {
        return resume(packet);
    }
    if (packet.skip("vFile:")) {
        return answer_file_request(packet);
    }
    // There is no process to kill.
    if (packet.skip("D") || packet.skip("vKill")) {
        detach();
        return "OK";
    }
    if (packet.skip("Z0,") || packet.skip("Z1,")) {
        return change_breakpoint(packet, true);
    }
    if (packet.skip("z0,") || packet.skip("z1,")) {
        return change_breakpoint(packet, false);
    }
    if (packet.skip("?")) {
        return stop_reply_;
    }
    if (packet.skip("g")) {
        return read_registers();
    }
    if (packet.skip("P")) {
        return write_register(packet);
    }
    if (packet.skip("m")) {
        return access_memory(packet, Access::read);
    }
    if (packet.skip("M")) {
        return access_memory(packet, Access::write);
    }
    if (packet.skip("H")) {
        return select_thread(packet);
    }
    if (packet.skip("T")) {
        return target().hart(packet.number()) != nullptr ? "OK" : error;
    }
    return answer_query(packet);
}

std::string GdbStub::answer_query(gdb::Scanner& packet) {
    if (packet.skip("qSupported")) {
        return "PacketSize=" + gdb::hex(gdb::largest_packet) +
               ";qXfer:features:read+;qXfer:libraries:read+;qXfer:threads:read+;swbreak+"
               ";vContSupported+";
    }
    if (packet.skip("qAttached")) {
        return "1";
    }
    if (packet.skip("qXfer:features:read:target.xml:")) {
        return transfer(packet, target_description());
    }
    if (packet.skip("qXfer:libraries:read::")) {
        return transfer(packet, code_objects_.list());
    }
    if (packet.skip("qXfer:threads:read::")) {
        return transfer(packet, list_threads());
    }
    return unsupported;
}

std::string GdbStub::answer_file_request(gdb::Scanner& packet) const {
    if (packet.skip("open:")) {
        const uint64_t number = code_objects_.number(gdb::from_hex(packet.until(',')).value_or(""));
        return number == 0 ? no_such_file : "F" + gdb::hex(number);
    }
    if (packet.skip("close:")) {
        return "F0";
    }
    if (packet.skip("fstat:")) {
        const std::string* file = code_objects_.contents(packet.number());
        const std::string status = file_status(file == nullptr ? 0 : file->size());
        return file == nullptr ? no_such_file : file_result(status.size(), status);
    }
    if (packet.skip("pread:")) {
        const std::string* file = code_objects_.contents(packet.number(","));
        const uint64_t size = packet.number(",");
        const uint64_t offset = packet.number();
        if (file == nullptr || !packet.ok()) {
            return no_such_file;
        }
        const std::string_view part = part_of(*file, offset, size);
        return file_result(part.size(), part);
    }
    return unsupported;
}

// "Hc" chooses the thread for packets that vCont replaces.
std::string GdbStub::select_thread(gdb::Scanner& packet) {
    if (packet.skip("g")) {
        const ThreadId thread = packet.number();
        if (thread != no_thread && target().hart(thread) == nullptr) {
            return error;
        }
        selected_thread_ = thread == no_thread ? stopped_thread_ : thread;
    }
    return "OK";
}

std::string GdbStub::read_registers() const {
    std::string digits;
    for (uint64_t number = 0; number <= fcsr_register; ++number) {
        const uint64_t value = register_of(*target().hart(selected_thread_), number);
        digits += gdb::to_hex({reinterpret_cast<const char*>(&value), sizeof(value)});
    }
    return digits;
}

std::string GdbStub::write_register(gdb::Scanner& packet) const {
    const uint64_t number = packet.number("=");
    const std::string bytes = gdb::from_hex(packet.rest()).value_or("");
    if (!packet.ok() || number > fcsr_register || bytes.size() != sizeof(uint64_t)) {
        return error;
    }
    std::memcpy(&register_of(*target().hart(selected_thread_), number), bytes.data(), bytes.size());
    return "OK";
}

std::string GdbStub::access_memory(gdb::Scanner& packet, Access direction) const {
    const bool reading = direction == Access::read;
    const uint64_t address = packet.number(",");
    const uint64_t size = packet.number(reading ? "" : ":");
    std::string bytes = reading ? std::string(std::min(size, largest_transfer), '\0')
                                : gdb::from_hex(packet.rest()).value_or("");
    if (!packet.ok() || (!reading && bytes.size() != size)) {
        return error;
    }
    const uint64_t moved =
        target().access(selected_thread_, address,
                        std::as_writable_bytes(std::span(bytes.data(), bytes.size())), direction);
    if (reading) {
        return moved == 0 ? error : gdb::to_hex({bytes.data(), moved});
    }
    return moved == size ? "OK" : error;
}

std::string GdbStub::change_breakpoint(gdb::Scanner& packet, bool insert) {
    const uint64_t address = packet.number(",");
    if (!packet.ok()) {
        return error;
    }
    if (insert) {
        device_.run_control.breakpoints.insert(address);
    } else {
        device_.run_control.breakpoints.erase(address);
    }
    return "OK";
}

std::string GdbStub::list_threads() const {
    std::vector<ThreadId> threads = target().live_threads();
    // It may have stepped over its exit.
    if (std::find(threads.begin(), threads.end(), stopped_thread_) == threads.end()) {
        threads.push_back(stopped_thread_);
    }
    std::string xml = "<threads>";
    for (const ThreadId thread : threads) {
        xml += "<thread id='" + gdb::hex(thread) + "' name='" + target().describe(thread) + "'/>";
    }
    return xml + "</threads>";
}

GdbStub::Reply GdbStub::resume(gdb::Scanner& packet) {
    RunControl::Plan plan;
    while (!packet.rest().empty()) {
        gdb::Scanner action(packet.until(';'));
        // A signal to deliver follows a capital letter, and means nothing here.
        const bool step = action.skip("s") || action.skip("S");
        action.until(':');
        const ThreadId thread = action.number();
        if (step) {
            plan.step = thread == no_thread ? selected_thread_ : thread;
        } else if (thread == no_thread) {
            plan.run_all = true;
        } else {
            plan.run.insert(thread);
        }
    }

    // GDB steps a thread alone to get it past a breakpoint. One that waits needs the others to run.
    if (plan.step != no_thread && !plan.run_all) {
        if (target().hart(plan.step) == nullptr) {
            return error;
        }
        const DebugTarget::Activity activity = target().activity(plan.step);
        if (activity == DebugTarget::Activity::idle) {
            return stop(plan.step, signal_trap);
        }
        plan.run_all = plan.quiet = activity == DebugTarget::Activity::waiting;
    }
    device_.run_control.resume(std::move(plan));
    hold_.reset();
    return std::nullopt;
}

}  // namespace vnpu::core
