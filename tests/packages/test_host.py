# SPDX-License-Identifier: MIT
"""The packages on a minimal host. Each test adds to what the one before it installed."""

MODEL = "/usr/share/vnpu/models/fashion-mnist.onnx"


def test_the_bundled_model_classifies_its_images(system):
    system.install("/debs/vnpu-host_* /debs/vnpu-runtime_* /debs/vnpu-firmware_*")
    system.install("dataset-fashion-mnist")
    printed = system.run(f"vnpu-vm --timeout 1200 -- vnpu-fashion-mnist {MODEL}", "user")
    assert "accuracy: 92.40%" in printed


def test_a_cmake_project_builds_a_kernel_and_runs_it(system):
    system.install("/debs/vnpu-dev_* /debs/vnpu-compiler_* cmake g++ make")
    script = """
        cmake -S /usr/share/vnpu/samples/standalone -B scale
        cmake --build scale
        vnpu-vm --timeout 600 -- scale/scale
    """
    assert "= 15150" in system.run(script, "user")


def test_python_runs_the_model(system):
    system.install("/debs/python3-vnpu_*")
    program = f"""
import numpy, vnpu
images = numpy.zeros((3, 1, 28, 28), "float32")
print(vnpu.Model("{MODEL}").run({{"image": images}})[0].shape)
"""
    system.write("home/user/run.py", program)
    assert system.run("vnpu-vm --timeout 600 -- python3 run.py", "user") == "(3, 10)\n"


def test_every_program_starts(system):
    system.run("for program in /usr/bin/*vnpu*; do $program --version; done")


def test_purging_leaves_nothing(system):
    system.run("apt-get -qy purge $(dpkg-query -Wf '${Package} ' '*vnpu*')")
    assert system.run("find /etc /usr /var/lib -name '*vnpu*'") == ""
