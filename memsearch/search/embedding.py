"""Find an embedding model's files, and turn text into vectors with ONNX Runtime on the CPU."""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from memsearch.config import DEFAULT_MODEL, Config
from memsearch.errors import MemsearchError
from memsearch.paths import read_setting
from memsearch.text.words import runs

# ONNX Runtime stores a device id and reports to Microsoft, unless this is set before it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# The Hub's client would name the libraries that are installed, and the agent that runs it.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
import onnxruntime

onnxruntime.disable_telemetry_events()

DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_QUANTISED = "onnx/model_quantized.onnx"
_GRAPHS = ("onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_POOLING = "1_Pooling/config.json"
_PROMPTS = "config_sentence_transformers.json"

Vectors = NDArray[np.float32]

# The length that the default model was trained on. The cost of a text grows faster than its length.
_MOST_TOKENS = 128
_MOST_CHARACTERS = 8 * _MOST_TOKENS
_TRUNCATION = Truncation(max_length=_MOST_TOKENS)
_TOKENS_OF_A_KNOWN_SCRIPT = 1000
_MULTILINGUAL_VOCABULARY = 100_000
_LETTERS_PER_TOKEN_OF_A_KNOWN_WORD = 2.5
_STORED_TYPE = "<f2"
_COMPARED_AT_ONCE = 4096
_UNRELATED = ("The ferry leaves at dawn.", "Sort the list first.", "She paid the invoice.", "Basil needs sunlight.")


class ModelFiles(NamedTuple):
    graph: str
    tokenizer: str
    pools_first_token: bool
    query_prefix: str
    passage_prefix: str


def model_files(name: str, *, may_download: bool = True) -> ModelFiles:
    """`name` is a folder, `owner/model` or `owner/model@revision`. A model downloaded once needs no network again."""
    if os.path.isabs(name):
        found = _files_in(name, (*_GRAPHS, _QUANTISED))
    elif named := re.fullmatch(r"([\w.-]+(?:/[\w.-]+)?)(?:@([\w.-]+))?", name):
        # The default is the one model whose quantised graph has been checked against the full one.
        revision, graphs = (DEFAULT_REVISION, (_QUANTISED,)) if name == DEFAULT_MODEL else (named[2], _GRAPHS)
        found = _files_in(_cached_folder(named[1], revision), graphs)
        if found is None and may_download:
            found = _files_in(_download(named[1], revision, graphs), graphs)
    else:
        raise MemsearchError(f"the model {name!r} is neither a folder nor a name such as owner/model")
    if found is None:
        raise MemsearchError(f"{name}: a model needs {_TOKENIZER}, and {' or '.join(_GRAPHS)}")
    return found


class Encoder:
    def __init__(self, files: ModelFiles) -> None:
        self._files = files
        self._tokenizer = Tokenizer.from_file(files.tokenizer).compile()
        options = onnxruntime.SessionOptions()
        # A thread for each text wastes less than all threads on one.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(files.graph, options, providers=["CPUExecutionProvider"])
        unrelated = self.encode(_UNRELATED)
        # The cosine of texts that have nothing in common. It is near 0 in some models and near 0.7 in others.
        self._chance = float((unrelated @ unrelated.T)[np.triu_indices(len(unrelated), 1)].mean())

    @cached_property
    def key(self) -> str:
        """Differs between models, and between versions of one."""
        with open(self._files.graph, "rb") as graph:
            size = graph.seek(0, os.SEEK_END)
            graph.seek(size // 2)
            sample = graph.read(1 << 16)
        return hashlib.sha256(repr((size, self._files[2:])).encode() + sample).hexdigest()[:16]

    def encode(self, passages: Sequence[str]) -> Vectors:
        """One unit vector for each, in order."""
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return np.array(list(pool.map(self._encode, [self._files.passage_prefix + text for text in passages])))

    def to_bytes(self, passages: Sequence[str]) -> list[bytes]:
        return [vector.tobytes() for vector in self.encode(passages).astype(_STORED_TYPE)]

    def similarities(self, queries: Sequence[str], stored: Sequence[bytes]) -> list[list[float]]:
        """For each query and stored vector, from 0 for unrelated text to 1 for the same. Unknown words lower it."""
        familiarity = np.array([self.familiarity(query) for query in queries])
        asked = np.array([self._encode(self._files.query_prefix + query) for query in queries])
        found = [np.empty((0, len(queries)))]
        for start in range(0, len(stored), _COMPARED_AT_ONCE):
            block = np.frombuffer(b"".join(stored[start : start + _COMPARED_AT_ONCE]), dtype=_STORED_TYPE)
            cosines = block.reshape(-1, asked.shape[1]).astype(np.float32) @ asked.T
            found.append(familiarity * ((cosines - self._chance) / (1 - self._chance)).clip(0, 1))
        return [column.tolist() for column in np.vstack(found).T]

    def familiarity(self, text: str) -> float:
        """The share of the text that is in words which the model knows. Of other words it sees only the spelling."""
        words = runs(text)
        return sum(len(word) for word in words if self._knows(word)) / max(1, sum(map(len, words)))

    def _knows(self, word: str) -> bool:
        if script := _script(word):
            is_multilingual = self._scripts.total() >= _MULTILINGUAL_VOCABULARY
            return is_multilingual or self._scripts[script] >= _TOKENS_OF_A_KNOWN_SCRIPT
        pieces = len(self._token_ids(word)) - len(self._token_ids(""))
        return pieces <= 2 or len(word) / pieces >= _LETTERS_PER_TOKEN_OF_A_KNOWN_WORD

    @cached_property
    def _scripts(self) -> Counter[str | None]:
        return Counter(map(_script, self._tokenizer.get_vocab()))

    def _token_ids(self, text: str) -> list[int]:
        return self._tokenizer.encode(text[:_MOST_CHARACTERS], padding=None, truncation=_TRUNCATION).ids

    def _encode(self, text: str) -> Vectors:
        """One text at a time. That needs no padding, and a quantised model scales a whole batch together, which
        would make a vector depend on its neighbours."""
        ids = np.array([self._token_ids(text)], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {each.name: inputs[each.name] for each in self._session.get_inputs()})[0][0]
        if output.ndim == 2:
            output = output[0] if self._files.pools_first_token else output.sum(axis=0)
        vector: Vectors = output / max(np.linalg.norm(output), 1e-9)
        return vector


def load_encoder(config: Config, *, may_download: bool = True) -> Encoder:
    """A process loads each model once."""
    folder = os.path.join(config.folders.config, os.path.expanduser(config.model))
    is_folder = config.model.startswith((".", "~")) or os.path.isdir(folder)
    return _load(model_files(os.path.normpath(folder) if is_folder else config.model, may_download=may_download))


def _files_in(folder: str | None, graphs: Sequence[str]) -> ModelFiles | None:
    if folder is None:
        return None
    graph = next(filter(os.path.isfile, (os.path.join(folder, name) for name in graphs)), None)
    tokenizer = os.path.join(folder, _TOKENIZER)
    if graph is None or not os.path.isfile(tokenizer):
        return None

    def prompt(*names: str) -> str:
        texts = (read_setting(os.path.join(folder, _PROMPTS), "prompts", name) for name in names)
        return next((text for text in texts if text and isinstance(text, str)), "")

    pools_first_token = read_setting(os.path.join(folder, _POOLING), "pooling_mode_cls_token") is True
    return ModelFiles(graph, tokenizer, pools_first_token, prompt("query"), prompt("document", "passage"))


def _cached_folder(name: str, revision: str | None) -> str | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        path = try_to_load_from_cache(name, _TOKENIZER, revision=revision)
    except ValueError as error:
        raise MemsearchError(f"the model {name!r} has no valid name: {error}") from error
    return os.path.dirname(path) if isinstance(path, str) else None


def _download(name: str, revision: str | None, graphs: Sequence[str]) -> str:
    from huggingface_hub import snapshot_download

    wanted = [_TOKENIZER, _POOLING, _PROMPTS, *graphs, *(f"{graph}_data" for graph in graphs)]
    try:
        # Left to itself, the client would send the user's saved token.
        return snapshot_download(name, revision=revision, allow_patterns=wanted, token=False)
    # The Hub's client raises errors of several HTTP libraries, which share no other base.
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise MemsearchError(f"cannot download the model {name}: {reason}") from error


@cache
def _load(files: ModelFiles) -> Encoder:
    try:
        return Encoder(files)
    # Both libraries report a bad file with a bare Exception.
    except Exception as error:
        raise MemsearchError(f"{os.path.dirname(files.tokenizer)}: cannot load this model: {error}") from error


def _script(word: str) -> str | None:
    """None for the Latin script."""
    script = None if word[-1:].isascii() else unicodedata.name(word[-1], "LATIN").split()[0].partition("-")[0]
    return None if script == "LATIN" else script
