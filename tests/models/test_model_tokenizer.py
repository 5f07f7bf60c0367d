"""The tokenizer that stays on disk gives the same ids as the library."""

import random
from pathlib import Path

import pytest
from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers, trainers

from memsvc.config import DEFAULT_MODEL
from memsvc.models.local.checkpoint import fetch_checkpoint
from memsvc.models.local.modernbert import OPTIONAL_FILES, REQUIRED_FILES
from memsvc.models.local.tokenizer import load_tokenizer

SAMPLES = (
    "We'll move the vet's appointment to Thursday, and THEY'RE not antidisestablishmentarians.",
    "周五部署api网关到东京，记得先备份数据库。𠮷野家の牛丼、한국어",
    "Grüße, cafe\u0301, привет, مرحبا, नमस्ते, สวัสดี",
    "👩‍👩‍👧 🇯🇵 👍🏽 ❤️ \U000e0041 \U0010ffff",
    "def parseHTTPReply(x_1: int = 0x1F3A9) -> None:\r\n\t\treturn a[3.14159]  // https://example.com/a?b=c\n\n",
    "\x00a\x01\x0b\x0c\x1b[0m\x7f\x85\xa0\u2028\ufeff",
    "a" * 70 + " " * 70 + "=" * 140 + "哈" * 50,
)
SPECIAL = ("<|return|>", "<|startoftext|>", "[MASK]", " [MASK] ", "<|reserved_200020|>", " <|reserved_200020|> ", "<|")


def mixtures(count: int) -> list[str]:
    rng = random.Random(0)

    def part() -> str:
        sample = rng.choice(SAMPLES)
        start = rng.randrange(len(sample))
        any_character = chr(rng.choice([rng.randrange(0xD800), rng.randrange(0xE000, 0x110000)]))
        shuffled = "".join(rng.choices(sample, k=8))
        return rng.choice([sample[start : start + rng.randrange(60)], shuffled, rng.choice(SPECIAL), any_character])

    return ["", *SAMPLES, *("".join(part() for _ in range(rng.randrange(1, 8))) for _ in range(count))]


def assert_same_ids(path: Path, texts: list[str]) -> None:
    ids, reference = load_tokenizer(path), Tokenizer.from_file(str(path))
    for text in texts:
        assert ids(text) == reference.encode(text).ids, text


@pytest.mark.slow
def test_the_default_model_gets_the_same_ids() -> None:
    path = fetch_checkpoint(DEFAULT_MODEL, REQUIRED_FILES, OPTIONAL_FILES) / "tokenizer.json"
    assert_same_ids(path, mixtures(2000))


@pytest.mark.parametrize("kind", ["bytes", "whole words first", "characters"])
def test_other_tokenizers_get_the_same_ids(kind: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache #1 缓存"))
    tokenizer = Tokenizer(models.BPE(ignore_merges=kind == "whole words first"))
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace() if kind == "characters" else pre_tokenizers.ByteLevel()
    special = [AddedToken("[MASK]", lstrip=True), "<|return|>"]
    tokenizer.train_from_iterator(SAMPLES, trainers.BpeTrainer(vocab_size=300, special_tokens=special))
    tokenizer.add_tokens(["   ", AddedToken("the", single_word=True)])
    tokenizer.save(str(tmp_path / "tokenizer.json"))

    assert_same_ids(tmp_path / "tokenizer.json", mixtures(300))

    (tables,) = tmp_path.rglob("*.sqlite")
    assert bool(tables.stat().st_size) == (kind != "characters")
