// SPDX-License-Identifier: MIT
// Names what is in JPEG and PNG images, with an ImageNet classifier on the NPU.
#include <cmath>

#include <fmt/core.h>

#include <vnpu/graph.hpp>

#include "support/command_line.h"
#include "support/image.h"
#include "support/json_file.h"
#include "support/ranking.h"

namespace vnpu::samples {
namespace {

struct Options {
    std::string folder;
    std::vector<std::string> images;
    int top = 5;
};

// What the model expects of an image, and the names of its outputs.
struct Classifier {
    size_t size;
    double crop;
    Filter filter;
    std::array<float, 3> mean;
    std::array<float, 3> deviation;
    std::vector<std::string> labels;
};

Classifier read_classifier(const std::string& path) {
    Classifier result = from_json_file(path, [](const nlohmann::json& file) {
        return Classifier{
            file.at("size"),
            file.at("crop").is_null() ? 0 : file.at("crop").get<double>(),
            file.at("interpolation") == "bicubic" ? Filter::bicubic : Filter::bilinear,
            file.at("mean"),
            file.at("std"),
            file.at("labels")};
    });
    if (result.size < 1 || result.size > 4096 || (result.crop != 0 && result.crop < 0.01)) {
        throw std::runtime_error(path + ": size must be 1 to 4096, and crop at least 0.01");
    }
    return result;
}

// One plane for each colour.
std::vector<float> normalise(const Image& image, const Classifier& classifier) {
    std::vector<float> planes;
    planes.reserve(3 * image.pixels.size());
    for (size_t channel = 0; channel < 3; ++channel) {
        std::array<float, 256> table{};
        for (size_t level = 0; level < table.size(); ++level) {
            table[level] = (static_cast<float>(level) / 255 - classifier.mean[channel]) /
                           classifier.deviation[channel];
        }
        for (const auto& pixel : image.pixels) {
            planes.push_back(table[pixel[channel]]);
        }
    }
    return planes;
}

void print_best(const std::vector<float>& logits, const Classifier& classifier, size_t count) {
    if (logits.empty() || logits.size() != classifier.labels.size()) {
        throw std::runtime_error(fmt::format("the model has {} outputs, but there are {} labels",
                                             logits.size(), classifier.labels.size()));
    }
    const std::vector<size_t> best = largest(logits, count);
    float total = 0;
    for (const float logit : logits) {
        total += std::exp(logit - logits[best[0]]);
    }
    for (const size_t index : best) {
        fmt::print("  {:6.2f}%  {}\n", 100 * std::exp(logits[index] - logits[best[0]]) / total,
                   classifier.labels[index]);
    }
}

void classify(const Options& options) {
    const Classifier classifier = read_classifier(model_file(options.folder, "classifier.json"));
    std::vector<Image> images;
    images.reserve(options.images.size());
    for (const std::string& path : options.images) {
        images.push_back(
            fit_square(load_image(path), classifier.size, classifier.crop, classifier.filter));
    }

    const Context context = Context::get_default();
    const Stream stream(context);
    const Executable executable(Model(model_file(options.folder, "model.onnx")), context);
    const auto side = static_cast<int64_t>(classifier.size);
    for (size_t i = 0; i < images.size(); ++i) {
        executable.set_input(0, normalise(images[i], classifier).data(), {1, 3, side, side});
        executable.run(stream);
        const std::vector<float> logits = executable.read_output<float>(0);
        fmt::print("{}\n", options.images[i]);
        print_best(logits, classifier, options.top);
    }
}

}  // namespace
}  // namespace vnpu::samples

int main(int argc, char** argv) {
    using namespace vnpu::samples;
    Options options;
    CommandLine line("vnpu-classify", "Names what is in images, on the NPU.");
    line.add("model", options.folder, "A folder from scripts/fetch-model, such as resnet18's");
    line.add("images", options.images, "JPEG or PNG files");
    line.add("--top", options.top, 1, 1000, "Labels to print for each image");
    return line.run(argc, argv, [&] { classify(options); });
}
