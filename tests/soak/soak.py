# SPDX-License-Identifier: MIT
"""Keeps 16 processes checking results in a guest, while everything around them goes wrong."""

import argparse
import random
import re
import shlex
import shutil
import time
from collections import Counter, namedtuple

import memory
import models
import schedule

from devkit import host
from guest import Guest
from qmp import PATIENCE

CLIENT = shlex.quote(str(host.BUILD / "tests/vnpu-soak-client"))
# Exit statuses of a client.
KILLED, NO_DEVICE, OUT_OF_DEVICE_MEMORY, DEVICE_LOST = 128 + 9, 20, 23, 32

Tally = namedtuple("Tally", ["results", "lost", "starved"])


class Soak:
    def __init__(self, guest):
        self.guest = guest
        self.done = Counter()
        self.resets = 0
        self._clients = {}  # of this round: the statuses that each may end with
        self.tallies = [Tally(0, 0, 0)] * models.COUNT
        # Or the guest's shell, and each trouble, would wait its turn behind sixteen others.
        guest.run("renice -n -12 -p 1 $$")
        for number in range(models.COUNT):
            self._spawn(
                f"checker{number}", f"nice -n 12 {CLIENT} check model{number} /run/tally{number:02}"
            )
        self._wait_until("every checker has started", lambda: len(self._tallies()) == models.COUNT)

    def _spawn(self, name, command):
        self.guest.run(
            f"(({command}) >/run/{name}.log 2>&1; echo $? >/run/{name}.status) >&- 2>&- &"
        )

    def _start(self, command, *statuses):
        name = f"client{len(self._clients)}"
        self._clients[name] = set(statuses)
        self._spawn(name, command)

    def _statuses(self):
        text = self.guest.attempt("grep -sH . /run/*.status")[1]
        return {name: int(status) for name, status in re.findall(r"(\w+)\.status:(\d+)", text)}

    def _tallies(self):
        lines = self.guest.run("cat /run/tally* 2>/dev/null || true").splitlines()
        return [Tally(*map(int, line.split())) for line in lines]

    def _log(self, name):
        return self.guest.run(f"cat /run/{name}.log")

    def _wait_until(self, what, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            for name, status in self._statuses().items():
                assert name in self._clients, f"{name} ended with {status}: {self._log(name)}"
            assert time.monotonic() < deadline, f"stuck: waited {PATIENCE} s until {what}"
            time.sleep(0.3)

    def kill(self, trouble):
        busy = "hang 60000" if trouble.model % 4 == 0 else f"check model{trouble.model} /dev/null"
        self._start(f"{CLIENT} {busy} & sleep {trouble.duration}; kill -9 $!; wait $!", KILLED)

    def hog(self, _trouble):
        self._start(f"{CLIENT} hog", 0)

    def fault(self, _trouble):
        self._start(f"{CLIENT} fault", 0)

    def hang(self, trouble):
        self._start(f"{CLIENT} hang {round(trouble.duration * 100)}", 0)

    def crash(self, _trouble):
        self.guest.qmp.inject("crash-firmware")
        self.resets += 1
        self._wait_until("the device is reset", lambda: self.guest.resets() >= self.resets)

    def suspend(self, _trouble):
        self.guest.sleep(5)

    def plug(self, trouble):
        self.guest.qmp("device_add", driver="vnpu", id="extra", bus="spare", vram=256 << 20)
        self._wait_until("a second device appears", lambda: len(self.guest.nodes()) == 2)
        check = f"VNPU_VISIBLE_DEVICES=1 {CLIENT} check model{trouble.model} /run/extra"
        self.guest.run(": >/run/extra")
        self._start(
            f"{check} & until [ -e /run/gone ]; do sleep 0.5; done; kill -9 $!; wait $!",
            KILLED,
            NO_DEVICE,
        )
        self._wait_until("it gives a result", lambda: self.guest.run("cat /run/extra"))
        time.sleep(trouble.duration)
        self.guest.qmp("device_del", id="extra")
        self.guest.qmp.wait_for("DEVICE_DELETED")
        self.guest.run("touch /run/gone; sleep 2; rm /run/gone")

    def play(self, troubles):
        for trouble in troubles:
            time.sleep(trouble.delay)
            getattr(self, trouble.kind)(trouble)
            self.done[trouble.kind] += 1
        kinds = Counter(trouble.kind for trouble in troubles)
        self._judge_clients(kinds)
        self._judge_checkers(kinds)

    def _judge_clients(self, kinds):
        self._wait_until("the clients end", lambda: self._clients.keys() <= self._statuses().keys())
        excused = {DEVICE_LOST} if kinds["crash"] else set()
        excused |= {OUT_OF_DEVICE_MEMORY} if kinds["hog"] else set()
        for name, status in self._statuses().items():
            allowed = self._clients[name] | excused if name in self._clients else ()
            assert status in allowed, f"{name} ended with {status}: {self._log(name)}"
        self.guest.run("rm -f /run/client*")
        self._clients.clear()

    def _judge_checkers(self, kinds):
        # Two, as the first may be from before the trouble.
        goals = [tally.results + 2 for tally in self._tallies()]
        self._wait_until(
            "every checker goes on",
            lambda: all(
                now.results >= goal for now, goal in zip(self._tallies(), goals, strict=True)
            ),
        )
        before, self.tallies = self.tallies, self._tallies()
        for number, (then, now) in enumerate(zip(before, self.tallies, strict=True)):
            assert now.lost - then.lost <= kinds["crash"], f"checker{number} lost its device"
            assert now.starved == then.starved or kinds["hog"], f"checker{number} had no memory"
        assert self.guest.resets() == self.resets, "the driver reset the device unprovoked"


def report(soak, samples):
    results, lost, starved = map(sum, zip(*soak.tallies, strict=True))
    print(f"{results} results checked; {lost} errors from resets, {starved} from full memory")
    print(", ".join(f"{kind}: {soak.done[kind]}" for kind in schedule.TROUBLES))
    for name, (then, now) in memory.trend(samples).items():
        print(f"{name}: {then:.1f} MiB in the second third, {now:.1f} MiB in the last")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=1800)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--vm-options", type=shlex.split, default=[])
    chosen = parser.parse_args()
    print(f"seed {chosen.seed}", flush=True)

    folder = host.BUILD / "soak"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for number in range(models.COUNT):
        models.write(folder / f"model{number}", number)

    options = [f"--timeout={chosen.seconds + 900}", "--memory=2", "--device-opts=vram=512M"]
    with Guest(folder, *options, "--log=kernel.log", *chosen.vm_options) as guest:
        soak, samples, start = Soak(guest), [], time.monotonic()
        for troubles in schedule.rounds(chosen.seed):
            print(f"{time.monotonic() - start:5.0f} s:", *troubles, sep="  ", flush=True)
            soak.play(troubles)
            samples.append(memory.sample(guest))
            if time.monotonic() - start >= chosen.seconds:
                break
        report(soak, samples)
    assert not memory.growing(samples), f"memory grows: {', '.join(memory.growing(samples))}"
    print("passed")


if __name__ == "__main__":
    main()
