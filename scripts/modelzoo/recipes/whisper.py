# SPDX-License-Identifier: MIT
"""Whisper, as encoder.onnx and decoder.onnx. The decoder reads the whole text so far."""

from pathlib import Path

import torch
import transformers

from modelzoo.recipes.ready_made import copy_from_hub


class Decoder(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, input_ids: torch.Tensor, audio: torch.Tensor) -> torch.Tensor:
        return self.network(decoder_input_ids=input_ids, encoder_outputs=(audio,), use_cache=False)[
            0
        ]


def make(source: str, folder: Path) -> None:
    network = transformers.WhisperForConditionalGeneration.from_pretrained(source).eval()
    config = network.config
    torch.onnx.export(
        network.get_encoder(),
        (torch.zeros(1, config.num_mel_bins, 2 * config.max_source_positions),),
        folder / "encoder.onnx",
        input_names=["input_features"],
        output_names=["audio"],
        verbose=False,
    )
    audio = torch.zeros(1, config.max_source_positions, config.d_model)
    torch.onnx.export(
        Decoder(network).eval(),
        (torch.zeros(1, 4, dtype=torch.int64), audio),
        folder / "decoder.onnx",
        input_names=["input_ids", "audio"],
        output_names=["logits"],
        dynamic_shapes=({1: "tokens"}, None),
        verbose=False,
    )
    copy_from_hub(source, "tokenizer.json", folder / "tokenizer.json")
