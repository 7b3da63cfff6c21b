# SPDX-License-Identifier: MIT
"""Runs the fuzzers of tests/fuzz, each for a given time, on corpora that last between runs."""

import os
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from devkit import build, host
from devkit.process import Error, dies_with_us, output, say
from devkit.setup import apt, packages

_PRESET = "fuzzers"
_FUZZER = build.folder_of(_PRESET) / "tests/vnpu-fuzzer"
_RESULTS = host.BUILD / "fuzz"
_KEPT_FINDINGS = host.ROOT / "tests/fuzz/corpus"
_READ_SAMPLES = ("onnx", "compiled-model", "tensor-file")
_TESTS_THAT_WRITE_SAMPLES = ("test_files.py", "test_fusions.py", "test_operators.py")
_SECONDS_AN_INPUT = 30
_ENVIRONMENT = {
    "VNPU_BACKEND": "sim",
    "VNPU_SIM_OPTIONS": "threads=1,vram=256M",
    "ASAN_OPTIONS": "quarantine_size_mb=32:malloc_context_size=5",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}


def _samples() -> Path:
    """Returns a folder with the models and tensors that the graph compiler's tests write."""
    folder = _RESULTS / "samples"
    if not folder.exists():
        build.everything()
        say("collecting the files that the graph compiler's tests make")
        draft = folder.with_suffix(".partial")
        python = packages.python_environment("test") / "python"
        tests = [f"tests/frontends/onnx/{name}" for name in _TESTS_THAT_WRITE_SAMPLES]
        # One small file expands to a million nodes, which under ASan would pass for a hang.
        options = ["-pno:cacheprovider", "-mnot slow", "-knot expansion", f"--basetemp={draft}"]
        output([python, "-m", "pytest", *options, *tests], cwd=host.ROOT)
        draft.rename(folder)
    return folder


def _write_seeds(name: str) -> None:
    folder = _RESULTS / name / "seeds"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    settings = {"VNPU_FUZZ_TARGET": name, "VNPU_FUZZ_SEEDS": str(folder)}
    if name in _READ_SAMPLES:
        settings["VNPU_FUZZ_SAMPLES"] = str(_samples())
    output([_FUZZER], env=_ENVIRONMENT | settings)


def _fuzz(name: str, largest_input: str, seconds: int) -> bool:
    folder = _RESULTS / name
    (folder / "corpus").mkdir(exist_ok=True)
    corpora = [folder / "corpus", folder / "seeds", _KEPT_FINDINGS / name]
    options = [
        f"-max_total_time={seconds}",
        f"-max_len={largest_input}",
        f"-timeout={_SECONDS_AN_INPUT}",
        f"-artifact_prefix={folder}/",
        "-print_final_stats=1",
    ]
    log = folder / "log"
    with log.open("w") as sink, tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        status = subprocess.call(
            [str(_FUZZER), *options, *(str(path) for path in corpora if path.exists())],
            env=os.environ | _ENVIRONMENT | {"VNPU_FUZZ_TARGET": name, "TMPDIR": scratch},
            stdout=sink,
            stderr=sink,
            preexec_fn=dies_with_us(),
        )
    text = log.read_text(errors="replace")
    done = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", text)
    if status == 0 and done:
        print(f"{name}: no finding in {seconds} s; {done[1]} inputs, {done[2]} edges", flush=True)
        return True
    print(f"{name}: FAILED; the report is in {log.relative_to(host.ROOT)}", flush=True)
    if inputs := re.findall(r"Test unit written to (.+)", text):
        settings = f"VNPU_BACKEND=sim VNPU_FUZZ_TARGET={name}"
        print(f"  {settings} {_FUZZER.relative_to(host.ROOT)} {inputs[-1]}", flush=True)
    return False


def fuzz(names: list[str], seconds: int) -> bool:
    """Runs these fuzzers, or all, as many at a time as JOBS says. Returns whether all held."""
    apt.install(packages.to_build() + packages.to_test())
    build.configure(_PRESET, with_tests=True)
    build.targets([_FUZZER.name], _PRESET)
    largest_inputs = dict(line.split() for line in output([_FUZZER]).splitlines())
    for name in names:
        if name not in largest_inputs:
            raise Error(f"there is no fuzzer {name!r}; these are: {' '.join(largest_inputs)}")
    chosen = names or list(largest_inputs)
    _RESULTS.mkdir(exist_ok=True)
    for name in chosen:
        _write_seeds(name)
    say(f"fuzzing {', '.join(chosen)} for {seconds} s each")
    with ThreadPoolExecutor(host.jobs()) as pool:
        outcomes = [pool.submit(_fuzz, name, largest_inputs[name], seconds) for name in chosen]
    return all(outcome.result() for outcome in outcomes)
