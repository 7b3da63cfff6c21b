# SPDX-License-Identifier: MIT
# The Makefile's targets that run public models. Each fetches what it needs.

.PHONY: bench test-models classify embed generate

QUERY = Where do cats like to sleep?
SENTENCES = The kitten naps on a warm windowsill.|Interest rates rose again.|Dogs love long walks.
PROMPT = The best thing about a virtual machine is

# The user's text reaches the programs through the environment, so neither make nor the shell
# interprets it.
$(foreach name,MODEL IMAGE QUERY SENTENCES PROMPT,\
    $(eval override $(name) := $$(value $(name)))$(eval export $(name)))

WITH_MODEL = folder=$$(scripts/fetch-model "$${MODEL:-$(1)}") && scripts/vnpu-vm --
TEST_PYTHON = python=$$($(DEV) python test) && PYTHONPATH=scripts "$$python"

bench: all ## compare speed with ONNX Runtime on the host [ROWS=names] [BENCH_OPTIONS=options]
	@$(DEV) targets vnpu-bench-worker vnpu-bench-peak vnpu-bench-kernels vnpu-runtime-bench
	@$(TEST_PYTHON) tests/bench/bench.py $(BENCH_OPTIONS) $(ROWS)

test-models: all ## check the public models in the guest against ONNX Runtime [FILTER=tests]
	@$(TEST_PYTHON) -m pytest -v -rP -pno:cacheprovider tests/models -m hub -k "$$FILTER"

classify: all ## name what is in a JPEG or PNG file: IMAGE=file [MODEL=resnet50]
	@test -n "$$IMAGE" || { echo 'usage: make classify IMAGE=photo.jpg' >&2; exit 2; }
	@$(call WITH_MODEL,resnet50) vnpu-classify -- "$$folder" "$$IMAGE"

embed: all ## rank sentences against a query [QUERY=text] [SENTENCES='a|b'] [MODEL=minilm]
	@set -f; IFS='|'; $(call WITH_MODEL,minilm) vnpu-embed -- "$$folder" "$$QUERY" $$SENTENCES

generate: all ## continue or answer a prompt [PROMPT=text] [MODEL=gpt2]
	@$(call WITH_MODEL,gpt2) vnpu-generate -- "$$folder" "$$PROMPT"
