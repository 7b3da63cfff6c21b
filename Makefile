# SPDX-License-Identifier: MIT
# The front door. Each target installs and builds what it needs; see Documentation/building.md.

export JOBS KDIR KERNEL LIBVFIO_USER_SRC ONNXRUNTIME_DIR QEMU_SRC VNPU_CACHE
export FILTER M VM_OPTIONS
export DESTDIR LIBDIR PREFIX

DEV := scripts/dev

.PHONY: all run test test-list test-ioctl test-debug test-headers lint abi-baseline vm kmod clean help
.PHONY: install uninstall deb test-packages fuzz exercise soak coverage debug-kernel
.PHONY: test-kernels test-ecosystem
.NOTPARALLEL:

all: ## build everything but the tests; programs land in build/bin
	@$(DEV) build

run: ## boot the VM and classify Fashion-MNIST's test set on the NPU
	@$(DEV) run

install: ## install the SDK, vnpu-vm and QEMU [PREFIX=/usr/local] [LIBDIR=lib] [DESTDIR=dir]
	@$(DEV) install

uninstall: ## remove what `make install` put there [PREFIX=/usr/local]
	@$(DEV) uninstall

deb: ## build the Debian packages, into build/deb
	@$(DEV) deb

test: ## run the host and guest tests [RUNS=names] [FILTER=tests] [VM_OPTIONS=options]
	@$(DEV) test $(RUNS)

test-list: ## name the runs that `make test` makes
	@$(DEV) test --list

test-ioctl: ## run the driver's ioctl suite in the guest [FILTER=tests] [VM_OPTIONS=options]
	@$(DEV) test guest:vnpu-ioctl-tests:full

test-debug: ## run that suite on a kernel with KASAN, lockdep and kmemleak [RUNS=names]
	@VM_OPTIONS="--debug-kernel $$VM_OPTIONS" $(DEV) test $(or $(RUNS),guest:vnpu-ioctl-tests:full)

test-kernels: ## run that suite on the oldest and the newest Linux [RUNS=names] [FILTER=tests]
	@$(DEV) test-kernels $(or $(RUNS),guest:vnpu-ioctl-tests:full)

test-ecosystem: ## try vnpu with other projects' programs and tests [RUNS='igt stock-qemu']
	@$(DEV) test-ecosystem $(RUNS)

test-headers: ## build the driver for the oldest and the newest Linux 6.12 that Debian offers
	@$(DEV) other-kernels

test-packages: ## try the packages and a clone on fresh Debian systems, as root [FILTER=tests]
	@$(DEV) test-packages

fuzz: ## fuzz the device and the file readers, each for a time [SECONDS=60] [TARGETS=names]
	@$(DEV) fuzz --seconds $(or $(SECONDS),60) $(TARGETS)

exercise: ## make random ioctls from several threads, on the debug kernel [SECONDS=60] [SEED=n]
	@VNPU_EXERCISE_SECONDS=$(or $(SECONDS),60) VNPU_EXERCISE_SEED=$(or $(SEED),$$$$) \
		$(MAKE) --no-print-directory test-debug FILTER='[exerciser]'

soak: ## check results in 16 processes amid kills, faults and resets [SECONDS=1800] [SEED=n]
	@$(DEV) build && $(DEV) targets vnpu-soak-client
	@python=$$($(DEV) python test) && PYTHONPATH=scripts:tests/support:tests/system \
		"$$python" tests/soak/soak.py $(addprefix --seconds=,$(SECONDS)) \
		$(addprefix --seed=,$(SEED)) --vm-options="$$VM_OPTIONS"

coverage: ## run the tests and report the lines that they reach [RUNS=names]
	@$(DEV) coverage $(RUNS)

lint: ## check format, style and types [PATHS=files and folders]
	@$(DEV) lint $(PATHS)

abi-baseline: ## record the public libraries' ABI, which `make lint` then holds them to
	@$(DEV) abi-baseline

vm: ## build only what scripts/vnpu-vm needs
	@$(DEV) vm

kmod: ## build only the driver, or modules of your own [M=dir] [VM_OPTIONS='--kernel DIR']
	@$(DEV) kmod

debug-kernel: ## build only the debug kernel, into the cache
	@$(DEV) debug-kernel

clean: ## remove build/, and keep the cache
	rm -rf build

help: ## show this list
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 16
	@echo
	@echo 'Settings: JOBS=n, VNPU_CACHE=dir, QEMU_SRC=dir, KDIR=dir, KERNEL=image'

-include scripts/models.mk
