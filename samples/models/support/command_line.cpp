// SPDX-License-Identifier: MIT
#include "support/command_line.h"

#include <CLI/CLI.hpp>

namespace vnpu::samples {

CommandLine::CommandLine(const std::string& program, const std::string& description)
    : app_(std::make_unique<CLI::App>(description, program)) {
    app_->set_version_flag("--version", program + " " VNPU_SAMPLES_VERSION);
    app_->failure_message([](const CLI::App* app, const CLI::Error& error) {
        return app->get_name() + ": " + error.what() + " (see --help)\n";
    });
}

CommandLine::~CommandLine() = default;

void CommandLine::add(const std::string& name, std::string& text, const std::string& help) {
    app_->add_option(name, text, help)->capture_default_str()->required(!name.starts_with('-'));
}

void CommandLine::add(const std::string& name, std::vector<std::string>& texts,
                      const std::string& help) {
    // A list that allows extra arguments would split a text like "[a, b]" into a list.
    app_->add_option(name, texts, help)
        ->allow_extra_args(false)
        ->expected(1, 1 << 20)
        ->required(!name.starts_with('-'));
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
        app_->parse(argc, argv);
        body();
        return EXIT_SUCCESS;
    } catch (const CLI::ParseError& error) {
        return app_->exit(error) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
    } catch (const std::exception& error) {
        std::cerr << app_->get_name() << ": " << error.what() << '\n';
        return EXIT_FAILURE;
    }
}

}  // namespace vnpu::samples
