# SPDX-License-Identifier: MIT
"""Does the work of the Makefile's targets."""

import argparse
import os
import signal
import sys
from pathlib import Path

from devkit import abi, build, coverage, deb, fuzz, host, install, lint
from devkit.ecosystem import runs as ecosystem
from devkit.process import Error, run, say
from devkit.setup import apt, backports, debug_kernel, packages
from devkit.testing import suite

_VM = str(host.ROOT / "scripts/vnpu-vm")


def run_sample() -> None:
    apt.install(packages.to_build() + packages.to_run())
    build.programs()
    say("booting")
    os.chdir(host.ROOT)
    os.execv(_VM, [_VM, "--", "vnpu-fashion-mnist", "samples/models/fashion-mnist.onnx"])


def try_packages() -> None:
    if os.geteuid() != 0:
        raise Error("these trials make fresh systems with debootstrap, which needs root")
    apt.install(packages.to_build() + packages.to_try_packages())
    deb.build()
    python = packages.python_environment("test") / "python"
    selection = os.environ.get("FILTER", "")
    pytest = ["-m", "pytest", "-v", "-pno:cacheprovider", "tests/packages", "-k", selection]
    run([python, *pytest], cwd=host.ROOT)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number")
    return int(text)


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="scripts/dev", description=__doc__)
    verbs = top.add_subparsers(dest="verb", required=True)
    for verb in ("build", "vm", "kmod", "debug-kernel", "other-kernels", "run", "abi-baseline"):
        verbs.add_parser(verb)
    for verb in ("install", "uninstall", "deb", "test-packages", "setup", "catch2", "vm-parts"):
        verbs.add_parser(verb)
    verbs.add_parser("stock-qemu")
    stage = verbs.add_parser("stage")
    stage.add_argument("folder", type=Path)
    stage.add_argument("libdir")
    verbs.add_parser("targets").add_argument("names", nargs="+")
    verbs.add_parser("python").add_argument("environment")
    verbs.add_parser("lint").add_argument("paths", nargs="*")
    test = verbs.add_parser("test")
    test.add_argument("runs", nargs="*", help="parts of the names of the runs to make")
    test.add_argument("--list", action="store_true", help="name the runs and stop")
    test.add_argument("--build", action="store_true", help="build what they need and stop")
    for verb in ("coverage", "test-kernels", "test-ecosystem"):
        verbs.add_parser(verb).add_argument("runs", nargs="*")
    fuzzing = verbs.add_parser("fuzz")
    fuzzing.add_argument("targets", nargs="*")
    fuzzing.add_argument("--seconds", type=positive, required=True)
    return top


def dispatch(chosen: argparse.Namespace) -> bool:
    match chosen.verb:
        case "build":
            build.everything()
        case "vm":
            build.machine()
        case "vm-parts":
            build.machine_parts()
            install.gather_machine()
        case "setup":
            apt.install(packages.for_continuous_integration())
        case "catch2":
            print(packages.catch2_prefix() or "")
        case "kmod":
            apt.install(packages.to_build())
            if source := host.path_setting("M"):
                build.modules_for(suite.vm_options(), source)
            else:
                build.driver_for(suite.vm_options())
        case "debug-kernel":
            apt.install(packages.to_build())
            debug_kernel.build()
        case "other-kernels":
            build.driver_for_other_kernels()
        case "run":
            run_sample()
        case "stage":
            install.stage(chosen.folder, chosen.libdir)
        case "install":
            install.install()
        case "uninstall":
            install.uninstall()
        case "deb":
            deb.build()
        case "test-packages":
            try_packages()
        case "abi-baseline":
            abi.record_baselines()
        case "targets":
            build.configure(with_tests=True)
            build.targets(chosen.names)
        case "python":
            apt.install(packages.to_build() + packages.to_run())
            print(packages.python_environment(chosen.environment) / "python")
        case "coverage":
            return coverage.measure(chosen.runs)
        case "test-kernels":
            return suite.test_kernels(chosen.runs)
        case "test-ecosystem":
            return ecosystem.test(chosen.runs)
        case "stock-qemu":
            print(backports.stock_qemu())
        case "fuzz":
            return fuzz.fuzz(chosen.targets, chosen.seconds)
        case "lint":
            return lint.check(chosen.paths)
        case "test" if chosen.list:
            suite.list_runs()
        case "test" if chosen.build:
            suite.build_runs(chosen.runs)
        case "test":
            return suite.test(chosen.runs)
    return True


def main() -> int:
    try:
        return 0 if dispatch(parser().parse_args()) else 1
    except KeyboardInterrupt:
        say("interrupted; run the same command to go on")
        return 128 + signal.SIGINT
    except (Error, OSError) as error:
        say(str(error))
        return 1


if __name__ == "__main__":
    sys.exit(main())
