# SPDX-License-Identifier: MIT
"""Every model of scripts/fetch-model, in the guest, against ONNX Runtime."""

import json

import numpy as np
import pytest
from pictures import fit_square, picture
from tokenizers import Tokenizer

from modelzoo.catalogue import fetch
from modelzoo.reference import Decoder, open_session, relative_error

pytestmark = pytest.mark.hub

TOLERANCE = 1e-3
GREEDY_TOKENS = 32
SENTENCES = [
    "Where do cats like to sleep?",
    "Interest rates rose again in Zürich.",
    "[a, b]",
    "The kitten naps on a warm windowsill, as it does every afternoon.",
]


def centred(logits):
    return logits - logits.mean(-1, keepdims=True)


def assert_agree(actual, expected, tolerance=TOLERANCE):
    error = relative_error(actual, expected)
    print(f"largest difference: {error:.1e} of the largest value")
    assert error <= tolerance


def on_host(model, inputs):
    return open_session(model).run(None, inputs)[0]


def settings(folder, name):
    return json.loads((folder / name).read_text())


def tokenizer_of(folder):
    return Tokenizer.from_file(str(folder / "tokenizer.json"))


def pixels(folder, *images):
    config = settings(folder, "classifier.json")
    squares = [
        fit_square(i, config["size"], config["crop"], config["interpolation"]) for i in images
    ]
    scaled = (np.stack(squares) / 255 - config["mean"]) / config["std"]
    return {"pixels": scaled.transpose(0, 3, 1, 2).astype(np.float32, order="C")}


def two_pictures(folder):
    return pixels(folder, picture(400, 300), picture(300, 500).rotate(180))


def sentences(folder):
    tokenizer = tokenizer_of(folder)
    tokenizer.enable_padding()
    batch = tokenizer.encode_batch(SENTENCES)
    fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
    return {
        name: np.array([getattr(one, field) for one in batch]) for name, field in fields.items()
    }


def prompt(folder):
    tokens = tokenizer_of(folder).encode("Über den Wolken, the sky is").ids
    return Decoder(open_session(folder / "model.onnx", optimise=False)).inputs_for(tokens)


def audio(_):
    return {"input_features": np.random.default_rng(0).uniform(-1, 1, (1, 80, 3000)).astype("f")}


# Each model's file, its inputs, and whether its output is logits.
CASES = {
    "resnet18": ("model.onnx", two_pictures, True),
    "resnet50": ("model.onnx", two_pictures, True),
    "mobilenetv2": ("model.onnx", two_pictures, True),
    "vit-base": ("model.onnx", two_pictures, True),
    "minilm": ("model.onnx", sentences, False),
    "gpt2": ("model.onnx", prompt, True),
    "smollm2": ("model.onnx", prompt, True),
    "whisper-tiny": ("encoder.onnx", audio, False),
}


def both_outputs(infer, name, *options):
    file, make_inputs, is_logits = CASES[name]
    model, inputs = fetch(name) / file, make_inputs(fetch(name))
    outputs = infer(model, inputs, *options), on_host(model, inputs)
    return map(centred, outputs) if is_logits else outputs


@pytest.mark.parametrize("name", CASES)
def test_fp32_outputs_match(infer, name):
    assert_agree(*both_outputs(infer, name))


@pytest.mark.parametrize("name", ["resnet50", "minilm", "gpt2"])
@pytest.mark.parametrize(("precision", "tolerance"), [("fp16", 0.01), ("bf16", 0.08)])
def test_reduced_precision_stays_near_fp32(infer, name, precision, tolerance):
    assert_agree(*both_outputs(infer, name, "--precision", precision), tolerance)


@pytest.mark.parametrize("name", ["minilm", "resnet50"])
def test_a_quantised_model_is_as_near_fp32_as_in_onnx_runtime(infer, name):
    """Rounding to 8 bits amplifies last-place differences, so the two need not match."""
    inputs = CASES[name][1](fetch(name))
    quantised = fetch(f"{name}-int8") / "model.onnx"
    # What a model gives for padding means nothing, and would hide a real difference.
    real = inputs["attention_mask"] == 1 if name == "minilm" else ...
    exact = on_host(fetch(name) / "model.onnx", inputs)[real]
    ours, theirs = (
        np.linalg.norm(output[real] - exact) / np.linalg.norm(exact)
        for output in (infer(quantised, inputs), on_host(quantised, inputs))
    )
    print(f"distance from FP32: {ours:.3f} of its norm; in ONNX Runtime {theirs:.3f}")
    assert ours <= 1.25 * theirs


def test_whisper_decodes_the_same_greedy_tokens(infer):
    folder = fetch("whisper-tiny")
    features = audio(folder)
    decoder = open_session(folder / "decoder.onnx")
    heard = on_host(folder / "encoder.onnx", features)
    tokens = [tokenizer_of(folder).token_to_id("<|startoftranscript|>")]
    for _ in range(GREEDY_TOKENS):
        expected = decoder.run(None, {"input_ids": np.array([tokens]), "audio": heard})[0]
        tokens.append(int(expected[0, -1].argmax()))

    # The decoder is causal, so one run gives its choice after every prefix.
    heard = infer(folder / "encoder.onnx", features)
    logits = infer(folder / "decoder.onnx", {"input_ids": np.array([tokens[:-1]]), "audio": heard})
    assert logits[0].argmax(-1).tolist() == tokens[1:]
    assert_agree(centred(logits), centred(expected))


@pytest.mark.parametrize("name", ["gpt2", "smollm2"])
def test_vnpu_generate_writes_the_same_greedy_tokens(guest, name):
    folder, text = fetch(name), "Tell me about the café on the Moon."
    config, tokenizer = settings(folder, "generator.json"), tokenizer_of(folder)
    decoder = Decoder(open_session(folder / "model.onnx"))
    tokens = tokenizer.encode(config["prefix"] + text + config["suffix"]).ids
    expected = []
    for _ in range(GREEDY_TOKENS):
        tokens = [int(decoder.append(tokens).argmax())]
        expected += tokens

    both = 'vnpu-generate "$@" --ids && vnpu-generate "$@"'
    printed = guest("sh", "-c", both, "sh", folder, text, f"--tokens={GREEDY_TOKENS}")
    ids, words = printed.split("\n", 1)
    assert [int(token) for token in ids.split()] == expected
    assert words == ("" if config["prefix"] else text) + tokenizer.decode(expected) + "\n"


@pytest.mark.parametrize("name", ["resnet18", "vit-base"])
def test_vnpu_classify_prints_the_five_likeliest_labels(guest, tmp_path, name):
    folder, image = fetch(name), picture(400, 300)
    image.save(tmp_path / "a picture.png")
    logits = on_host(folder / "model.onnx", pixels(folder, image))[0]
    percent = 100 * np.exp(logits) / np.exp(logits).sum()
    best = np.argsort(-logits)[:5]

    title, *lines = guest("vnpu-classify", folder, "a picture.png").splitlines()
    shares, labels = zip(*(line.split("%  ") for line in lines), strict=True)
    assert title == "a picture.png"
    assert list(labels) == [settings(folder, "classifier.json")["labels"][i] for i in best]
    np.testing.assert_allclose(np.array(shares, float), percent[best], atol=0.05)


def test_vnpu_embed_ranks_by_cosine_similarity(guest):
    folder = fetch("minilm")
    inputs = sentences(folder)
    sums = (on_host(folder / "model.onnx", inputs) * inputs["attention_mask"][..., None]).sum(1)
    query, *others = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    expected = sorted(zip(others @ query, SENTENCES[1:], strict=True), reverse=True)

    lines = guest("vnpu-embed", folder, *SENTENCES).splitlines()
    assert [line[9:] for line in lines] == [text for _, text in expected]
    np.testing.assert_allclose([float(n[:7]) for n in lines], [s for s, _ in expected], atol=2e-4)
    assert "kitten" in lines[0]
