"""How a model's files say that it is to be run, read as sentence-transformers reads them."""

from collections.abc import Mapping
from typing import Any

PATTERNS = (
    "modules.json",
    "sentence_*_config.json",
    "*Pooling/config.json",
    "config_sentence_transformers.json",
)

# In the order in which sentence-transformers joins several.
_POOLING_FLAGS = {
    "cls_token": "cls",
    "max_tokens": "max",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean_tokens": "weightedmean",
    "lasttoken": "lasttoken",
}


def read_settings(files: Mapping[str, Any]) -> dict[str, Any]:
    """`SentenceEncoder`'s arguments from parsed JSON files. A pooling or limit that none states is None."""
    folders = (each["path"] for each in files.get("modules.json", ()) if each["type"].endswith(".Pooling"))
    pooling = files.get(f"{next(folders, '1_Pooling')}/config.json", {})
    flagged = [name for flag, name in _POOLING_FLAGS.items() if pooling.get(f"pooling_mode_{flag}")]
    modes = pooling.get("pooling_mode") or flagged or (["mean"] if pooling else [])

    stated = next((files[path] for path in sorted(files) if path.startswith("sentence_")), None)
    sentence = stated or {}
    given = sentence.get("processor_kwargs") or sentence.get("tokenizer_args") or {}
    calls = sentence.get("processing_kwargs") or {}
    call = (calls.get("text") or {}) | (calls.get("common") or {})
    limit = call.get("max_length") or given.get("model_max_length") or sentence.get("max_seq_length")
    tokenizer, whole = (
        files.get("tokenizer_config.json", {}),
        files.get("config_sentence_transformers.json", {}),
    )
    prompt = whole.get("default_prompt_name")
    return {
        "pooling": modes if isinstance(modes, str) else "+".join(modes) or None,
        "max_tokens": limit or _tokenizers_limit(files, stated is not None, bool(pooling)),
        "lower_case": bool(sentence.get("do_lower_case")),
        "prompt": whole["prompts"][prompt] or "" if prompt else "",
        "pool_prompt": pooling.get("include_prompt", True),
        "cut_from": (tokenizer | given).get("truncation_side", "right"),
        "dimensions": whole.get("truncate_dim"),
    }


def _tokenizers_limit(files: Mapping[str, Any], has_config: bool, has_pooling: bool) -> int | None:
    """None where it is only what the network has room for, in an export that has lost the model's own limit.

    tokenizer.json can betray a lower limit but not give it: all-mpnet-base-v2 reads 384 tokens, and has 128.
    """
    positions = files.get("config.json", {}).get("max_position_embeddings")
    limits = files.get("tokenizer_config.json", {}).get("model_max_length"), positions
    # No limit is written as 1e30, or as -1.
    limit = min((int(each) for each in limits if each and 0 < each < 1e9), default=None)
    if has_config or not limit or limit < (positions or 0) - 2:  # RoBERTa and MPNet have two spare positions.
        return limit
    last_cut = (files.get("tokenizer.json", {}).get("truncation") or {}).get("max_length", limit)
    return limit if has_pooling and last_cut >= limit else None
