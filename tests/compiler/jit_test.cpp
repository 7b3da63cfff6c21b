// SPDX-License-Identifier: MIT
// The JIT and its cache, without a device.
#include "compiler/jit/jit.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <random>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "compiler/fatbin/container.h"
#include "compiler/fatbin/image.h"
#include "compiler/jit/cache.h"
#include "compiler/toolchain/helper.h"
#include "gen2_kernels.vnpubin.h"
#include "ir_kernels.vnpubin.h"
#include "language_kernels.vnpubin.h"
#include "workspace.h"

using namespace vnpu;
using Catch::Matchers::ContainsSubstring;
using jit::Origin;
using test::Workspace;
namespace fs = std::filesystem;

namespace {

constexpr fatbin::SectionKind code_kind = fatbin::SectionKind::elf;

std::span<const std::byte> ir_only() {
    return std::as_bytes(std::span(ir_kernels, ir_kernels_size));
}

jit::Code load(std::vector<jit::Constant> constants = {}) {
    return jit::code_from_fatbin(ir_only(), 2, std::move(constants));
}

std::string compiled_elf() {
    const auto file = std::as_bytes(std::span(gen2_kernels, gen2_kernels_size));
    return jit::code_from_fatbin(file, 2, {}).bytes;
}

jit::Digest key(int number) {
    return jit::Digest().add(std::to_string(number));
}

}  // namespace

TEST_CASE_METHOD(Workspace, "a specialisation constant is folded into the code") {
    const auto code_with = [](char steps) {
        const jit::Source source = {"k.cpp", R"(#include <vnpu/kernel/specialization.h>
            VNPU_SPECIALIZATION_CONSTANT(char, steps, 1);
            [[gnu::used, gnu::retain]] const char* f() { return steps ? "slow path" : "fast path"; })"};
        return jit::code_from_source(source, 2, {{"steps", {steps}}}).bytes;
    };
    CHECK_THAT(code_with(0), ContainsSubstring("fast path") && !ContainsSubstring("slow path"));
    CHECK_THAT(code_with(2), ContainsSubstring("slow path") && !ContainsSubstring("fast path"));
}

TEST_CASE_METHOD(Workspace, "a wrong specialisation constant is refused, and nothing is cached") {
    const std::pair<std::vector<jit::Constant>, const char*> cases[] = {
        {{{"fatcor", "1234"}}, "no specialisation constant \"fatcor\"; it has factor, bias"},
        {{{"bias", "1234"}}, "\"bias\" takes 8 bytes, not 4"},
        {{{"factor", "1234"}, {"factor", "1234"}}, "given twice"},
        {{{"factor", ""}}, "given 0 bytes"},
        {{{"a[]={1};int b", "1"}}, "cannot name"},
    };
    for (const auto& [constants, cause] : cases) {
        CHECK_THROWS_WITH(load(constants), ContainsSubstring(cause));
    }
    CHECK(entries().empty());

    const auto without_any = std::as_bytes(std::span(language_kernels, language_kernels_size));
    CHECK_THROWS_WITH(jit::code_from_fatbin(without_any, 2, {{"factor", "1234"}}),
                      ContainsSubstring("it has none"));
}

TEST_CASE_METHOD(Workspace, "a source is compiled again when its text, flags or headers change") {
    write("my headers/size.h", "#define SIZE 10\n");
    jit::Source source = {"k.cpp",
                          "#include <size.h>\n[[gnu::retain, gnu::used]] char bytes[SIZE * TIMES];",
                          {"-Imy headers", "-DTIMES=1"}};
    const auto size = [&](Origin expected) {
        const jit::Code code = jit::code_from_source(source, 2, {});
        CHECK(code.origin == expected);
        return fatbin::Image::from_elf(posix::bytes_of(code.bytes)).globals().at(0).size;
    };
    CHECK(size(Origin::compiled) == 10);
    CHECK(size(Origin::cached) == 10);
    write("my headers/size.h", "#define SIZE 20\n");
    CHECK(size(Origin::compiled) == 20);
    source.options[1] = "-DTIMES=3";
    CHECK(size(Origin::compiled) == 60);
    source.options.insert(source.options.begin(), "-Iearlier");
    CHECK(size(Origin::compiled) == 60);
    write("earlier/size.h", "#define SIZE 30\n");
    CHECK(size(Origin::compiled) == 90);
    source.text = "[[gnu::retain, gnu::used]] char bytes[9];";
    CHECK(size(Origin::compiled) == 9);
}

TEST_CASE_METHOD(Workspace, "a file that the assembler includes is never stale") {
    const jit::Source source = {
        "k.cpp", R"(asm(".section .rodata.x, \"aR\"\n.incbin \"data\"");)", {"-Imine"}};
    for (const char* text : {"first contents", "second contents"}) {
        write("mine/data", text);
        CHECK_THAT(jit::code_from_source(source, 2, {}).bytes, ContainsSubstring(text));
    }
}

TEST_CASE_METHOD(Workspace, "precompiling the kernel headers never changes what a source means") {
    const auto code = [](const std::string& first_line, std::vector<std::string> options) {
        const std::string text = first_line + R"(
            #include <vnpu/kernel/kernel.h>
            VNPU_KERNEL(k, int* p) { assert(*p != VALUE); *p = sizeof(int_fast8_t); })";
        options.emplace_back("-g0");
        return jit::code_from_source({"k.cpp", text, options}, 2, {}).bytes;
    };
    const std::vector<std::string> cases[] = {{"-DVALUE=1"},
                                              {"-DVALUE=2"},
                                              {"-DVALUE=2", "-DNDEBUG"},
                                              {"-DVALUE=3", "-O1"},
                                              {"-DVALUE=3", "-Imine"}};
    for (const std::vector<std::string>& options : cases) {
        CAPTURE(options);
        CHECK((code("// precompiled", options) == code("#define PARSED", options)));
    }
    CHECK_THAT(code("#define NDEBUG", {"-DVALUE=1"}), !ContainsSubstring("!= VALUE"));
    write("mine/stdint.h", "#error my own");
    CHECK_THROWS_WITH(code("", {"-DVALUE=3", "-Imine"}), ContainsSubstring("my own"));
}

TEST_CASE_METHOD(Workspace, "processes that start together compile once between them") {
    const std::string helper = toolchain::helper_program();
    set_variable("VNPU_COMPILER_HELPER",
                 write_script("helper", "echo >>runs; exec '" + helper + "' \"$@\""));
    std::vector<pid_t> children(6);
    for (pid_t& child : children) {
        child = fork();
        if (child != 0) {
            continue;
        }
        try {
            _exit(fatbin::Image::from_elf(posix::bytes_of(load().bytes)).find_kernel("compute")
                      ? 0
                      : 1);
        } catch (...) {
            _exit(2);
        }
    }
    for (const pid_t child : children) {
        int status = -1;
        waitpid(child, &status, 0);
        CHECK(status == 0);
    }
    CHECK(posix::read_file("runs") == "\n");

    // Another compiler may make better code.
    set_variable("VNPU_COMPILER_HELPER", helper);
    CHECK(load().origin == Origin::compiled);
    CHECK(entries().size() == 1);
}

TEST_CASE_METHOD(Workspace, "a damaged entry of the cache is rebuilt") {
    const std::string elf = load().bytes;
    const fs::path path = entries().at(0);
    const std::string sound = posix::read_file(path);
    std::string flipped = sound;
    flipped[flipped.size() / 2] ^= 1;
    fs::create_directory("other");
    jit::Cache("other", 1 << 20).store(key(0), code_kind, 2, {compiled_elf()});
    const std::string misplaced = posix::read_file(entries("other").at(0));

    for (const std::string& damaged : {std::string(), sound.substr(0, 999), flipped, misplaced}) {
        write(path, damaged);
        const jit::Code code = load();
        CHECK(code.origin == Origin::compiled);
        CHECK((code.bytes == elf));
        CHECK(load().origin == Origin::cached);
    }
}

TEST_CASE_METHOD(Workspace, "the cache keeps to its size by dropping what was used longest ago") {
    const jit::CacheEntry entry = {compiled_elf()};
    const uint64_t capacity = (entry.bytes.size() + 400) * 7 / 2;
    const std::string abandoned = "cache/" + key(9).text() + ".vnpubin.partial-1";
    const auto long_ago = fs::file_time_type::clock::now() - std::chrono::hours(24);
    for (const std::string& name : {abandoned, std::string("cache/notes.txt")}) {
        write(name, std::string(capacity, 'x'));
        fs::last_write_time(name, long_ago);
    }

    const jit::Cache cache("cache", capacity);
    for (int i = 0; i < 3; ++i) {
        cache.store(key(i), code_kind, 2, entry);
        fs::last_write_time("cache/" + key(i).text() + ".vnpubin",
                            long_ago + std::chrono::hours(i));
    }
    CHECK(cache.find(key(0)));
    cache.store(key(3), code_kind, 2, entry);
    CHECK(entries().size() == 3);
    CHECK_FALSE(cache.find(key(1)));
    CHECK(fs::exists("cache/notes.txt"));
    CHECK_FALSE(fs::exists(abandoned));

    // An entry cannot stand in for another.
    fs::rename("cache/" + key(0).text() + ".vnpubin", "cache/" + key(1).text() + ".vnpubin");
    CHECK_FALSE(cache.find(key(1)));
}

TEST_CASE_METHOD(Workspace, "the cache follows no link, and waits for no FIFO") {
    const jit::CacheEntry entry = {std::string(300, 'x')};
    const auto path_of = [](int number) { return "cache/" + key(number).text() + ".vnpubin"; };
    const auto long_ago = std::chrono::floor<std::chrono::seconds>(
        fs::file_time_type::clock::now() - std::chrono::hours(24));
    fs::create_directory("cache");
    const jit::Cache cache("cache", 10'000);
    cache.store(key(0), code_kind, 2, entry);
    fs::rename(path_of(0), "mine");
    fs::last_write_time("mine", long_ago);
    const std::string mine = posix::read_file("mine");
    write("large", std::string(20'000, 'x'));

    fs::create_symlink("../mine", path_of(0));
    fs::create_symlink("../mine", path_of(1));
    fs::create_symlink("../absent", path_of(2));
    REQUIRE(mkfifo(path_of(3).c_str(), 0600) == 0);
    fs::create_symlink("../large", path_of(4));
    fs::create_symlink("../absent", "cache/vnpu-jit.lock");
    fs::remove("cache/vnpu-jit.room");
    fs::create_hard_link("mine", "cache/vnpu-jit.room");
    for (int i = 0; i < 4; ++i) {
        const jit::Cache::Claim claim = cache.claim(key(i), std::chrono::seconds(1));
        CHECK_FALSE(cache.find(key(i)));
        cache.store(key(i), code_kind, 2, entry);
        CHECK(fs::is_regular_file(fs::symlink_status(path_of(i))));
    }
    CHECK(entries().size() == 5);  // the large file does not count
    CHECK(cache.find(key(3)));
    CHECK((posix::read_file("mine") == mine));
    CHECK((fs::last_write_time("mine") == long_ago));
    CHECK_FALSE(fs::exists("absent"));
}

TEST_CASE_METHOD(Workspace,
                 "the JIT gives the back end's warnings, and refuses flags it would lose") {
    const auto log_with = [](const char* flag) {
        const char* text =
            "[[gnu::used, gnu::retain]] void f(int i) { volatile char a[999]; a[i] = 0; }";
        return jit::code_from_source({"k.cpp", text, {flag}}, 2, {}).log;
    };
    CHECK_THAT(log_with("-Wframe-larger-than=99"), ContainsSubstring("warning: "));
    CHECK_THROWS_WITH(log_with("-fstack-usage"), ContainsSubstring("not supported"));
    CHECK_THROWS_WITH(log_with("-gdwarf-aranges"), ContainsSubstring("only vnpu-cc"));
}

TEST_CASE_METHOD(Workspace, "many small entries never take the cache past its size") {
    constexpr uint64_t capacity = 40'000;
    const jit::Cache cache("cache", capacity);
    write("cache/vnpu-jit.room", "damaged, and so made again");
    for (int i = 0; i < 120; ++i) {
        cache.store(key(i), code_kind, 2, {std::string(300, 'x')});
        uint64_t total = 0;
        for (const fs::path& entry : entries()) {
            total += fs::file_size(entry);
        }
        REQUIRE(total <= capacity);
    }
    CHECK(entries().size() > 60);
}

TEST_CASE_METHOD(Workspace, "a cache on a full disk costs only time") {
    CHECK(load().origin == Origin::compiled);
    const auto previous = std::signal(SIGXFSZ, SIG_IGN);
    rlimit usual{};
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit tiny = {100, usual.rlim_max};
    setrlimit(RLIMIT_FSIZE, &tiny);
    const Origin origins[] = {load({{"factor", "1234"}}).origin, load({{"factor", "1234"}}).origin,
                              load().origin};
    setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, previous);
    CHECK(std::to_array(origins) == std::array{Origin::compiled, Origin::compiled, Origin::cached});
    CHECK(entries().size() == 1);
}

TEST_CASE_METHOD(Workspace, "the environment places, sizes and switches off the cache") {
    const auto stored_in = [&](const std::string& folder) {
        jit::Cache::from_environment().store(key(0), code_kind, 2, {compiled_elf()});
        const bool stored = entries(folder).size() == 1;
        fs::remove_all(folder);
        return stored;
    };
    for (const char* too_small : {"0", "1k"}) {
        set_variable("VNPU_JIT_CACHE_SIZE", too_small);
        CHECK_FALSE(stored_in("cache"));
    }
    for (const char* wrong : {"lots", "-1", "1.5G", "99999999999999G"}) {
        set_variable("VNPU_JIT_CACHE_SIZE", wrong);
        CHECK_THROWS_WITH(load(), ContainsSubstring("VNPU_JIT_CACHE_SIZE"));
    }
    set_variable("VNPU_JIT_CACHE_SIZE", "1M");
    CHECK(stored_in("cache"));

    set_variable("VNPU_JIT_CACHE", "/dev/null/cache");
    CHECK(load().origin == Origin::compiled);

    set_variable("VNPU_JIT_CACHE", std::nullopt);
    set_variable("XDG_CACHE_HOME", fs::absolute("xdg"));
    CHECK(stored_in("xdg/vnpu-jit"));
    set_variable("XDG_CACHE_HOME", std::nullopt);
    set_variable("HOME", fs::absolute("home"));
    CHECK(stored_in("home/.cache/vnpu-jit"));

    const std::string spare = "vnpu-jit-" + std::to_string(geteuid());
    set_variable("HOME", "/dev/null");
    set_variable("TMPDIR", fs::current_path());
    CHECK(stored_in(spare));
    fs::create_directory(spare);
    fs::permissions(spare, fs::perms::all);
    CHECK_FALSE(stored_in(spare));
}

TEST_CASE_METHOD(Workspace, "compiling works in a process that ignores its children") {
    const auto previous = std::signal(SIGCHLD, SIG_IGN);
    CHECK_NOTHROW(load());
    CHECK_THROWS_WITH(jit::code_from_source({"k.cpp", "nonsense"}, 2, {}),
                      ContainsSubstring("k.cpp:1:1: error"));
    std::signal(SIGCHLD, previous);
}

TEST_CASE_METHOD(Workspace, "randomly damaged IR is refused, or gives an image that loads") {
    set_variable("VNPU_JIT_TIMEOUT", "10");
    std::vector<fatbin::Section> sections = fatbin::parse(ir_only());
    const std::string bitcode(posix::text_of(sections[0].data));
    std::mt19937 random(1);
    int refused = 0;
    for (int round = 0; round < 16; ++round) {
        std::string damaged = bitcode;
        for (int i = 0; i <= round; ++i) {
            damaged[4 + random() % (damaged.size() - 4)] = static_cast<char>(random());
        }
        sections[0].data = posix::bytes_of(damaged);
        try {
            const jit::Code code = jit::code_from_fatbin(fatbin::serialize(sections), 2, {});
            CHECK(fatbin::Image::from_elf(posix::bytes_of(code.bytes)).size() > 0);
        } catch (const toolchain::ProgramFailed&) {
            ++refused;
        } catch (const fatbin::Error&) {
            ++refused;
        }
    }
    CHECK(refused > 8);

    sections[0].data = posix::bytes_of("INPUT(a script)");
    CHECK_THROWS_WITH(jit::code_from_fatbin(fatbin::serialize(sections), 2, {}),
                      ContainsSubstring("not LLVM bitcode"));
}
