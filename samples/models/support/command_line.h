// SPDX-License-Identifier: MIT
// The samples' command lines. CLI11 is slow to compile, so only command_line.cpp includes it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace vnpu::samples {

class CommandLine {
public:
    CommandLine(const std::string& program, const std::string& description);
    ~CommandLine();

    // A name without dashes is a required operand. An option's default is the variable's value.
    void add(const std::string& name, std::string& text, const std::string& help);
    void add(const std::string& name, std::vector<std::string>& texts, const std::string& help);
    void add(const std::string& name, int& number, int least, int most, const std::string& help);
    void add(const std::string& name, float& number, const std::string& help);  // not negative
    void add(const std::string& name, bool& flag, const std::string& help);

    // Parses, runs `body`, prints the cause of any failure and returns the exit status.
    int run(int argc, const char* const* argv, const std::function<void()>& body);

private:
    std::unique_ptr<CLI::App> app_;
};

}  // namespace vnpu::samples
