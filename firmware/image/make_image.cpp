// SPDX-License-Identifier: MIT
// A build step, for the host: puts the image header in front of the firmware's payload.
#include <zlib.h>

#include <cstddef>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <iterator>
#include <string>

#include <vnpu/hw/firmware.h>

int main(int argc, char** argv) {
    if (argc != 3) {
        std::fprintf(stderr, "usage: %s PAYLOAD IMAGE\n", argv[0]);
        return 2;
    }
    std::ifstream input(argv[1], std::ios::binary);
    const std::string payload(std::istreambuf_iterator<char>(input), {});
    if (payload.empty() || payload.size() > VNPU_FW_MAX_PAYLOAD) {
        std::fprintf(stderr, "%s is missing, empty or too large\n", argv[1]);
        return 1;
    }

    const vnpu_fw_image_header header{.magic = VNPU_FW_IMAGE_MAGIC,
                                      .header_size = sizeof(header),
                                      .payload_size = static_cast<uint32_t>(payload.size()),
                                      .protocol_version = VNPU_FW_PROTOCOL_VERSION,
                                      .version = VNPU_FIRMWARE_VERSION};
    std::string image =
        std::string(reinterpret_cast<const char*>(&header), sizeof(header)) + payload;
    constexpr size_t covered_from = offsetof(vnpu_fw_image_header, header_size);
    const auto checksum = static_cast<uint32_t>(crc32_z(
        0, reinterpret_cast<const Bytef*>(&image[covered_from]), image.size() - covered_from));
    std::memcpy(&image[offsetof(vnpu_fw_image_header, checksum)], &checksum, sizeof(checksum));

    if (!(std::ofstream(argv[2], std::ios::binary) << image << std::flush)) {
        std::perror(argv[2]);
        return 1;
    }
    return 0;
}
