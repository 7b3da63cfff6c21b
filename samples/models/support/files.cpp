// SPDX-License-Identifier: MIT
#include "support/files.h"

#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <memory>
#include <system_error>

namespace vnpu::samples {

std::string read_file(const std::string& path) {
    constexpr unsigned chunk = 1 << 20;
    constexpr size_t max_size = 1 << 30;

    const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
    if (!file) {
        throw std::system_error(errno, std::generic_category(), path);
    }
    gzbuffer(file.get(), chunk / 4);
    std::string contents;
    for (int count = chunk; count == chunk;) {
        const size_t size = contents.size();
        if (size >= max_size) {
            throw std::runtime_error(path + ": larger than 1 GiB");
        }
        contents.resize(size + chunk);
        count = gzread(file.get(), &contents[size], chunk);
        contents.resize(size + std::max(count, 0));
    }
    int status = Z_OK;
    const char* problem = gzerror(file.get(), &status);  // starts with the path
    if (status != Z_OK) {
        throw std::runtime_error(problem);
    }
    return contents;
}

std::string model_file(const std::string& folder, const std::string& name) {
    std::string path = folder + "/" + name;
    if (access(path.c_str(), F_OK) != 0) {
        throw std::runtime_error(folder + " is not a model folder with " + name +
                                 " (scripts/fetch-model makes them)");
    }
    return path;
}

}  // namespace vnpu::samples
