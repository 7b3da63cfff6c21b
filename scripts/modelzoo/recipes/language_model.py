# SPDX-License-Identifier: MIT
"""A decoder whose KV cache is its inputs and outputs, under the names that Optimum gives them."""

import json
from collections.abc import Sequence
from pathlib import Path

import torch
import transformers

from modelzoo.recipes.ready_made import copy_from_hub


class Step(torch.nn.Module):  # type: ignore[misc]
    """Appends tokens to the cache, and gives the logits of the token that follows them."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(
        self,
        input_ids: torch.Tensor,
        attention_mask: torch.Tensor,
        position_ids: torch.Tensor,
        past: Sequence[torch.Tensor],
    ) -> tuple[torch.Tensor, ...]:
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        result = self.network(
            input_ids=input_ids,
            attention_mask=attention_mask,
            position_ids=position_ids,
            past_key_values=cache,
            use_cache=True,
            logits_to_keep=1,
        )
        present = [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]
        return result.logits, *present


def export(network: torch.nn.Module, path: Path) -> None:
    config = network.config
    heads = getattr(config, "num_key_value_heads", config.num_attention_heads)
    head_size = config.hidden_size // config.num_attention_heads
    parts = [f"{i}.{part}" for i in range(config.num_hidden_layers) for part in ("key", "value")]
    old, new = 5, 3
    example = (
        torch.zeros(1, new, dtype=torch.int64),
        torch.ones(1, old + new, dtype=torch.int64),
        torch.arange(old, old + new).unsqueeze(0),
        [torch.zeros(1, heads, old, head_size) for _ in parts],
    )
    torch.onnx.export(
        Step(network).eval(),
        example,
        path,
        input_names=[
            "input_ids",
            "attention_mask",
            "position_ids",
            *(f"past_key_values.{part}" for part in parts),
        ],
        output_names=["logits", *(f"present.{part}" for part in parts)],
        dynamic_shapes=({1: "new"}, {1: "total"}, {1: "new"}, [{2: "past"} for _ in parts]),
        verbose=False,
    )


def make(source: str, folder: Path) -> None:
    network = transformers.AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    export(network, folder / "model.onnx")
    copy_from_hub(source, "tokenizer.json", folder / "tokenizer.json")

    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    prefix = suffix = ""
    if tokenizer.chat_template:
        marker = "\0"
        turn = [{"role": "user", "content": marker}]
        chat = tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True)
        prefix, suffix = chat.split(marker)
    settings = {
        "context": network.config.max_position_embeddings,
        "end_token": tokenizer.eos_token_id,
        "prefix": prefix,
        "suffix": suffix,
    }
    (folder / "generator.json").write_text(json.dumps(settings))
