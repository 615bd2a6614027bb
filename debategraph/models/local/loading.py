"""Downloads and loads a model, showing the download's progress and nothing else."""

import json
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import errors as hub_errors
from torch.overrides import TorchFunctionMode
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText, AutoProcessor, AutoTokenizer
from transformers.utils import logging as hf_logging
from transformers.utils.hub import cached_file

from debategraph.errors import ModelUnavailable, causes_of, missing_extra
from debategraph.models.local.hardware import Hardware
from debategraph.models.local.jobs import Stoppable

_WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json")
_load_lock = threading.Lock()  # loading changes process-wide settings of transformers and PyTorch


@dataclass(frozen=True, slots=True)
class Loaded:
    model: Any
    tokenizer: Any
    processor: Any
    """None for a text model."""
    parameters: int
    """As loaded. Packed weights no longer count among the model's own."""

    @property
    def context(self) -> int:
        return int(getattr(self.model.config.get_text_config(), "max_position_embeddings", None) or 32768)

    @property
    def stop_tokens(self) -> frozenset[int]:
        named = self.model.generation_config.eos_token_id
        tokens = [*(named if isinstance(named, list) else [named]), self.tokenizer.eos_token_id]
        return frozenset(token for token in tokens if token is not None)


@contextmanager
def quietly() -> Iterator[None]:
    """Silences the warnings and bars of transformers. The hub's download bars are its own, and stay."""
    with _load_lock:
        level = hf_logging.get_verbosity()
        hf_logging.set_verbosity(logging.ERROR)
        hook = hf_logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **{**kwargs, "disable": True}))
        try:
            yield
        finally:
            hf_logging.set_tqdm_hook(hook)
            hf_logging.set_verbosity(level)


@dataclass(eq=False)
class Interruptible(TorchFunctionMode):
    """Checks for a stop before each tensor operation of this thread, as loading has no other place for it."""

    worker: Stoppable

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.worker.check()
        return func(*args, **kwargs or {})


def load(worker: Stoppable, hardware: Hardware) -> Loaded:
    source = name = worker.name
    if name.startswith(("/", ".", "~")) or Path(name).is_dir():
        source = str(Path(name).expanduser())
        if not Path(source, "config.json").is_file():
            raise ModelUnavailable(f"hf:{name} is not a model's folder: {Path(source, 'config.json')} does not exist.")
    try:
        with worker.downloading():
            processor, vision = _download(name, source)
        return _load(name, source, processor, vision, hardware)
    except (OSError, ValueError, ImportError) as error:
        raise ModelUnavailable(f"hf:{name} cannot be loaded. {_explain(error)}") from error


def _download(name: str, source: str) -> tuple[Any, bool]:
    """Gives the tokenizer or processor, and whether the model takes images."""
    config = AutoConfig.from_pretrained(source, trust_remote_code=False)
    vision = hasattr(config, "vision_config")
    kind: Any = AutoProcessor if vision else AutoTokenizer
    processor = kind.from_pretrained(source, trust_remote_code=False)
    if config.is_encoder_decoder or not processor.chat_template:
        raise ModelUnavailable(
            f"hf:{name} is not a decoder with a chat template. Choose an instruction-tuned chat model."
        )
    # transformers would fetch shards in a pool of threads, which Python waits for after Ctrl-C.
    found = (cached_file(source, file, _raise_exceptions_for_missing_entries=False) for file in _WEIGHTS)
    if (weights := next(filter(None, found), "")).endswith(".json"):
        for shard in sorted(set(json.loads(Path(weights).read_text())["weight_map"].values())):
            cached_file(source, shard)
    return processor, vision


def _load(name: str, source: str, processor: Any, vision: bool, hardware: Hardware) -> Loaded:
    kind: Any = AutoModelForImageTextToText if vision else AutoModelForCausalLM
    model, report = kind.from_pretrained(
        source, dtype=hardware.dtype, trust_remote_code=False, output_loading_info=True
    )
    if missing := sorted(report["missing_keys"]):
        raise ModelUnavailable(f"hf:{name} lacks {len(missing)} weights, such as {missing[0]}. Get a complete copy.")
    model = model.to(hardware.device).eval()
    tokenizer = processor.tokenizer if vision else processor
    return Loaded(model, tokenizer, processor if vision else None, model.num_parameters())


def _explain(error: Exception) -> str:
    for kind, advice in [
        (hub_errors.GatedRepoError, "It is gated: accept its terms on the Hugging Face hub, and set HF_TOKEN."),
        (
            (hub_errors.RepositoryNotFoundError, hub_errors.HFValidationError),
            "It is neither a folder nor a model on the Hugging Face hub. Check the name, which reads OWNER/MODEL. "
            "A private model needs HF_TOKEN.",
        ),
        (
            (hub_errors.LocalEntryNotFoundError, hub_errors.HfHubHTTPError),
            "It is not on this machine, and the Hugging Face hub did not serve it. Check the name and the network, "
            "or give the path of a folder that holds it.",
        ),
    ]:
        if any(isinstance(cause, kind) for cause in causes_of(error)):  # type: ignore[arg-type]
            return advice
    if "torchvision" in str(error).lower():
        return str(missing_extra("Its processor uses torchvision, so it", "vision"))
    return " ".join(str(error).split())[:500]
