# SPDX-License-Identifier: MIT
"""The guest and the host see the same files, at once and however the machine ends."""

import contextlib
import os
import random
import resource
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from devkit.host import BUILD
from guest import MODEL, Guest, children, vm_command

PYTHON = "/usr/bin/python3 -IS"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("shared")


@pytest.fixture(scope="module")
def elsewhere():
    """A folder that is read-only in the guest, unless the checkout lies in /tmp."""
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        shutil.copy(BUILD / "kmod/vnpu.ko", name)
        shutil.copy(BUILD / "firmware/vnpu/vnpu.bin", name)
        yield Path(name)


@pytest.fixture(scope="module")
def guest(folder, elsewhere):
    # The guest keeps no file between opens that has changed in the last seconds.
    for place in (folder, elsewhere):
        for name in ("rewritten", "replaced", "grown", "deleted"):
            (place / name).write_text("old\n")
        shutil.copy("/bin/true", place / "program")
    settled = time.monotonic() + 3
    parts = (f"--module={elsewhere}/vnpu.ko", f"--firmware={elsewhere}/vnpu.bin")
    with Guest(folder, *parts, "--append=vnpu.job-time-limit-ms=12345") as machine:
        time.sleep(max(0, settled - time.monotonic()))
        yield machine


@pytest.fixture(params=["folder", "elsewhere"])
def place(request, guest):
    path = request.getfixturevalue(request.param)
    guest.run(f"place={shlex.quote(str(path))}")
    return path


def replace(path, contents):
    draft = path.with_name("draft")
    draft.write_bytes(contents)
    shutil.copymode(path, draft)
    draft.replace(path)


@contextlib.contextmanager
def no_room(machine_pid):
    """The host refuses the guest's writes as it does when its disk is full, but as too large."""
    server = children(machine_pid)["vnpu-file-server"]
    before = resource.prlimit(server, resource.RLIMIT_FSIZE)
    resource.prlimit(server, resource.RLIMIT_FSIZE, (0, before[1]))
    yield
    with contextlib.suppress(ProcessLookupError):
        resource.prlimit(server, resource.RLIMIT_FSIZE, before)


def test_a_file_rewritten_with_the_same_size_and_time_is_seen(guest, place):
    path = place / "rewritten"
    before = path.stat()
    assert guest.run('exec 7<"$place/rewritten"; cat "$place/rewritten"') == "old\n"
    for text in ("new\n", "two\n"):
        path.write_text(text)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert guest.run('cat "$place/rewritten"') == text


def test_a_replaced_file_is_seen_while_its_reader_keeps_the_old_one(guest, place):
    assert guest.run('exec 7<"$place/replaced"; cat "$place/replaced"') == "old\n"
    replace(place / "replaced", b"new\n")
    assert guest.run('cat "$place/replaced" - <&7') == "new\nold\n"


def test_an_open_straight_after_a_change_sees_it(guest, place):
    path = place / "grown"
    for count in range(1, 40):
        text = str(count) * (count % 7 + 1) + "\n"
        replace(path, text.encode()) if count % 2 else path.write_text(text)
        assert guest.run('read -r line <"$place/grown"; echo "$line"') == text


def test_files_that_come_and_go_are_seen(guest, place):
    read = 'cat "$place/deleted" "$place/created" 2>/dev/null'
    assert guest.attempt(read) == (1, "old\n")
    (place / "deleted").unlink()
    (place / "created").write_text("new\n")
    assert guest.attempt(read) == (1, "new\n")
    names = guest.run('ls "$place"').split()
    assert "created" in names
    assert "deleted" not in names


def test_a_folder_or_link_that_leads_elsewhere_is_followed(guest, place):
    def make(name, text):
        (place / name).mkdir()
        (place / name / "weights").write_text(text)

    read = 'cat "$place/latest/weights"'
    make("latest", "1")
    assert guest.run(read) == "1"
    (place / "latest").rename(place / "first")
    make("latest", "2")
    assert guest.run(read) == "2"
    (place / "latest").rename(place / "other")
    for target, text in (("first", "1"), ("other", "2")):
        (place / "latest").symlink_to(target)
        assert guest.run(read) == text
        (place / "latest").unlink()


def test_a_changed_program_runs(guest, place):
    assert guest.attempt('"$place/program"')[0] == 0
    (place / "program").write_bytes(Path("/bin/false").read_bytes())
    assert guest.attempt('"$place/program"')[0] == 1


def test_the_driver_gets_the_kernels_command_line_and_is_reloaded_as_the_host_has_it(
    guest, elsewhere
):
    limit = "cat /sys/module/vnpu/parameters/job_time_limit_ms"
    assert guest.run(limit) == "12345\n"
    guest.run("rmmod vnpu && modprobe vnpu")

    driver, firmware = elsewhere / "vnpu.ko", elsewhere / "vnpu.bin"
    driver.write_bytes(driver.read_bytes().replace(b"heartbeat_ms", b"heartbeat_xs"))
    guest.run("rmmod vnpu && modprobe vnpu")
    assert "heartbeat_xs" in guest.run("ls /sys/module/vnpu/parameters")
    assert guest.run(limit) == "12345\n"

    good = firmware.read_bytes()
    for image, nodes in ((good[:100], []), (good, ["accel0"])):
        firmware.write_bytes(image)
        guest.run("rmmod vnpu && modprobe vnpu")
        assert guest.nodes() == nodes


@pytest.mark.parametrize("scratch", ["/tmp", "/var/tmp"])
def test_what_is_written_to_tmp_reaches_the_host(guest, scratch):
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        guest.run(f"echo kept >{name}/note")
        assert Path(name, "note").read_text() == "kept\n"


def test_scratch_files_stay_in_the_guest(guest):
    scratch = Path(guest.run("mktemp").strip())
    assert guest.run(f"stat -f -c %T {scratch}") == "tmpfs\n"
    assert not scratch.exists()


def test_a_write_that_the_host_cannot_store_fails(guest):
    with no_room(guest.pid):
        command = f"vnpu-run {shlex.quote(str(MODEL))} --repeat 1 --json >result.json"
        status, text = guest.attempt(command)
    assert status == 1
    assert "cannot write to the standard output: File too large" in text


def test_appends_from_both_sides_are_all_kept(guest, folder):
    guest.run("exec 7>>log; echo 1 >&7")
    with (folder / "log").open("a") as log:
        log.write("2\n")
    guest.run("echo 3 >&7")
    assert (folder / "log").read_text() == "1\n2\n3\n"


def test_a_tree_is_copied_moved_and_removed_faithfully(guest, folder):
    data = random.Random(1).randbytes(3_000_001)
    names = {f"{'n' * (number % 50)}{number}" for number in range(300)}
    (folder / "many").mkdir()
    for name in names:
        (folder / "many" / name).touch()
    (folder / "big").write_bytes(data)
    assert set(guest.run("ls many").split()) == names
    guest.run("""(set -e; mkdir -p a/b; cd a/b; mv ../../a ../../c; cp ../../big data
        ln data hard; ln -s data soft; mkfifo pipe; truncate -s -1 hard; chmod 640 data
        touch -d @1000000000 data; touch -h -d @5 soft)""")
    made = folder / "c/b"
    assert (made / "soft").read_bytes() == data[:-1]
    status = (made / "data").stat()
    assert (status.st_nlink, status.st_mode & 0o777, status.st_mtime) == (2, 0o640, 1e9)
    assert (made / "soft").lstat().st_mtime == 5
    assert (made / "pipe").is_fifo()
    assert guest.run("exec 7<c/b/data; rm -r c many; wc -c <&7") == "3000000\n"
    assert not (folder / "c").exists()


def test_locks_mappings_and_sockets_work(guest, folder):
    script = """if True:
        import fcntl, mmap, os, socket
        file = open("mapped", "w+b", buffering=0)
        file.truncate(8192)
        first = mmap.mmap(file.fileno(), 0)
        fcntl.lockf(file, fcntl.LOCK_EX)
        first[:2] = b"ab"
        if os.fork() == 0:
            again = open("mapped", "r+b")
            try:
                fcntl.lockf(again, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                second = mmap.mmap(again.fileno(), 0)
                second[2:4] = second[:2].upper()
            os._exit(0)
        os.wait()
        os.pwrite(file.fileno(), first[:4], 4)
        first.flush()
        server = socket.socket(socket.AF_UNIX)
        server.bind("socket")
        server.listen()
        socket.socket(socket.AF_UNIX).connect("socket")"""
    guest.run(f"{PYTHON} -c {shlex.quote(script)}")
    assert (folder / "mapped").read_bytes()[:9] == b"abABabAB\0"
    assert guest.attempt("flock mapped flock -n -E 9 mapped true")[0] == 9


def test_the_host_refuses_writes_elsewhere_however_the_guest_mounts_it(guest):
    guest.run("mkdir /run/again; mount -t virtiofs host /run/again")
    status, text = guest.attempt("mkdir /run/again/usr/vnpu-test")
    guest.run("umount /run/again")
    assert status != 0
    assert "Read-only" in text


def start_writer(folder):
    """Returns a machine whose command has written to an open file and to a mapping."""
    script = """if True:
        import mmap, time
        (log := open("log", "wb", buffering=0)).write(b"tail")
        file = open("mapped", "w+b")
        file.truncate(6)
        mapping = mmap.mmap(file.fileno(), 0)
        print("mapped", flush=True)
        input()
        mapping[:] = b"stored"
        print("stored", flush=True)
        time.sleep(500)"""
    folder.mkdir()
    command = vm_command("--no-load", "--cpus=1", "--", *PYTHON.split(), "-c", script)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, cwd=folder, text=True, **pipes)


def end_after_storing(machine, ending):
    print(file=machine.stdin, flush=True)
    assert machine.stdout.readline() == "stored\n"
    machine.send_signal(ending)
    return machine.communicate()[1]


def test_ctrl_c_loses_nothing(tmp_path):
    machine = start_writer(tmp_path / "work")
    assert machine.stdout.readline() == "mapped\n"
    assert (tmp_path / "work/log").read_text() == "tail"
    assert end_after_storing(machine, signal.SIGINT) == ""
    assert machine.returncode == -signal.SIGINT
    assert (tmp_path / "work/mapped").read_text() == "stored"


def test_a_time_out_stores_mappings_too_and_names_one_that_the_host_refuses(tmp_path):
    machine = start_writer(tmp_path / "work")
    assert machine.stdout.readline() == "mapped\n"
    with no_room(machine.pid):
        errors = end_after_storing(machine, signal.SIGALRM)
    assert machine.returncode == 124
    assert f"mapping of {tmp_path}/work/mapped: File too large" in errors
