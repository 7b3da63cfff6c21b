# SPDX-License-Identifier: MIT
import json
import random

import pytest
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

from modelzoo.catalogue import fetch

TEXTS = [
    "",
    "   ",
    "Hello, world! It's 12:30pm; they'll've paid $1,234.56 (really?).",
    "  leading, trailing  and   repeated\tspaces \n\n newlines\r\n",
    "Café naïve ÅNGSTRÖM Straße İstanbul œuvre",
    "Cafe\u0301 in decomposed form, and a lone \u0301 mark",
    "Tiếng Việt có nhiều dấu",
    "ΟΔΥΣΣΕΥΣ Οδυσσεύς",
    "Привет, мир! Ёжик",
    "你好，世界。日本語のテキストとカタカナ、がぎぐ 𠀀",
    "한국어 문장입니다",
    "مرحباً بالعالم ١٢٣",
    "שָׁלוֹם עולם",
    "नमस्ते दुनिया १२३ ภาษาไทย",
    "emoji 👩‍👩‍👧 🙂🙂 and ™ ½ ² Ⅷ ﬁ",
    "no\u00a0break\u2003em\u3000wide\u200bzero\u00adsoft\ufeffmark\u2028line\u0085next",
    "controls \x00\x07\x0b\x0c\x1c\x1f\x7f and \ufffd \ue000",
    "“quotes” ‘single’ — dash… «guillemets» ¿qué? a^b|c~d`e",
    "special [SEP] tokens<|endoftext|>inside <|im_end|> [MASK]text",
    "x" * 101 + " " + "é" * 100,
    "word " * 600,
]


def all_texts():
    """The texts above, and seeded shuffles of their characters and words."""
    generator = random.Random(0)
    whole = " ".join(TEXTS[:-2])
    mixed = ["".join(generator.choices(whole, k=40)) for _ in range(300)]
    return TEXTS + mixed + [" ".join(generator.choices(whole.split(), k=8)) for _ in range(100)]


def encode(probe, kind, path):
    lines = "".join(json.dumps(text) + "\n" for text in all_texts())
    result = probe(kind, path, stdin=lines.encode())
    assert result.returncode == 0, result.stderr
    return zip(all_texts(), map(json.loads, result.stdout.splitlines()), strict=True)


def check_word_piece(probe, path):
    reference = Tokenizer.from_file(str(path))
    reference.no_padding()
    for text, tokens in encode(probe, "word-piece", path):
        assert tokens == reference.encode(text).ids, text


def check_byte_pair(probe, path):
    reference = Tokenizer.from_file(str(path))
    known = reference.get_vocab()
    has_every_byte = all(letter in known for letter in pre_tokenizers.ByteLevel.alphabet())
    for text, (tokens, decoded) in encode(probe, "byte-pair", path):
        assert tokens == reference.encode(text).ids, text
        if has_every_byte:
            assert bytes(decoded) == text.encode()
        else:
            expected = reference.decode(tokens, skip_special_tokens=False)
            assert bytes(decoded).decode(errors="replace") == expected


def train_word_piece(path, *, lowercase=True):
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=lowercase)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    special = ["[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    trainer = trainers.WordPieceTrainer(vocab_size=600, special_tokens=special, show_progress=False)
    tokenizer.train_from_iterator(TEXTS, trainer)
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer.enable_truncation(128)
    tokenizer.save(str(path))


def train_byte_pair(path, *, split_digits=False):
    tokenizer = Tokenizer(models.BPE())
    steps = pre_tokenizers.ByteLevel(add_prefix_space=False)
    if split_digits:
        steps = pre_tokenizers.Sequence([pre_tokenizers.Digits(individual_digits=True), steps])
    tokenizer.pre_tokenizer = steps
    trainer = trainers.BpeTrainer(
        vocab_size=700,
        special_tokens=["<|endoftext|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(TEXTS, trainer)
    tokenizer.save(str(path))


@pytest.mark.parametrize("lowercase", [True, False])
def test_word_piece_matches_the_reference(probe, tmp_path, lowercase):
    train_word_piece(tmp_path / "tokenizer.json", lowercase=lowercase)
    check_word_piece(probe, tmp_path / "tokenizer.json")


@pytest.mark.parametrize("split_digits", [False, True])
def test_byte_pair_matches_the_reference(probe, tmp_path, split_digits):
    train_byte_pair(tmp_path / "tokenizer.json", split_digits=split_digits)
    check_byte_pair(probe, tmp_path / "tokenizer.json")


def test_a_damaged_tokenizer_or_another_kind_is_refused_by_name(probe, tmp_path):
    train_word_piece(tmp_path / "bert.json")
    train_byte_pair(tmp_path / "gpt.json")
    (tmp_path / "cut.json").write_bytes((tmp_path / "gpt.json").read_bytes()[:500])
    for kind, name, cause in [
        ("byte-pair", "bert.json", "not GPT-2's kind"),
        ("word-piece", "gpt.json", "not BERT's kind"),
        ("byte-pair", "cut.json", "parse error"),
        ("byte-pair", "absent.json", "No such file"),
    ]:
        result = probe(kind, tmp_path / name)
        assert result.returncode == 1
        assert name in result.stderr.decode()
        assert cause in result.stderr.decode()


@pytest.mark.hub
@pytest.mark.parametrize(
    ("name", "check"),
    [("minilm", check_word_piece), ("gpt2", check_byte_pair), ("smollm2", check_byte_pair)],
)
def test_a_published_tokenizer_matches_the_reference(probe, name, check):
    check(probe, fetch(name) / "tokenizer.json")
