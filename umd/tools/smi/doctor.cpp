// SPDX-License-Identifier: MIT
#include "smi/doctor.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <fmt/format.h>

#include <vnpu/hw/firmware.h>
#include <vnpu/vnpu.hpp>

#include "common/devices.h"
#include "hal/drm/file.h"
#include "hal/drm/sysfs.h"

namespace vnpu::smi {
namespace {

namespace fs = std::filesystem;
using namespace hal::drm;

constexpr uint64_t job_timeout_ns = 20'000'000'000;

// Empty if it cannot be read.
std::string contents(const fs::path& path) {
    std::ostringstream text;
    text << std::ifstream(path, std::ios::binary).rdbuf();
    return text.str();
}

std::string first_line(const fs::path& path) {
    const std::string text = contents(path);
    return text.substr(0, text.find('\n'));
}

bool is_there(const fs::path& path) {
    return access(path.c_str(), F_OK) == 0;
}

std::string kernel_release() {
    utsname system{};
    uname(&system);
    return system.release;
}

std::string bind_command(const std::string& address) {
    return fmt::format("`echo {} | sudo tee /sys/bus/pci/drivers/vnpu/bind`", address);
}

// Unlike a reload, it works while the module is in use, and leaves other devices alone.
std::string rebind_command(const std::string& address) {
    return fmt::format(
        "`echo {0} | sudo tee /sys/bus/pci/drivers/vnpu/unbind && "
        "echo {0} | sudo tee /sys/bus/pci/drivers/vnpu/bind`",
        address);
}

std::string reload_command() {
    return "`sudo rmmod vnpu && sudo modprobe vnpu`";
}

Finding check_presence(const std::vector<std::string>& addresses) {
    if (!is_there("/sys/bus")) {
        return {"device", "sysfs is not mounted", "Run `sudo mount -t sysfs sysfs /sys`."};
    }
    if (addresses.empty()) {
        return {"device",
                fmt::format("this machine has no PCI device {:04x}:{:04x}", VNPU_PCI_VENDOR_ID,
                            VNPU_PCI_DEVICE_ID),
                "The device exists only in a VM. Run your program with `vnpu-vm -- COMMAND`, or "
                "start your own guest with qemu-system-vnpu and `-device vnpu`."};
    }
    return {"device", fmt::to_string(fmt::join(addresses, ", "))};
}

Finding check_module() {
    if (is_module_loaded()) {
        return {"module", "vnpu is loaded"};
    }
    const std::string release = kernel_release();
    if (strverscmp(release.c_str(), "6.12") < 0) {
        return {"module", fmt::format("Linux {} is too old for the driver", release),
                "Boot Linux 6.12 or later, and install vnpu-dkms."};
    }
    return {"module", "vnpu is not loaded",
            fmt::format("Run `sudo modprobe vnpu`. If that finds no module, install vnpu-dkms and "
                        "linux-headers-{}.",
                        release)};
}

// What is wrong with the file, if the driver would refuse it.
std::optional<std::string> find_damage(const std::string& image) {
    vnpu_fw_image_header header{};
    std::memcpy(&header, image.data(), std::min(image.size(), sizeof header));
    if (image.size() >= sizeof header.magic && header.magic != VNPU_FW_IMAGE_MAGIC) {
        return "is not vnpu firmware";
    }
    if (image.size() <
        std::max<uint64_t>(sizeof header, 0ull + header.header_size + header.payload_size)) {
        return "is truncated";
    }
    if (header.header_size < sizeof header || header.payload_size == 0 ||
        header.payload_size > VNPU_FW_MAX_PAYLOAD ||
        image.size() != 0ull + header.header_size + header.payload_size) {
        return "is corrupt";
    }
    constexpr size_t checked_from = offsetof(vnpu_fw_image_header, header_size);
    if (header.checksum != crc32_z(0, reinterpret_cast<const Bytef*>(image.data()) + checked_from,
                                   image.size() - checked_from)) {
        return "is corrupt";
    }
    if (VNPU_VERSION_MAJOR(header.protocol_version) !=
        VNPU_VERSION_MAJOR(VNPU_FW_PROTOCOL_VERSION)) {
        return "is for another version of the driver";
    }
    return std::nullopt;
}

// Looks where the kernel does, in its order.
Finding check_firmware_file() {
    const std::string name = first_line("/sys/module/vnpu/parameters/firmware");
    const std::string release = kernel_release();
    const std::string remedy =
        fmt::format("Install vnpu-firmware, or copy vnpu.bin to /lib/firmware/{}. Then run {}.",
                    name, reload_command());
    for (const std::string& folder :
         {first_line("/sys/module/firmware_class/parameters/path"),
          "/lib/firmware/updates/" + release, std::string("/lib/firmware/updates"),
          "/lib/firmware/" + release, std::string("/lib/firmware")}) {
        const std::string path = fmt::format("{}/{}", folder, name);
        if (folder.empty()) {
            continue;
        }
        if (access(path.c_str(), R_OK) == 0) {
            if (const std::optional<std::string> damage = find_damage(contents(path))) {
                return {"firmware", fmt::format("{} {}", path, *damage), remedy};
            }
            return {"firmware", path + " is intact"};
        }
        if (is_there(path) || is_there(path + ".xz") || is_there(path + ".zst")) {
            return {"firmware", path + " is there, but was not checked"};
        }
    }
    return {"firmware", fmt::format("/lib/firmware/{} is missing", name), remedy};
}

Finding explain_unbound(const std::string& address) {
    std::error_code error;
    const fs::path other = fs::read_symlink(sysfs_path(address, "driver"), error).filename();
    if (!error) {
        return {"driver", fmt::format("{} belongs to the driver {}", address, other.string()),
                fmt::format("Run `echo {} | sudo tee {}`, and then {}.", address,
                            sysfs_path(address, "driver/unbind"), bind_command(address))};
    }
    return {"driver", fmt::format("{} is not bound to vnpu", address),
            fmt::format("Run {}. If that fails, `sudo dmesg | grep vnpu` says why.",
                        bind_command(address))};
}

bool is_listed_in(const group& members, const std::string& user) {
    for (char** member = members.gr_mem; *member; ++member) {
        if (*member == user) {
            return true;
        }
    }
    return false;
}

Finding explain_refusal(const std::string& node) {
    struct stat status {};
    if (stat(node.c_str(), &status) != 0) {
        return {"permissions", fmt::format("cannot reach {}: {}", node, std::strerror(errno)),
                "Run `sudo chmod 755 /dev/accel`."};
    }
    const passwd* account = getpwuid(geteuid());
    const std::string user = account ? account->pw_name : fmt::to_string(geteuid());
    const group* owner = getgrgid(status.st_gid);
    const std::string group_name = owner ? owner->gr_name : fmt::to_string(status.st_gid);
    const std::string text = fmt::format("{} may not open {} (group {}, mode {:o})", user, node,
                                         group_name, status.st_mode & 0777);
    constexpr mode_t group_access = S_IRGRP | S_IWGRP;
    if (status.st_gid == 0 || (status.st_mode & group_access) != group_access) {
        return {"permissions", text,
                fmt::format("Give it to the render group: install vnpu's udev rule or, until the "
                            "next boot, run `sudo chgrp render {0} && sudo chmod 660 {0}`.",
                            node)};
    }
    if (getegid() == status.st_gid || group_member(status.st_gid)) {
        return {"permissions", text, "Allow the device in this container or service."};
    }
    if (owner && is_listed_in(*owner, user)) {
        return {"permissions", text, "Log in again: you joined the group after this login."};
    }
    return {"permissions", text,
            fmt::format("Run `sudo usermod -aG {} {}`, and log in again.", group_name, user)};
}

Finding check_access(const std::string& address, const std::string& node) {
    if (const posix::UniqueFd file(open(node.c_str(), O_RDWR | O_CLOEXEC)); file) {
        return {"permissions", node + " can be opened"};
    }
    const int code = errno;
    if (code == EACCES || code == EPERM) {
        return explain_refusal(node);
    }
    if (code == ENOENT) {
        return {"node", node + " does not exist",
                "Mount devtmpfs on /dev or, in a container, pass the device in."};
    }
    return {"driver", fmt::format("{} cannot be opened: {}", address, std::strerror(code)),
            fmt::format("Run {}. `sudo dmesg | grep vnpu` says why the driver gave it up.",
                        rebind_command(address))};
}

Finding check_job(const std::string& address) {
    constexpr uint32_t pattern = 0x55504e56;
    try {
        const Device device = tools::find_device(address);
        const Context context(device);
        const Stream stream(context);
        const Buffer<uint32_t> word(context, 1, VNPU_MEMORY_HOST);
        stream.fill(word.data(), pattern, 1);
        if (!stream.synchronize_for(job_timeout_ns) || *word.data() != pattern) {
            throw Error(VNPU_ERROR_DEVICE_LOST, address + " did not do a small job");
        }
        return {"runtime", fmt::format("{} ran a job on firmware {}", address,
                                       device.properties().firmware_version)};
    } catch (const Error& error) {
        if (error.status() == VNPU_ERROR_OUT_OF_DEVICE_MEMORY) {
            return {"runtime", error.what(), "End a process that holds memory; see `vnpu-smi`."};
        }
        for (const char* variable : {"VNPU_BACKEND", "VNPU_VISIBLE_DEVICES"}) {
            if (std::getenv(variable)) {
                return {"runtime", error.what(), fmt::format("Unset {}.", variable)};
            }
        }
        return {"runtime", error.what(),
                fmt::format("Run {}. `sudo dmesg | grep vnpu` may say what went wrong.",
                            rebind_command(address))};
    }
}

}  // namespace

std::vector<Finding> diagnose() {
    std::vector<Finding> findings;
    const auto passes = [&](Finding finding) {
        return findings.emplace_back(std::move(finding)).is_ok();
    };
    const std::vector<std::string> addresses = present_devices();
    if (!passes(check_presence(addresses)) || !passes(check_module())) {
        return findings;
    }
    // The driver reads the file once. It may have done so in an initramfs, or outside a container.
    Finding firmware = check_firmware_file();
    if (!firmware.is_ok() && bound_devices().size() == addresses.size()) {
        firmware = {"firmware", "it is loaded, although " + firmware.text};
    }
    if (!passes(std::move(firmware))) {
        return findings;
    }
    for (const std::string& address : addresses) {
        const std::optional<std::string> node = find_node(address);
        if (!node) {
            passes(explain_unbound(address));
            continue;
        }
        passes({"driver", fmt::format("{} is {}", address, *node)});
        if (passes(check_access(address, *node))) {
            passes(check_job(address));
        }
    }
    return findings;
}

}  // namespace vnpu::smi
