# SPDX-License-Identifier: MIT
"""Fresh Debian systems in folders, and commands in them."""

import shutil
import subprocess

from devkit import cache
from devkit.process import run_logged
from devkit.setup import archive

_SECONDS_A_COMMAND = 7200
# The mounts are private to the command, and its processes end with it.
_ENTER = """
mount --rbind "$0" "$0"
mount -t proc proc "$0/proc"
mount --rbind /dev "$0/dev"
exec chroot "$0" "$@"
"""


def _minimal(release):
    def fill(folder):
        command = ["debootstrap", "--variant=minbase", release, "root", archive.main_mirror()]
        run_logged(f"making a minimal Debian {release}", command, folder)

    return cache.entry(f"debootstrap-{release}", fill) / "root"


class Root:
    def __init__(self, path):
        self.path = path

    @classmethod
    def create(cls, release, path):
        subprocess.run(["cp", "-a", _minimal(release), path], check=True)
        shutil.copy("/etc/resolv.conf", path / "etc")
        root = cls(path)
        root.write("etc/apt/sources.list", archive.system_sources(release))
        root.write("etc/dpkg/dpkg.cfg.d/no-sync", "force-unsafe-io\n")
        root.run("apt-get update")
        return root

    def write(self, name, text):
        (self.path / name).write_text(text)

    def run(self, script, user="root"):
        """Runs shell commands in a login's clean environment, and returns all that they print."""
        namespaces = ["unshare", "--mount", "--pid", "--kill-child"]
        login = ["/usr/sbin/runuser", "--login", user, "--command", f"set -e; {script}"]
        result = subprocess.run(
            [*namespaces, "sh", "-ec", _ENTER, self.path, *login],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=_SECONDS_A_COMMAND,
        )
        assert result.returncode == 0, f"{script!r} failed:\n{result.stdout[-8000:]}"
        return result.stdout

    def install(self, packages):
        self.run(
            f"DEBIAN_FRONTEND=noninteractive apt-get -qy --no-install-recommends install {packages}"
        )
