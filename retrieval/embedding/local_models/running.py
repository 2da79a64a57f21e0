"""Running a local model. A process loads one only when it first needs it."""

import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from catalog.common.cores import CORES
from retrieval.embedding.local_models import RERANKER, LocalModel

MOST_THREADS_A_TEXT, MOST_TEXTS_AT_ONCE = 4, 8
_loading, _starting = threading.Lock(), threading.Lock()
# By vocabulary: the multilingual one takes 300 MB, so the two models that use it share a copy.
_tokenizers: dict[str, Any] = {}


def run(model: LocalModel, text: str | tuple[str, str]) -> np.ndarray:
    return run_each(model, [text])[0]


def run_each(model: LocalModel, texts: Iterable[str | tuple[str, str]]) -> list[np.ndarray]:
    """Run a model on several texts at once. All callers share the process's threads, one to a core."""
    with _starting:
        threads = _threads()
    return list(threads.map(partial(_run, model), texts))


def _run(model: LocalModel, text: str | tuple[str, str]) -> np.ndarray:
    """Run a model on one text. In a batch, 8-bit rounding would depend on its neighbours."""
    tokens = _tokens(model, text, model.most_tokens)
    with _loading:
        session = _session(model.folder, model is RERANKER)
    inputs = {"ids": np.array([tokens.ids], np.int64), "types": np.array([tokens.type_ids], np.int64)}
    return session.run(None, inputs)[0][0]


def count_tokens(model: LocalModel, text: str) -> int:
    """A text's tokens, counted up to one more than `run` reads."""
    return len(_tokens(model, text, model.most_tokens + 1).ids)


def _tokens(model: LocalModel, text: str | tuple[str, str], most: int) -> Any:
    from tokenizers import Tokenizer, Truncation

    with _loading:
        if model.vocabulary not in _tokenizers:
            _tokenizers[model.vocabulary] = Tokenizer.from_file(
                str(model.folder / "tokenizer.json")
            ).compile()
    return _tokenizers[model.vocabulary].encode(text, padding=None, truncation=Truncation(most))


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(min(len(CORES), MOST_TEXTS_AT_ONCE), "local-model")


@cache
def _session(folder: Path, is_reranker: bool) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # A search reranks its passages side by side. Embedding goes on for long, so it takes half the cores
    # at most. None is kept spinning: pages and paid calls share the machine.
    options.intra_op_num_threads = 1 if is_reranker else min(max(len(CORES) // 2, 1), MOST_THREADS_A_TEXT)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # This fused kernel is six times slower than the two that it replaces. The embedders keep it, since
    # without it their vectors would round differently from the stored ones.
    unfused = ["SkipLayerNormFusion"] if is_reranker else []
    return onnxruntime.InferenceSession(
        folder / "model.onnx", options, ["CPUExecutionProvider"], disabled_optimizers=unfused
    )
