"""Reads the settings of a BERT or XLM-RoBERTa checkpoint that gives one score to a pair of texts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from memsvc.errors import ModelError
from memsvc.models.checkpoint import read_json


@dataclass(frozen=True)
class BertConfig:
    dimension: int
    heads: int
    layers: int
    norm_epsilon: float
    first_position: int
    prefix: str  # Of the encoder's tensors.
    head: tuple[str, str]  # The two layers that turn the first position into a score.

    @classmethod
    def read(cls, folder: Path) -> Self:
        config = read_json(folder / "config.json")
        is_bert = config.get("model_type") == "bert"
        if (
            not (is_bert or config.get("model_type") == "xlm-roberta")
            or config.get("hidden_act") != "gelu"
            or config.get("position_embedding_type", "absolute") != "absolute"
            or len(config.get("id2label", ())) != 1
        ):
            raise ModelError(f"The model in {folder} is not a BERT or XLM-RoBERTa cross-encoder. Choose another.")
        return cls(
            dimension=config["hidden_size"],
            heads=config["num_attention_heads"],
            layers=config["num_hidden_layers"],
            norm_epsilon=config["layer_norm_eps"],
            first_position=0 if is_bert else config["pad_token_id"] + 1,
            prefix="bert" if is_bert else "roberta",
            head=("bert.pooler.dense", "classifier") if is_bert else ("classifier.dense", "classifier.out_proj"),
        )
