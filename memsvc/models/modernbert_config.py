"""Reads a ModernBERT checkpoint's settings, and refuses those that our graph would get wrong."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from memsvc.errors import ModelError
from memsvc.models.checkpoint import read_json, require_files
from memsvc.models.prompts import Role, prompts_by_role
from memsvc.models.windowed_embedder import MAX_WINDOW

SETTINGS_FILES = ("config.json", "modules.json", "1_Pooling/config.json")
REQUIRED_FILES = (*SETTINGS_FILES, "tokenizer.json", "model.safetensors")
# With the tokenizer's settings too, sentence-transformers finds the cached copy complete.
OPTIONAL_FILES = (
    "config_sentence_transformers.json",
    "sentence_bert_config.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
)


@dataclass(frozen=True)
class ModernBertConfig:
    dimension: int
    heads: int
    layer_is_local: tuple[bool, ...]
    local_reach: int  # How many positions to either side a local layer sees.
    local_rope_theta: float
    global_rope_theta: float
    activation: str
    norm_epsilon: float
    window: int
    prompts: dict[Role, str]

    @classmethod
    def read(cls, folder: Path) -> Self:
        config = read_json(folder / "config.json")
        if config.get("model_type") != "modernbert":
            raise _unsupported(folder, f"its architecture is {config.get('model_type')}, not modernbert")
        require_files(folder, SETTINGS_FILES)
        usage = _read_optional(folder / "config_sentence_transformers.json")
        limits = _read_optional(folder / "sentence_bert_config.json")
        prompts = prompts_by_role(usage.get("prompts") or {}, usage.get("default_prompt_name"))
        if obstacle := _layer_obstacle(config) or _pooling_obstacle(folder, has_prompts=any(prompts.values())):
            raise _unsupported(folder, obstacle)
        if limits.get("do_lower_case") or usage.get("truncate_dim"):
            raise _unsupported(folder, "it lower-cases its input or shortens its vectors")
        max_length = limits.get("max_seq_length") or _read_optional(folder / "tokenizer_config.json").get(
            "model_max_length", MAX_WINDOW
        )
        return cls(
            dimension=config["hidden_size"],
            heads=config["num_attention_heads"],
            layer_is_local=_layer_is_local(config),
            local_reach=config["local_attention"] // 2,
            local_rope_theta=_rope_theta(config, "sliding_attention", "local_rope_theta"),
            global_rope_theta=_rope_theta(config, "full_attention", "global_rope_theta"),
            activation=config["hidden_activation"],
            norm_epsilon=config["norm_eps"],
            window=min(MAX_WINDOW, max_length, config["max_position_embeddings"]),
            prompts=prompts,
        )


def _read_optional(path: Path) -> Any:
    return read_json(path) if path.is_file() else {}


def _layer_obstacle(config: dict[str, Any]) -> str | None:
    if any(config.get(key) for key in ("attention_bias", "mlp_bias", "norm_bias")):
        return "its layers have biases"
    if config.get("hidden_activation") not in ("silu", "gelu"):
        return f"its activation is {config.get('hidden_activation')}"
    ropes = (config.get("rope_parameters") or {}).values()
    if config.get("rope_scaling") or any(rope.get("rope_type", "default") != "default" for rope in ropes):
        return "it scales its positions"
    return None


def _pooling_obstacle(folder: Path, has_prompts: bool) -> str | None:
    modules = [module["type"].rpartition(".")[2] for module in read_json(folder / "modules.json")]
    if modules not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]):
        return f"its modules are {', '.join(modules)}"
    pooling = read_json(folder / "1_Pooling" / "config.json")
    # Newer checkpoints name the mode; older ones have a flag for each.
    mode = pooling.get("pooling_mode") or [key for key, on in pooling.items() if key.startswith("pooling_mode_") and on]
    if mode not in ("cls", ["cls"], ["pooling_mode_cls_token"]):
        return "it does not use CLS pooling"
    if has_prompts and not pooling.get("include_prompt", True):
        return "it leaves its prompt out of the pooling"
    return None


def _layer_is_local(config: dict[str, Any]) -> tuple[bool, ...]:
    if layer_types := config.get("layer_types"):
        return tuple(layer_type == "sliding_attention" for layer_type in layer_types)
    return tuple(layer % config["global_attn_every_n_layers"] != 0 for layer in range(config["num_hidden_layers"]))


def _rope_theta(config: dict[str, Any], layer_type: str, older_key: str) -> float:
    if ropes := config.get("rope_parameters"):
        return float(ropes[layer_type]["rope_theta"])
    return float(config[older_key] or config["global_rope_theta"])


def _unsupported(folder: Path, reason: str) -> ModelError:
    return ModelError(
        f"The onnx back end cannot run the model in {folder}: {reason}. "
        "Use the st back end, which needs: pip install '.[st]', in memsvc's checkout"
    )
