// SPDX-License-Identifier: MIT
// Probing with a firmware file that is not right.
#include <unistd.h>

#include <cstring>

#include "ioctl/support/test.h"

namespace vnpu::ioctl_test {
namespace {

const std::string firmware_directory = "/lib/firmware/";
const std::string test_file = "vnpu/under-test.bin";

// Binds the driver with `contents` as its firmware, expects that to fail, and returns the log.
std::string failed_probe(const Device& device, const std::string* contents) {
    const std::string path = firmware_directory + test_file;
    if (contents != nullptr) {
        write_file(path, *contents);
    }
    const Setting name(module_parameter("firmware"), test_file);
    if (device.is_bound()) {
        device.unbind();
    }
    KernelLog log;
    CHECK(device.attempt_bind() != 0);
    unlink(path.c_str());
    CHECK_FALSE(device.is_bound());
    CHECK(paths_matching(device.sysfs("accel/accel*")).empty());
    return log.text();
}

std::string good_firmware() {
    return read_file(firmware_directory + VNPU_FW_FILE_NAME);
}

// Makes the checksum right again after an edit.
void seal(std::string& contents) {
    constexpr uint32_t polynomial = 0xedb88320;
    constexpr size_t at = offsetof(vnpu_fw_image_header, checksum);
    uint32_t crc = ~0U;
    for (const char byte : contents.substr(at + sizeof(crc))) {
        crc ^= static_cast<uint8_t>(byte);
        for (int bit = 0; bit < 8; ++bit) {
            crc = crc >> 1 ^ ((crc & 1) != 0 ? polynomial : 0);
        }
    }
    crc = ~crc;
    std::memcpy(&contents[at], &crc, sizeof(crc));
}

void set_word(std::string& contents, size_t offset, uint32_t value) {
    std::memcpy(&contents[offset], &value, sizeof(value));
}

void check_message(const std::string& log, const std::string& cause) {
    CAPTURE(log, cause);
    CHECK(contains(log, test_file));
    CHECK(contains(log, cause));
}

}  // namespace

DRIVER_TEST("a missing firmware file fails the probe, with its name", "[firmware]") {
    check_message(failed_probe(device, nullptr), "missing");
}

DRIVER_TEST("a truncated firmware file fails the probe, and says so", "[firmware]") {
    std::string contents = good_firmware();
    const size_t header = sizeof(vnpu_fw_image_header);
    contents.resize(GENERATE_COPY(size_t{10}, header, contents.size() - 1));
    check_message(failed_probe(device, &contents), "truncated");
}

DRIVER_TEST("a corrupt firmware file fails the probe, and says so", "[firmware]") {
    std::string contents = good_firmware();
    contents[GENERATE_COPY(offsetof(vnpu_fw_image_header, version), contents.size() - 1)] ^= 1;
    check_message(failed_probe(device, &contents), "checksum");
}

DRIVER_TEST("a firmware file whose sizes are impossible fails the probe", "[firmware]") {
    constexpr uint32_t header = sizeof(vnpu_fw_image_header);
    constexpr uint32_t too_much = VNPU_FW_MAX_PAYLOAD + 1;
    const struct {
        uint32_t header, payload, file;
        const char* cause;
    } lies[] = {
        {header - 1, 101, header + 100, "is corrupt: a header of"},
        {header, 0, header, "is corrupt: a header of"},
        {header, 99, header + 100, "is corrupt: a header of"},
        {header, too_much, header + too_much, "is corrupt: a header of"},
        {UINT32_MAX, header + 101, header + 100, "truncated"},  // the sum wraps to the file's size
    };
    for (const auto& lie : lies) {
        CAPTURE(lie.header, lie.payload, lie.file);
        std::string contents = good_firmware();
        contents.resize(lie.file);
        set_word(contents, offsetof(vnpu_fw_image_header, header_size), lie.header);
        set_word(contents, offsetof(vnpu_fw_image_header, payload_size), lie.payload);
        seal(contents);
        check_message(failed_probe(device, &contents), lie.cause);
    }
}

DRIVER_TEST("firmware with a longer header and an unprintable version runs", "[firmware]") {
    constexpr size_t header = sizeof(vnpu_fw_image_header);
    constexpr size_t version_size = sizeof(vnpu_fw_image_header::version);
    std::string contents = good_firmware();
    contents.insert(header, 24, '\xff');
    set_word(contents, offsetof(vnpu_fw_image_header, header_size), header + 24);
    contents.replace(offsetof(vnpu_fw_image_header, version), version_size, version_size, '\n');
    seal(contents);
    write_file(firmware_directory + test_file, contents);
    const Setting name(module_parameter("firmware"), test_file);
    device.unbind();
    const Errno error = device.attempt_bind();
    unlink((firmware_directory + test_file).c_str());
    REQUIRE(error == 0);
    CHECK(Context(device).properties().firmware_version == std::string(version_size, '?'));
    device.unbind();
}

DRIVER_TEST("firmware for a later protocol fails the probe, and says so", "[firmware]") {
    std::string contents = good_firmware();
    set_word(contents, offsetof(vnpu_fw_image_header, protocol_version),
             VNPU_FW_PROTOCOL_VERSION + VNPU_VERSION(1, 0));
    seal(contents);
    check_message(failed_probe(device, &contents), "protocol");
}

DRIVER_TEST("firmware that reports no progress fails the probe, and says so", "[firmware]") {
    std::string contents = good_firmware();
    set_word(contents, offsetof(vnpu_fw_image_header, protocol_version), VNPU_VERSION(1, 0));
    seal(contents);
    check_message(failed_probe(device, &contents), "speaks protocol 1.0");
}

DRIVER_TEST("firmware that crashes as it boots fails the probe, with the cause", "[firmware]") {
    std::string contents = good_firmware();
    const size_t size = contents.size();
    contents.resize(sizeof(vnpu_fw_image_header));
    contents.resize(size);
    seal(contents);
    const std::string messages = failed_probe(device, &contents);
    CAPTURE(messages);
    CHECK(contains(messages, vnpu_fault_cause_text(VNPU_FAULT_ILLEGAL_INSTRUCTION)));
}

DRIVER_TEST("a file that is not firmware fails the probe, and says so", "[firmware]") {
    const std::string contents(page, 'x');
    check_message(failed_probe(device, &contents), "not vnpu firmware");
}

}  // namespace vnpu::ioctl_test
