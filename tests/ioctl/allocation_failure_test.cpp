// SPDX-License-Identifier: MIT
// Each allocation of each ioctl, and of probe, fails in turn.
#include <unistd.h>

#include <list>
#include <set>
#include <sstream>

#include "ioctl/support/test.h"

namespace vnpu::ioctl_test {
namespace {

// Where a function of the kernel or of a module starts and ends.
std::pair<uint64_t, uint64_t> extent_of(const std::string& function) {
    std::istringstream lines(read_file("/proc/kallsyms"));
    std::set<uint64_t> addresses;
    uint64_t start = 0;
    for (std::string line; std::getline(lines, line);) {
        // "ADDRESS TYPE NAME", then a tab if it is a module's.
        size_t digits = 0;
        const uint64_t address = std::stoull(line, &digits, 16);
        addresses.insert(address);
        if (std::string_view(line).substr(0, line.find('\t')).substr(digits + 3) == function) {
            start = address;
        }
    }
    const auto next = addresses.upper_bound(start);
    expect(start != 0 && next != addresses.end(), function + " in /proc/kallsyms");
    return {start, *next};
}

// Which allocations may fail, by the functions on their call stack.
struct Scope {
    const char* within = nullptr;
    // DMA-API debugging switches itself off when it cannot record a mapping.
    const char* except = "add_dma_entry";
    // Whether the caller does without what it cannot allocate.
    bool is_optional = false;
};

// Drives the kernel's fault injection for the calling thread.
class AllocationFailures {
public:
    explicit AllocationFailures(const Scope& scope = {}) : is_optional_(scope.is_optional) {
        if (!exists(control_path)) {
            SKIP("needs vnpu-vm --debug-kernel");
        }
        control_ = Fd(control_path, O_RDWR);
        for (const char* name : {"failslab/verbose", "failslab/ignore-gfp-wait",
                                 "fail_page_alloc/verbose", "fail_page_alloc/ignore-gfp-wait",
                                 "fail_page_alloc/min-order", "fail_usercopy/verbose"}) {
            set(name, 0);
        }
        filter("reject", scope.except);
        if (scope.within != nullptr) {
            filter("require", scope.within);
        }
    }

    // Runs `attempt` with its first allocation failing, then with its second, and so on, until it
    // gets through with none. `afterwards` learns whether each attempt succeeded.
    void in_turn(
        const std::function<Errno()>& attempt,
        const std::function<void(bool)>& afterwards = [](bool) {}) const {
        int failures = 0;
        for (int nth = 1;; ++nth) {
            arm(nth);
            const Errno error = attempt();
            const bool was_injected = disarm();
            // Copies to and from user memory are failed too.
            if (error != 0 && !(was_injected && (error == ENOMEM || error == EFAULT))) {
                expect_success(error,
                               "the attempt with allocation " + std::to_string(nth) + " failing");
            }
            failures += error != 0 || (is_optional_ && was_injected) ? 1 : 0;
            afterwards(error == 0);
            if (!was_injected) {
                break;
            }
        }
        CHECK(failures > 0);
    }

private:
    static constexpr const char* control_path = "/proc/thread-self/fail-nth";

    void set(const std::string& name, uint64_t value) {
        settings_.emplace_back("/sys/kernel/debug/" + name, std::to_string(value));
    }

    void filter(const std::string& rule, const std::string& function) {
        const auto [start, end] = extent_of(function);
        for (const char* source : {"failslab/", "fail_page_alloc/", "fail_usercopy/"}) {
            set(source + rule + "-start", start);
            set(source + rule + "-end", end);
        }
    }

    void arm(int nth) const {
        const std::string text = std::to_string(nth);
        expect(pwrite(control_.get(), text.data(), text.size(), 0) > 0, "fail-nth to be set");
    }

    bool disarm() const {
        char left = 0;
        const bool was_injected = pread(control_.get(), &left, 1, 0) == 1 && left == '0';
        // The failure that is still to come can hit this very write.
        while (pwrite(control_.get(), "0", 1, 0) != 1) {
        }
        return was_injected;
    }

    bool is_optional_;
    Fd control_;
    std::list<Setting> settings_;
};

}  // namespace

DRIVER_TEST("opening and creating objects survive each failed allocation",
            "[allocation][debug-kernel][scenario]") {
    const AllocationFailures failures;
    Context context;
    const std::string node = device.node();
    Mapping memory = Mapping::anonymous(3 * page);
    memory.fill(1);

    failures.in_turn([&] {
        const Fd file(open(node.c_str(), O_RDWR));
        return Errno::of(file.get());
    });
    for (const uint32_t placement : {in_vram, in_system}) {
        for (const uint32_t vm : {0U, context.vm()}) {
            failures.in_turn([&] {
                return context.attempt(drm_vnpu_bo_create{3 * page, placement, 0, vm});
            });
        }
    }
    failures.in_turn(
        [&] {
            return context.attempt(drm_vnpu_bo_userptr{pointer_to(memory.data()), memory.size()});
        },
        // DMA-API debugging objects to one page being mapped many times over.
        [&](bool /*succeeded*/) {
            memory = Mapping::anonymous(3 * page);
            memory.fill(1);
        });
    failures.in_turn([&] { return context.attempt(drm_vnpu_vm_create{}); });
    drm_vnpu_queue_create create = {context.vm()};
    failures.in_turn([&] { return context.attempt(create); },
                     [&](bool created) {
                         if (created) {
                             CHECK(context.run({}, {.queue = create.queue_id}) == 0);
                             context.call(drm_vnpu_queue_destroy{create.queue_id});
                         }
                     });
    CHECK(context.computes_correctly());
}

DRIVER_TEST("mapping and sharing survive each failed allocation",
            "[allocation][debug-kernel][scenario]") {
    const AllocationFailures failures;
    const Client client;
    const Client importer(Device::all().back());
    const uint32_t placement = GENERATE(in_vram, in_system);
    uint32_t handle = client.create_bo(page, placement);
    Fd dma_buf;
    const auto start_afresh = [&](bool /*succeeded*/) {
        handle = client.create_bo(page, placement);
    };

    failures.in_turn([&] { return client.attempt(drm_vnpu_bo_mmap_offset{handle}); }, start_afresh);
    const uint64_t offset = client.mmap_offset(handle);
    failures.in_turn([&] { return Mapping::attempt(client.fd(), offset, page); });
    // When only the answer is lost, the descriptor has been made all the same.
    const int next_descriptor = Fd(dup(client.fd())).get();
    failures.in_turn([&] { return client.attempt_export(handle, dma_buf); },
                     [&](bool exported) {
                         dma_buf = Fd();
                         close(next_descriptor);
                         start_afresh(exported);
                     });

    dma_buf = client.export_bo(client.create_bo(page, in_system));
    failures.in_turn([&] { return importer.attempt_import(dma_buf, handle); },
                     [&](bool imported) {
                         if (imported) {
                             importer.close_bo(handle);
                         }
                     });
}

DRIVER_TEST("a bind whose allocation fails happens wholly or not at all",
            "[allocation][debug-kernel][scenario]") {
    const AllocationFailures failures;
    Context context;
    const Buffer old_contents = context.allocate(4 * mib, in_vram);
    const Buffer new_contents = context.allocate(2 * page, GENERATE(in_vram, in_system));
    old_contents.fill(1);
    new_contents.fill(2);
    // It cuts one mapping in two, and splits two large pages.
    const uint64_t cut = spare_address + 2 * mib - page;
    const drm_vnpu_bind_op op = map_op(new_contents.handle, cut, 2 * page);
    const drm_vnpu_bind_op original = map_op(old_contents.handle, spare_address, 4 * mib);
    drm_vnpu_vm_bind bind = {.vm_id = context.vm(), .ops = array_of(&op)};

    context.bind(original);
    failures.in_turn([&] { return context.attempt(bind); },
                     [&](bool succeeded) {
                         const uint8_t first = context.peek(cut);
                         CHECK((first == 2 || (first == 1 && !succeeded)));
                         CHECK(uint8_t(context.peek(cut + page)) == first);
                         CHECK(uint8_t(context.peek(cut - page)) == 1);
                         CHECK(uint8_t(context.peek(cut + 2 * page)) == 1);
                         context.bind(unmap_op(spare_address, 4 * mib));
                         context.bind(original);
                     });

    const drm_vnpu_bind_op unmap = unmap_op(cut, 2 * page);
    failures.in_turn([&] { return context.attempt_bind(context.vm(), unmap); },
                     [&](bool /*succeeded*/) {
                         CHECK(uint8_t(context.peek(cut - page)) == 1);
                         CHECK(uint8_t(context.peek(cut + 2 * page)) == 1);
                         context.bind(unmap_op(spare_address, 4 * mib));
                         context.bind(original);
                     });
}

DRIVER_TEST("a submit whose allocation fails leaves no job behind",
            "[allocation][debug-kernel][scenario]") {
    const AllocationFailures failures;
    Context context;
    const Gate gate = context.gate();
    const drm_vnpu_sync input = {context.create_syncobj()};
    context.start(gate, {.queue = context.create_queue(), .signals = {input}});
    const drm_vnpu_sync outputs[] = {{context.create_syncobj()}, {context.create_syncobj(), 0, 1}};
    const drm_vnpu_submit submit = {
        .queue_id = context.queue(), .waits = array_of(&input), .signals = array_of(outputs, 2)};

    uint64_t jobs = 0;
    Errno error;
    failures.in_turn([&] { return error = context.attempt(submit); },
                     [&](bool succeeded) {
                         const uint64_t before = jobs;
                         jobs = context.call(drm_vnpu_queue_state{context.queue()}).submitted;
                         // EFAULT can also mean that only the answer was lost.
                         if (error != EFAULT) {
                             CHECK(jobs == before + (succeeded ? 1 : 0));
                         }
                     });
    gate.open();
    CHECK(context.wait({context.queue(), jobs}) == 0);
}

DRIVER_TEST("asking about objects and destroying them survive each failed allocation",
            "[allocation][debug-kernel][scenario]") {
    const AllocationFailures failures;
    Context context;
    const uint32_t handle = context.create_bo(page, in_vram);
    const auto check = [&](const auto& arguments) {
        failures.in_turn([&] { return context.attempt(arguments); });
    };
    uint64_t answer[64];
    check(drm_vnpu_query{
        .type = DRM_VNPU_QUERY_TIME, .size = sizeof(answer), .pointer = pointer_to(answer)});
    check(drm_vnpu_set_param{.param = DRM_VNPU_PARAM_KEEP_AWAKE, .value = 1});
    check(drm_vnpu_bo_info{handle});
    check(drm_vnpu_bo_label{handle});
    check(drm_vnpu_vm_state{
        .vm_id = context.vm(), .fault_size = sizeof(answer), .fault = pointer_to(answer)});
    check(drm_vnpu_queue_state{context.queue()});
    check(drm_vnpu_queue_wait{context.queue(), 0, context.submit({}).number, INT64_MAX});

    const auto check_destroy = [&](const auto& create) {
        auto arguments = create();
        failures.in_turn([&] { return context.attempt(arguments); },
                         [&](bool destroyed) {
                             // The object is gone already if only the answer was lost.
                             const Errno again = destroyed ? Errno{} : context.attempt(arguments);
                             CHECK((again == 0 || again == ENOENT));
                             arguments = create();
                         });
    };
    check_destroy([&] { return drm_gem_close{context.create_bo(page, in_system)}; });
    check_destroy([&] { return drm_vnpu_vm_destroy{context.create_vm()}; });
    check_destroy([&] { return drm_vnpu_queue_destroy{context.create_queue()}; });
}

DRIVER_TEST("probe survives each failed allocation", "[allocation][debug-kernel][scenario][slow]") {
    // Every call of probe's that allocates. The kernel's filter can spare one function at a time.
    const Scope stage = GENERATE(values<Scope>({
        // If this fails, Linux 6.12 puts its error pointer as if it were a device.
        {"__devm_drm_dev_alloc", "drm_sysfs_minor_alloc"},
        {"alloc_workqueue"},
        {"__drmm_add_action"},
        {"vnpu_coredump_init"},
        {"vnpu_hw_init"},
        {"vnpu_vram_init"},
        {"vnpu_sysmem_init"},
        {"vnpu_fw_init"},
        // Linux goes on without these files, and then warns that it cannot remove them.
        {"pci_request_irq", "register_irq_proc"},
        {"vnpu_hwmon_init"},
        {"drm_dev_register"},
        {.within = "vnpu_debugfs_init", .is_optional = true},
    }));
    INFO("within " << stage.within);
    const AllocationFailures failures(stage);
    device.unbind();
    failures.in_turn(
        [&] {
            // The kernel's own layers turn a failed allocation into all kinds of error.
            return device.attempt_bind() == 0 ? Errno{} : Errno{ENOMEM};
        },
        [&](bool succeeded) {
            REQUIRE(device.is_bound() == succeeded);
            if (succeeded) {
                // The driver core carries on without a node that it could not make.
                CHECK((!exists(device.node()) || Context().computes_correctly()));
                device.unbind();
            }
        });
}

}  // namespace vnpu::ioctl_test
