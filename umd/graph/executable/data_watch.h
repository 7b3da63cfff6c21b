// SPDX-License-Identifier: MIT
// Turns what an operator notes of bad data into the failure of a run.
//
// Plans hold the record's address, so all runs share it, and good data costs them no command. It is
// cleared only while the device is idle. Until then, what it shows counts against every run in
// flight.
#pragma once

#include <vnpu/vnpu.hpp>

#include "graph/model.h"

namespace vnpu::graph {

class DataWatch {
public:
    // How the runs since the record was last cleared have ended. Thread-safe.
    class Verdict;

    // While one lives, this thread's waits are an executable's own, and report no run's bad data.
    class InternalWaits {
    public:
        InternalWaits();
        InternalWaits(const InternalWaits&) = delete;
        ~InternalWaits();
    };

    DataWatch(std::shared_ptr<const Model> model, vnpu_context context);
    DataWatch(const DataWatch&) = delete;
    ~DataWatch();

    vnpu_data_error* record() const { return &page_.data()->record; }
    bool has_found() const;

    // Call it while no run is in flight, and the context lives. It makes the record ready again.
    void conclude();

    // The work so far on `stream` becomes the latest run. One that `takes_outputs` of the run
    // before fails with that run, unless the caller has heard of it.
    void watch_run(vnpu_stream stream, bool takes_outputs);

    // Throws the failure of the latest run, which must be concluded.
    void report() const;

    // Throws what the setup of the weights, which is over, has met.
    void report_setup() const;

    // Throws if what the CPU has just read of mapped memory did not come from the device.
    void check_device_is_present() const;

private:
    struct Page {
        uint64_t witness;
        vnpu_data_error record;
    };

    std::shared_ptr<const Model> model_;
    Buffer<Page> page_;
    std::shared_ptr<Verdict> open_;
    std::shared_ptr<Verdict> latest_;
};

}  // namespace vnpu::graph
