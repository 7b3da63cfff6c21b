// SPDX-License-Identifier: MIT
// Any ONNX, .vnpu or tensor file. It is refused with a reason, or else it works: a model that loads
// is compiled and run on the simulator, where its kernels must stay inside their buffers.
#include <xxhash.h>

#include <vnpu/graph.hpp>

#include "fuzz/target.h"
#include "support/posix/files.h"

namespace vnpu::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr size_t largest_input = 16 << 10;
constexpr int64_t most_input_elements = 1 << 16;

const posix::TemporaryDirectory& folder() {
    static const posix::TemporaryDirectory made;
    return made;
}

// A fault spoils a context, so each is used until then.
struct Npu {
    Context context{
        Device::at(0),
        {.wait_mode = VNPU_WAIT_SLEEP, .memory_limit = 32 << 20, .time_limit_ns = 200'000'000}};
    Stream stream{context};
};

std::optional<Npu>& npu() {
    static auto* const kept = new std::optional<Npu>;
    return *kept;
}

template <typename Use>
bool unless_refused(const Use& use) {
    try {
        return use();
    } catch (const Error& error) {
        const std::string message = error.what();
        require(error.status() != VNPU_ERROR_INTERNAL, "an error has a reason: " + message);
        if (error.status() == VNPU_ERROR_FAULT || error.status() == VNPU_ERROR_TIME_LIMIT) {
            npu().reset();
        }
        const bool is_the_datas_fault = message.find("out of range") != std::string::npos;
        require(error.status() != VNPU_ERROR_FAULT || is_the_datas_fault,
                "no model makes our kernels fault: " + message);
        return false;
    }
}

// Zeros are valid as indices, and bytes of 1 or 2 as most other things.
std::optional<HostTensor> small_input(const vnpu_value_info& input, size_t variant) {
    std::vector<int64_t> shape(input.shape, input.shape + input.rank);
    int64_t elements = 1;
    for (int64_t& extent : shape) {
        extent = extent < 0 ? 2 : extent;
        elements *= std::min(extent, most_input_elements + 1);
        if (extent > most_input_elements || elements > most_input_elements) {
            return std::nullopt;
        }
    }
    HostTensor values(input.type, shape);
    if (input.type == VNPU_TYPE_I64) {
        std::ranges::fill(values.elements<int64_t>(), static_cast<int64_t>(variant % 3));
    }
    return values;
}

bool run_model(const Model& model, size_t variant) {
    // A loop may be endless, rightly.
    if (model.explain().find("loop(") != std::string::npos) {
        return true;
    }
    if (!npu()) {
        npu().emplace();
    }
    const Executable executable(model, npu()->context);
    uint32_t index = 0;
    for (const vnpu_value_info& input : model.inputs()) {
        const std::optional<HostTensor> values = small_input(input, variant);
        if (!values) {
            return true;
        }
        executable.set_input(index++, *values);
    }
    executable.run(npu()->stream);
    npu()->stream.synchronize();
    return true;
}

bool run_onnx(std::string_view input) {
    return unless_refused(
        [&] { return run_model(Model(folder().write("model", input)), input.size()); });
}

// The graph runs from its offset to the end of the file, whatever the mutation did to its length.
std::string with_right_checksum(std::string file) {
    struct Place {
        uint64_t offset, size, checksum;
    };
    constexpr size_t place_at = 16;
    if (file.size() >= place_at + sizeof(Place)) {
        std::string_view fields = std::string_view(file).substr(place_at);
        const uint64_t offset = take<Place>(fields).offset;
        if (offset <= file.size()) {
            const uint64_t size = file.size() - offset;
            file.replace(place_at, sizeof(Place),
                         bytes_of(Place{offset, size, XXH64(&file[offset], size, 0)}));
        }
    }
    return file;
}

bool run_compiled_model(std::string_view input) {
    return run_onnx(with_right_checksum(std::string(input)));
}

bool run_tensor_file(std::string_view input) {
    HostTensor loaded;
    const auto load = [&] {
        loaded = HostTensor::load(folder().write("tensor", input));
        return true;
    };
    if (!unless_refused(load)) {
        return false;
    }
    loaded.save(folder().file("saved.npy"));
    const HostTensor again = HostTensor::load(folder().file("saved.npy"));
    require(again.shape() == loaded.shape(), "a tensor keeps its shape");
    require(!is_in_numpy(loaded.type()) ||
                (again.type() == loaded.type() &&
                 std::memcmp(again.data(), loaded.data(), loaded.size_bytes()) == 0),
            "a tensor keeps its values");
    return true;
}

// From ONNX's own test data, and from the folder in which `make fuzz` has our tests leave theirs.
std::vector<fs::path> samples(std::string_view extension, size_t wanted) {
    std::vector<fs::path> found;
    const char* ours = std::getenv("VNPU_FUZZ_SAMPLES");
    for (const char* root : {VNPU_ONNX_TEST_DATA, ours}) {
        if (root == nullptr) {
            continue;
        }
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root)) {
            if (entry.path().extension() == extension && entry.is_regular_file() &&
                entry.file_size() <= largest_input) {
                found.push_back(entry.path());
            }
        }
    }
    std::ranges::sort(found);
    return spread(found, wanted);
}

std::vector<std::string> onnx_files(size_t wanted) {
    std::vector<std::string> all;
    for (const fs::path& path : samples(".onnx", wanted)) {
        all.push_back(posix::read_file(path));
    }
    return all;
}

std::vector<std::string> compiled_files(size_t wanted) {
    std::vector<std::string> all;
    for (const fs::path& path : samples(".onnx", wanted)) {
        if (unless_refused([&] { return Model(path).save(folder().file("saved.vnpu")), true; })) {
            all.push_back(posix::read_file(folder().file("saved.vnpu")));
        }
    }
    return all;
}

std::vector<std::string> tensor_files(size_t wanted) {
    std::vector<std::string> all;
    for (const fs::path& path : samples(".npy", wanted / 3)) {
        all.push_back(posix::read_file(path));
    }
    for (const fs::path& path : samples(".pb", wanted / 3)) {
        all.push_back(posix::read_file(path));
        if (run_tensor_file(all.back())) {
            all.push_back(posix::read_file(folder().file("saved.npy")));
        }
    }
    return all;
}

}  // namespace

const Target onnx{"onnx", largest_input, onnx_files, run_onnx};
const Target compiled_model{"compiled-model", largest_input, compiled_files, run_compiled_model};
const Target tensor_file{"tensor-file", largest_input, tensor_files, run_tensor_file};

}  // namespace vnpu::fuzz
