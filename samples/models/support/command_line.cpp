// SPDX-License-Identifier: MIT
#include "support/command_line.h"

#include <CLI/CLI.hpp>

#include "support/posix/outputs.h"

namespace vnpu::samples {
namespace {

// CLI11 takes a text like "[a, b]" for a list. A leading NUL, which no argument has, prevents that.
std::string shielded(const std::string& text) {
    return text.starts_with('[') ? '\0' + text : text;
}

std::string unshielded(const std::string& text) {
    return text.starts_with('\0') ? text.substr(1) : text;
}

}  // namespace

CommandLine::CommandLine(const std::string& program, const std::string& description)
    : app_(std::make_unique<CLI::App>(description, program)) {
    app_->set_version_flag("--version", program + " " VNPU_SAMPLES_VERSION);
    app_->failure_message([](const CLI::App* app, const CLI::Error& error) {
        return app->get_name() + ": " + error.what() + " (see --help)\n";
    });
}

CommandLine::~CommandLine() = default;

void CommandLine::add(const std::string& name, std::string& text, const std::string& help) {
    app_->add_option(name, text, help)
        ->transform(unshielded)
        ->capture_default_str()
        ->required(!name.starts_with('-'));
}

void CommandLine::add(const std::string& name, std::vector<std::string>& texts,
                      const std::string& help) {
    app_->add_option(name, texts, help)->transform(unshielded)->required(!name.starts_with('-'));
}

void CommandLine::add(const std::string& name, int& number, int least, int most,
                      const std::string& help) {
    app_->add_option(name, number, help)
        ->capture_default_str()
        ->check(CLI::Range(least, most).description(""));
}

void CommandLine::add(const std::string& name, float& number, const std::string& help) {
    app_->add_option(name, number, help)
        ->capture_default_str()
        ->check(CLI::Range(0.0, 1000.0).description(""));
}

void CommandLine::add(const std::string& name, bool& flag, const std::string& help) {
    app_->add_flag(name, flag, help);
}

int CommandLine::run(int argc, const char* const* argv, const std::function<void()>& body) {
    try {
        std::vector<std::string> last_first;
        for (int i = argc - 1; i > 0; --i) {
            last_first.push_back(shielded(argv[i]));
        }
        int status = EXIT_SUCCESS;
        try {
            app_->parse(last_first);
            body();
        } catch (const CLI::ParseError& error) {
            status = app_->exit(error) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
        }
        posix::finish_standard_output();
        return status;
    } catch (const std::exception& error) {
        std::cerr << app_->get_name() << ": " << error.what() << '\n';
        return EXIT_FAILURE;
    }
}

}  // namespace vnpu::samples
