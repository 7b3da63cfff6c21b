// SPDX-License-Identifier: MIT
// The roofs of the roofline plot. The device is as fast as its host, so they are measured.
#pragma once

#include <string>
#include <vector>

namespace vnpu::prof {

struct Roofs {
    struct Arithmetic {
        const char* type;
        double operations_per_ns;
    };

    double bytes_per_ns;
    std::vector<Arithmetic> arithmetic;
};

// Runs a large copy on the tiles and large matrix products, and reads their counters.
Roofs measure_roofs(const std::string& pci_address);

}  // namespace vnpu::prof
