// SPDX-License-Identifier: MIT
#include "provider.h"

#include "partition.h"
#include "placement.h"

namespace vnpu::ort {
namespace {

// ONNX Runtime keeps a provider's options among the session's, behind its name in lower case.
constexpr std::string_view option_prefix = "ep.vnpuexecutionprovider.";

[[noreturn]] void refuse_option(const std::string& message) {
    throw Error(VNPU_ERROR_INVALID_ARGUMENT, provider_name + (": " + message));
}

vnpu_data_type parse_precision(const std::string& text, const Device& device) {
    if (text == "bf16" && !device.has_extension(VNPU_EXTENSION_BF16)) {
        refuse_option("precision bf16 needs a device of generation 2");
    }
    if (text == "fp16" || text == "bf16") {
        return text == "fp16" ? VNPU_TYPE_F16 : VNPU_TYPE_BF16;
    }
    if (text != "fp32") {
        refuse_option("precision is \"" + text + "\", but must be fp32, fp16 or bf16");
    }
    return VNPU_TYPE_NONE;
}

vnpu_model_options read_options(const OrtSessionOptions& session, const Device& device) {
    OrtKeyValuePairs* entries = nullptr;
    Ort::ThrowOnError(Ort::GetApi().GetSessionOptionsConfigEntries(&session, &entries));
    vnpu_model_options options{};
    for (const auto& [key, text] : Ort::KeyValuePairs(entries).GetKeyValuePairs()) {
        if (!key.starts_with(option_prefix)) {
            continue;
        }
        const std::string name = key.substr(option_prefix.size());
        if (name == "precision") {
            options.precision = parse_precision(text, device);
        } else if (name != "device_id") {  // ONNX Runtime has chosen the device by it
            refuse_option("there is no option \"" + name + "\"; there are precision and device_id");
        }
    }
    return options;
}

}  // namespace

Provider::Provider(Device device, const OrtSessionOptions& options, const OrtLogger* logger)
    : OrtEp{.ort_version_supported = api_version},
      logger_(logger),
      options_(read_options(options, device)),
      device_(device) {
    GetName = [](const OrtEp*) noexcept { return provider_name; };
    GetCapability = [](OrtEp* self, const OrtGraph* graph,
                       OrtEpGraphSupportInfo* support) noexcept {
        return to_status([&] { static_cast<Provider*>(self)->claim(graph, support); });
    };
    Compile = [](OrtEp* self, const OrtGraph** graphs, const OrtNode** fused_nodes, size_t count,
                 OrtNodeComputeInfo** results, OrtNode** /*context_nodes*/) noexcept {
        return to_status([&] {
            static_cast<Provider*>(self)->compile({graphs, count}, fused_nodes, results);
        });
    };
    ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** partitions, size_t count) noexcept {
        for (OrtNodeComputeInfo* partition : std::span(partitions, count)) {
            delete static_cast<Partition*>(partition);
        }
    };
}

void Provider::claim(const OrtGraph* original, OrtEpGraphSupportInfo* support) {
    if (const Ort::ConstGraph source(original); !source.GetParentNode()) {
        for (const Ort::ConstValueInfo& input : source.GetInputs()) {
            model_inputs_.insert(input.GetName());
        }
    }
    const Graph graph(original);
    const Placement placement = place(graph, device_);
    for (const auto& [node, reason] : placement.refused) {
        log(logger_, ORT_LOGGING_LEVEL_INFO,
            node->onnx.op_type + " \"" + node->onnx.name + "\" does not run on the NPU: " + reason);
    }
    // The executable holds the weights, so ONNX Runtime may free its own.
    const OrtNodeFusionOptions fusion{.ort_version_supported = api_version,
                                      .drop_constant_initializers = true};
    for (const Nodes& group : placement.groups) {
        std::vector<const OrtNode*> originals;
        originals.reserve(group.size());
        for (const Node* node : group) {
            originals.push_back(node->original);
        }
        Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(
            support, originals.data(), originals.size(), &fusion));
    }
}

void Provider::compile(std::span<const OrtGraph* const> graphs, const OrtNode* const* fused_nodes,
                       OrtNodeComputeInfo** results) {
    std::vector<std::unique_ptr<Partition>> partitions;
    partitions.reserve(graphs.size());
    for (size_t index = 0; index < graphs.size(); ++index) {
        partitions.push_back(std::make_unique<Partition>(std::make_unique<Graph>(graphs[index]),
                                                         Ort::ConstNode(fused_nodes[index]),
                                                         model_inputs_, options_, device_));
    }
    for (size_t index = 0; index < graphs.size(); ++index) {
        results[index] = partitions[index].release();
    }
}

}  // namespace vnpu::ort
