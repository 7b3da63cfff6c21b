// SPDX-License-Identifier: MIT
// Classifies the Fashion-MNIST test set on the NPU.
#include <array>
#include <cstring>

#include <fmt/core.h>

#include <vnpu/graph.hpp>

#include "support/command_line.h"
#include "support/files.h"
#include "support/posix/outputs.h"
#include "support/ranking.h"
#include "support/stopwatch.h"

namespace vnpu::samples {
namespace {

constexpr size_t side = 28;
constexpr size_t image_size = side * side;
constexpr std::array class_names = {"T-shirt/top", "trouser", "pullover", "dress", "coat",
                                    "sandal",      "shirt",   "sneaker",  "bag",   "ankle boot"};
constexpr size_t classes = class_names.size();
constexpr const char* images_file = "/t10k-images-idx3-ubyte.gz";
constexpr const char* labels_file = "/t10k-labels-idx1-ubyte.gz";

struct Options {
    std::string model;
    std::string data = "/usr/share/datasets/fashion-mnist";
    std::string logits;
    int batch = 250;
    int show = 4;
};

// The bytes of an IDX file, whose header is a type code, a rank and big-endian extents.
std::vector<uint8_t> read_idx(const std::string& path, char rank, size_t item_size) {
    const std::string file = read_file(path);
    const size_t header = 4 + 4 * static_cast<size_t>(rank);
    if (file.size() <= header || !file.starts_with(std::string{0, 0, 8, rank})) {
        throw std::runtime_error(path + " is not an IDX file of bytes with the expected rank");
    }
    size_t count = 0;
    for (size_t i = 4; i < 8; ++i) {
        count = count << 8 | static_cast<uint8_t>(file[i]);
    }
    if (file.size() - header != count * item_size) {
        throw std::runtime_error(
            fmt::format("{} does not hold {} items of {} bytes", path, count, item_size));
    }
    std::vector<uint8_t> items(count * item_size);
    std::memcpy(items.data(), &file[header], items.size());
    return items;
}

struct TestSet {
    explicit TestSet(const std::string& folder)
        : pixels(read_idx(folder + images_file, 3, image_size)),
          labels(read_idx(folder + labels_file, 1, 1)) {
        if (pixels.size() != labels.size() * image_size ||
            *std::max_element(labels.begin(), labels.end()) >= classes) {
            throw std::runtime_error("the labels in " + folder + " do not fit its images");
        }
    }

    std::vector<uint8_t> pixels;
    std::vector<uint8_t> labels;
};

// Through a table, because an emulated CPU is slow at floating point.
void scale_pixels(const std::vector<uint8_t>& pixels, float* scaled) {
    std::array<float, 256> table{};
    for (size_t level = 0; level < table.size(); ++level) {
        table[level] = static_cast<float>(level) / 255;
    }
    std::transform(pixels.begin(), pixels.end(), scaled, [&](uint8_t p) { return table[p]; });
}

// Draws images side by side. A character is two pixels tall.
void draw(const TestSet& set, const std::vector<size_t>& guesses, size_t first, size_t count) {
    constexpr std::string_view shades = " .:-=+*#%@";
    for (size_t y = 0; y < side; y += 2) {
        std::string line;
        for (size_t image = first; image < first + count; ++image) {
            const uint8_t* row = &set.pixels[image * image_size + y * side];
            for (size_t x = 0; x < side; ++x) {
                line += shades[(row[x] + row[x + side]) * shades.size() / 512];
            }
            line += "  ";
        }
        fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
    }
    for (size_t image = first; image < first + count; ++image) {
        fmt::print("{:^30}", fmt::format("NPU: {}", class_names[guesses[image]]));
    }
    fmt::print("\n");
    for (size_t image = first; image < first + count; ++image) {
        fmt::print("{:^30}", fmt::format("label: {}", class_names[set.labels[image]]));
    }
    fmt::print("\n\n");
}

void classify(const Options& options) {
    const Model model(options.model);
    posix::Paths sources = {options.model, options.data + images_file, options.data + labels_file};
    for (const std::string& file : model.files()) {
        sources.emplace_back(file);
    }
    posix::check_replaceable(options.logits, sources);
    const TestSet set(options.data);
    const size_t count = set.labels.size();

    const Context context = Context::get_default();
    const vnpu_device_properties device = context.device().properties();
    fmt::print("device: {} at {}, {} tiles, {} MiB\n\n", device.name, device.pci_address,
               device.tile_count, device.memory_size >> 20);

    const Stream stream(context);
    const Executable executable(model, context);
    const Buffer<float> images(context, count * image_size, VNPU_MEMORY_HOST);
    const Buffer<float> logits(context, count * classes, VNPU_MEMORY_HOST);
    const Buffer<float> batch(context, options.batch * image_size);
    scale_pixels(set.pixels, images.data());

    // Everything is queued without waiting: the stream keeps the copies and the runs in order.
    const Stopwatch stopwatch;
    for (size_t first = 0; first < count; first += options.batch) {
        const size_t size = std::min<size_t>(options.batch, count - first);
        const auto extent = static_cast<int64_t>(size);
        stream.copy(batch.data(), &images[first * image_size], size * image_size * sizeof(float));
        executable.bind_input(model.find_input("image"),
                              dense_tensor(batch.data(), {extent, 1, side, side}));
        executable.run(stream);
        const vnpu_tensor output = executable.output(0);
        if (output.type != VNPU_TYPE_F32 || output.rank != 2 || output.shape[0] != extent ||
            output.shape[1] != classes) {
            throw std::runtime_error(options.model + " does not give float32[batch,10]");
        }
        stream.copy(&logits[first * classes], output.data, size * classes * sizeof(float));
    }
    stream.synchronize();
    const double seconds = stopwatch.seconds();

    std::vector<size_t> guesses(count);
    double correct = 0;
    for (size_t i = 0; i < count; ++i) {
        guesses[i] = largest({&logits[i * classes], classes}, 1)[0];
        correct += guesses[i] == set.labels[i] ? 1 : 0;
    }
    constexpr size_t across = 2;
    const size_t shown = std::min<size_t>(options.show, count);
    for (size_t first = 0; first < shown; first += across) {
        draw(set, guesses, first, std::min(across, shown - first));
    }
    const auto total = static_cast<double>(count);
    fmt::print("accuracy: {:.2f}%\n", 100 * correct / total);
    fmt::print("{} images in {:.2f} s: {:.0f} images per second\n", count, seconds,
               total / seconds);

    if (!options.logits.empty()) {
        const vnpu_tensor all = dense_tensor(logits.data(), {static_cast<int64_t>(count), classes});
        check(vnpu_tensor_save(options.logits.c_str(), &all));
    }
}

}  // namespace
}  // namespace vnpu::samples

int main(int argc, char** argv) {
    using namespace vnpu::samples;
    Options options;
    CommandLine line("vnpu-fashion-mnist", "Classifies the Fashion-MNIST test set on the NPU.");
    line.add("model", options.model, "Such as samples/models/fashion-mnist.onnx");
    line.add("--data", options.data, "The folder with the gzipped IDX files");
    line.add("--batch", options.batch, 1, 10000, "Images in one run");
    line.add("--show", options.show, 0, 10000, "Images to draw");
    line.add("--logits", options.logits, "Write all logits to this .npy file");
    return line.run(argc, argv, [&] { classify(options); });
}
