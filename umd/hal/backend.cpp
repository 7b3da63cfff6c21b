// SPDX-License-Identifier: MIT
// Chooses the back end.
#include "hal/drm/backend.h"

#include <dlfcn.h>

#include <cstdlib>
#include <string_view>

#include <fmt/core.h>

#include "hal/device.h"
#include "hal/sim/module.h"

namespace vnpu::hal {
namespace {

// The module is looked for only beside this library, so an installed runtime cannot pick one up.
std::unique_ptr<Backend> load_sim_backend() {
    Dl_info self{};
    dladdr(reinterpret_cast<void*>(&load_sim_backend), &self);
    std::string path = self.dli_fname ? self.dli_fname : "";
    path.erase(path.rfind('/') + 1);
    path += sim_module_name;

    void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* entry = module ? dlsym(module, "vnpu_sim_create_backend") : nullptr;
    if (!entry) {
        throw Error(ErrorKind::no_device,
                    fmt::format("VNPU_BACKEND=sim works only in a build tree, with the target "
                                "vnpu_sim built: {}",
                                dlerror()));
    }
    return std::unique_ptr<Backend>(reinterpret_cast<decltype(&vnpu_sim_create_backend)>(entry)());
}

}  // namespace

std::unique_ptr<Backend> create_backend() {
    const char* variable = secure_getenv("VNPU_BACKEND");
    const std::string_view name = variable ? variable : "";
    if (name.empty() || name == "drm") {
        return drm::create_backend();
    }
    if (name == "sim") {
        return load_sim_backend();
    }
    throw Error(ErrorKind::invalid_argument,
                fmt::format("VNPU_BACKEND is \"{}\", but must be drm or sim", name));
}

}  // namespace vnpu::hal
