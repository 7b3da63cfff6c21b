// SPDX-License-Identifier: MIT
// Rounds of random ioctls from several threads of an unprivileged process, beside a bystander.
#include <sys/prctl.h>
#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <set>

#include "ioctl/exerciser/player.h"
#include "ioctl/support/test.h"

namespace vnpu::ioctl_test {
namespace {

constexpr int threads = 4;
constexpr int moves_a_thread = 400;
constexpr uint64_t least_rounds = 3;

struct Score {
    uint64_t moves;
    uint64_t successes[Player::move_count];
};

uint64_t from_environment(const char* name) {
    const char* text = std::getenv(name);
    return text != nullptr ? std::stoull(text) : 0;
}

void count(volatile uint64_t& counter) {
    __atomic_fetch_add(&counter, 1, __ATOMIC_RELAXED);
}

// What vnpu_accel.h lists, and what DRM's own ioctls add.
bool is_documented(Errno error) {
    static const std::set<int> known = {0,     EINVAL, ENOENT,    EFAULT, E2BIG, ENOMEM,     ENOSPC,
                                        EBUSY, EPERM,  ECANCELED, EACCES, ETIME, EOPNOTSUPP, EINTR};
    return known.contains(error.number);
}

void interrupt_system_calls() {
    struct sigaction action {};
    action.sa_handler = [](int) {};
    expect_success(Errno::of(sigaction(SIGALRM, &action, nullptr)), "sigaction");
    const itimerval period = {{0, 20'000}, {0, 20'000}};
    expect_success(Errno::of(setitimer(ITIMER_REAL, &period, nullptr)), "setitimer");
}

void play_round(uint64_t seed, volatile Score& score) {
    // Changing its user has closed /proc/self to the process.
    prctl(PR_SET_DUMPABLE, 1);
    Table table;
    for (Target& target : table.targets) {
        target.reopen(Device::first());
    }
    const auto play = [&](uint64_t thread) {
        Player player(table, seed * threads + thread);
        for (int i = 0; i < moves_a_thread; ++i) {
            const auto [move, error] = player.play();
            if (!is_documented(error)) {
                expect_success(error, Player::moves[move].name);
            }
            count(score.moves);
            if (error == 0) {
                count(score.successes[move]);
            }
        }
    };
    std::vector<std::future<void>> players(threads);
    for (int thread = 0; thread < threads; ++thread) {
        players[thread] = std::async(std::launch::async, play, thread);
    }
    // The signals go to the players.
    sigset_t alarm{};
    sigaddset(&alarm, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &alarm, nullptr);
    interrupt_system_calls();
    for (std::future<void>& player : players) {
        player.get();
    }
    for (const Slot& fence : table.sync_files) {
        expect(Fd(dup(fence.get())).becomes_readable(), "every fence to signal");
    }
}

}  // namespace

DRIVER_TEST("random ioctls from four threads harm neither the kernel nor another process",
            "[exerciser]") {
    const uint64_t first_seed = from_environment("VNPU_EXERCISE_SEED");
    const int64_t end = deadline_after(1s * from_environment("VNPU_EXERCISE_SECONDS"));
    // Without a limit, a size that is merely wrong would wake the OOM killer.
    const Setting limit(module_parameter("client_memory_limit_mb"), "128");
    const Autosuspend autosuspend;
    const Shared<Score> score;
    Context bystander;
    const Buffer secret = bystander.allocate(4 * page, in_vram);
    secret.fill(0x5e);
    const uint64_t resets = bystander.status().reset_count;

    uint64_t round = 0;
    for (; round < least_rounds || now_ns() < end; ++round) {
        const uint64_t seed = first_seed + round;
        INFO("in the round of seed " << seed);
        const bool ends_by_kill = seed % 3 == 2;
        const uint64_t last_move = score->moves + threads * moves_a_thread / (ends_by_kill ? 2 : 1);
        Child child(User::first, [&] { play_round(seed, *score); });
        for (uint64_t seen = score->moves; seen < last_move; seen = score->moves) {
            REQUIRE(bystander.computes_correctly());
            // Long enough for the device to fall asleep in between.
            sleep_for(100ms);
            if (!eventually([&] { return score->moves != seen; })) {
                FAIL("the round has stopped: " << child.outcome());
            }
        }
        if (ends_by_kill) {
            child.kill();
        }
        const std::string outcome = child.outcome();
        REQUIRE(outcome == (ends_by_kill && outcome != "ok" ? "killed by SIGKILL" : "ok"));
        REQUIRE(log.reports() == nothing);
    }

    CHECK(secret.is_filled_with(0x5e));
    CHECK(bystander.status().reset_count == resets);
    uint64_t successes = 0;
    for (size_t move = 0; move < Player::move_count; ++move) {
        INFO(Player::moves[move].name);
        CHECK(score->successes[move] > 0);
        successes += score->successes[move];
    }
    std::printf("%lu rounds, %lu calls, %lu of them successful\n", round, uint64_t{score->moves},
                successes);
}

}  // namespace vnpu::ioctl_test
