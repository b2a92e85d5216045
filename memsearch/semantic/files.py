"""Find a model's files: in a local folder, in the download cache, or else on the Hugging Face Hub."""

import os
import re
from typing import NamedTuple

from memsearch.errors import MemsearchError
from memsearch.paths import read_setting

_GRAPHS = ("onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_POOLING = "1_Pooling/config.json"
_PROMPTS = "config_sentence_transformers.json"


class ModelFiles(NamedTuple):
    graph: str
    tokenizer: str
    pools_first_token: bool
    query_prefix: str
    passage_prefix: str


def model_files(name: str) -> ModelFiles:
    """A model that was downloaded once is used without the network."""
    if os.path.isabs(name):
        found = _files_in(name)
    elif re.fullmatch(r"[\w.-]+(/[\w.-]+)?", name):
        found = _files_in(_cached_folder(name)) or _files_in(_download(name))
    else:
        raise MemsearchError(f"the model {name!r} is neither a folder nor a name such as owner/model")
    if found is None:
        raise MemsearchError(f"{name}: a model needs {_TOKENIZER}, and {' or '.join(_GRAPHS)}")
    return found


def _files_in(folder: str | None) -> ModelFiles | None:
    if folder is None:
        return None
    graph = next(filter(os.path.isfile, (os.path.join(folder, name) for name in _GRAPHS)), None)
    tokenizer = os.path.join(folder, _TOKENIZER)
    if graph is None or not os.path.isfile(tokenizer):
        return None

    def prompt(*names: str) -> str:
        texts = (read_setting(os.path.join(folder, _PROMPTS), "prompts", name) for name in names)
        return next((text for text in texts if text and isinstance(text, str)), "")

    pools_first_token = read_setting(os.path.join(folder, _POOLING), "pooling_mode_cls_token") is True
    return ModelFiles(graph, tokenizer, pools_first_token, prompt("query"), prompt("document", "passage"))


def _cached_folder(name: str) -> str | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        path = try_to_load_from_cache(name, _TOKENIZER)
    except ValueError as error:
        raise MemsearchError(f"the model {name!r} has no valid name: {error}") from error
    return os.path.dirname(path) if isinstance(path, str) else None


def _download(name: str) -> str:
    from huggingface_hub import snapshot_download

    wanted = [_TOKENIZER, _POOLING, _PROMPTS, *_GRAPHS, *(f"{graph}_data" for graph in _GRAPHS)]
    try:
        return snapshot_download(name, allow_patterns=wanted)
    # The Hub's client raises errors of several HTTP libraries, which share no other base.
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise MemsearchError(f"cannot download the model {name}: {reason}") from error
