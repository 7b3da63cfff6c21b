# SPDX-License-Identifier: MIT
"""The guest and the host see the same files, at once and however the machine ends."""

import contextlib
import mmap
import os
import pwd
import random
import resource
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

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


def map_new_file(path):
    """Returns a mapping whose page is dirty, so further stores leave the file's times alone."""
    with path.open("w+b") as file:
        file.truncate(4)
        mapping = mmap.mmap(file.fileno(), 0)
    mapping[:] = b"old\n"
    return mapping


@pytest.fixture(scope="module")
def mappings(folder, elsewhere):
    return {place: map_new_file(place / "weights") for place in (folder, elsewhere)}


@pytest.fixture(scope="module")
def guest(folder, elsewhere, mappings):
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


def test_the_hosts_stores_to_a_mapping_are_seen(guest, place, mappings):
    assert guest.run('exec 7<"$place/weights"; cat "$place/weights"') == "old\n"
    for text in ("new\n", "two\n"):
        mappings[place][:] = text.encode()
        assert guest.run('cat "$place/weights"') == text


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


def test_every_sync_waits_for_queued_stores(guest):
    # Linux sends the request once it has waited, and does neither again after an ENOSYS.
    trace = guest.run("""(set -e; cd /sys/kernel/tracing; mkdir instances/sync; cd instances/sync
        echo 1 >events/fuse/fuse_request_send/enable; sync; sync; sync
        cat trace; cd ..; rmdir sync)""")
    assert trace.count("FUSE_SYNCFS") == 3


def test_a_new_pipe_is_not_a_deleted_one_that_is_still_open(guest):
    script = """(mkfifo pipe1; exec 3<>pipe1; rm pipe1; mkfifo pipe2; exec 4<>pipe2
        echo old >&3; echo new >&4; read -r line <&4; echo "$line")"""
    assert guest.run(script) == "new\n"


def test_the_host_refuses_writes_elsewhere_however_the_guest_mounts_it(guest):
    guest.run("mkdir /run/again; mount -t virtiofs host /run/again")
    status, text = guest.attempt("mkdir /run/again/usr/vnpu-test")
    guest.run("umount /run/again")
    assert status != 0
    assert "Read-only" in text


@pytest.fixture(scope="module")
def ordinary_machine():
    """A machine that a user other than root has started in a sticky folder on a tmpfs."""
    user, prefix = os.geteuid(), []
    if user == 0:
        nobody = pwd.getpwnam("nobody")
        user = nobody.pw_uid
        prefix = ["setpriv", f"--reuid={user}", f"--regid={nobody.pw_gid}", "--clear-groups"]
        # The guest's kernel is in root's cache. This gives no say over who owns a file.
        prefix += ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
        prefix += ["--securebits=+no_setuid_fixup"]  # or access() would not count it
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        work = Path(name, "work")
        work.mkdir()
        work.chmod(0o1777)
        mapping = map_new_file(work / "weights")
        settled = time.monotonic() + 3
        shell = 'echo ready; while read -r line; do echo $(eval "$line" 2>&1); done'
        command = [*prefix, *vm_command("--no-load", "--", "sh", "-c", shell)]
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        with subprocess.Popen(command, cwd=work, text=True, **pipes) as machine:

            def run(line):
                print(line, file=machine.stdin, flush=True)
                return machine.stdout.readline().strip()

            assert machine.stdout.readline() == "ready\n"
            time.sleep(max(0, settled - time.monotonic()))
            yield SimpleNamespace(run=run, folder=work, user=user, mapping=mapping)
            machine.stdin.close()
            assert machine.wait() == 0


def test_the_guests_root_owns_what_it_makes_for_an_ordinary_user(ordinary_machine):
    run = ordinary_machine.run
    assert run("echo text >note; ln -s note link; cat link; stat -c %u:%g note") == "text 0:0"
    assert run("cp -p /bin/true copy && ./copy && echo copied") == "copied"
    assert run("tar c --owner=7 --group=7 note | tar x --xform=s/note/out/ && cat out") == "text"
    for name in ("note", "copy", "out"):
        assert (ordinary_machine.folder / name).stat().st_uid == ordinary_machine.user


def test_no_new_file_comes_from_the_guests_future(ordinary_machine):
    script = "import os, time; open('new', 'w'); print(os.stat('new').st_mtime <= time.time())"
    assert ordinary_machine.run(f'python3 -ISc "{script}"') == "True"


def test_the_hosts_stores_to_a_mapping_on_a_tmpfs_are_seen(ordinary_machine):
    assert ordinary_machine.run("cat weights") == "old"
    ordinary_machine.mapping[:] = b"new\n"
    assert ordinary_machine.run("cat weights") == "new"


def test_an_open_file_stays_writable_when_its_read_only_name_is_used(ordinary_machine):
    run, path = ordinary_machine.run, ordinary_machine.folder / "linked"
    assert run("echo long >linked") == ""
    other = path.parent.with_name("read-only")
    other.hardlink_to(path)
    # The guest's own /dev/shm hides that name.
    assert run("mkdir /run/host; mount -t virtiofs host /run/host") == ""
    script = f"import os; os.stat('/run/host{other}'); os.ftruncate(0, 2); os.fchmod(0, 0o600)"
    assert run(f"{PYTHON} -c {shlex.quote(script)} <>linked") == ""
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("lo", 0o600)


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
