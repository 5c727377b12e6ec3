"""Pretrained models, from the Hugging Face Hub or a folder. Only safetensors are read, and no code from either."""

import json
import re
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from harness.cache import billed, key
from harness.data.downloads import file_hash
from harness.errors import HarnessError
from harness.nn.architectures import Architecture, architecture_of
from harness.progress import note

VOCABULARY = ["tokenizer.json", "vocab.*", "merges.txt", "bpe.codes", "*.model"]
SMALL_FILES = ["config.json", "tokenizer*.json", "special_tokens_map.json", *VOCABULARY]
WEIGHTS = ["model.safetensors", "model-*-of-*.safetensors", "model.safetensors.index.json"]


@dataclass(frozen=True)
class Checkpoint:
    name: str
    revision: str
    """A commit on the Hub, or a hash of a folder's files."""
    local: Path | None = field(default=None, compare=False)
    adaptation: str = ""
    """The key of any further training on a task's text."""
    chosen: bool = field(default=False, compare=False)
    """Whether the user named the revision."""

    @classmethod
    def find(cls, name: str, revision: str | None = None) -> Checkpoint:
        """A folder, `owner/model` or `owner/model@revision`. A pinned commit is not downloaded until it is needed."""
        folder = Path(name).expanduser()
        if folder.is_dir():
            _check(folder, name)
            hashes = [(path.name, file_hash(path)) for path in _files(folder)]
            return cls(folder.resolve().name, key(hashes), folder.resolve(), chosen=True)
        if not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*(@.+)?", name):
            raise HarnessError(f"The encoder '{name}' is neither a folder nor a Hub id such as owner/model.")
        name, _, asked = name.partition("@")
        revision = asked or revision or "main"
        commit = revision if re.fullmatch("[0-9a-f]{40}", revision) else _download(name, revision).name
        return cls(name, commit, chosen=bool(asked))

    @property
    def digest(self) -> str:
        return self.revision + self.adaptation

    @property
    def label(self) -> str:
        """Its name on a board. Two folders of one name, or two revisions of one model, are told apart."""
        return f"{self.name}@{self.revision[:7]}" if self.chosen else self.name

    @cached_property
    def folder(self) -> Path:
        return self.local or _download(self.name, self.revision)

    @cached_property
    def config(self) -> dict[str, Any]:
        return self._reading(lambda: json.loads((self.folder / "config.json").read_bytes()))

    @property
    def architecture(self) -> Architecture:
        return architecture_of(self.config)

    @property
    def predicts_words(self) -> bool:
        """Whether it has a trained head for masked words. Sentence encoders have none."""
        saved_as = " ".join(self.config.get("architectures") or [])
        return bool(self.architecture.word_head) and any(
            name in saved_as for name in ("ForMaskedLM", "ForPreTraining", "LMHeadModel")
        )

    def load(self, kind: str, dtype: Any = None, unused: tuple[str, ...] = ("pooler",), **options: Any) -> Any:
        """The model, through the transformers class `kind`. Only the modules named in `unused` may lack weights."""
        import torch
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        dtype, loader = dtype or torch.float32, getattr(transformers, kind).from_pretrained
        options |= {"dtype": dtype, "use_safetensors": True, "trust_remote_code": False}
        options |= {"output_loading_info": True, "ignore_mismatched_sizes": True}
        with torch.random.fork_rng([]):  # whether a model is loaded depends on the cache; random numbers must not
            model, found = self._reading(lambda: loader(self.folder, **options))
        absent = [*found["missing_keys"], *(name for name, *_ in found["mismatched_keys"])]
        if missing := sorted(name for name in absent if not set(name.split(".")) & set(unused)):
            raise HarnessError(
                f"The model {self.name} lacks {len(missing)} of the weights that its config.json describes, such as "
                f"{missing[0]}, so they would be random. Save it again, or choose another --encoder."
            )
        for weight in model.parameters():  # some of XLNet's ignore the dtype
            weight.data = weight.data.to(dtype)
        return model

    def load_tokenizer(self, **options: Any) -> Any:
        from transformers import AutoTokenizer

        only_pieces = any(self.folder.glob("*.model")) and not (self.folder / "tokenizer.json").exists()
        if only_pieces and not (find_spec("sentencepiece") and find_spec("google") and find_spec("google.protobuf")):
            raise HarnessError(
                f"The tokenizer of {self.name} is a SentencePiece file. Run: pip install sentencepiece protobuf"
            )
        loaded = self._reading(lambda: AutoTokenizer.from_pretrained(self.folder, trust_remote_code=False, **options))
        # Where the vocabulary's file is not the one that it expects, transformers makes up a few tokens in silence.
        if len(loaded) - len(set(loaded.all_special_ids)) < 5:
            raise HarnessError(
                f"The model {self.name} has no vocabulary, so every word would be unknown. Save its tokenizer "
                "beside it with save_pretrained, or choose another --encoder."
            )
        return loaded

    @property
    def files(self) -> list[Path]:
        return _files(self.folder)

    @property
    def tokenizer(self) -> Any:
        return _tokenizer(self)

    def _reading(self, read: Any) -> Any:
        from safetensors import SafetensorError

        try:
            return read()
        except ImportError as error:
            raise HarnessError(f"The model {self.name} needs a package: {' '.join(str(error).split())}") from error
        except (OSError, ValueError, SafetensorError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise HarnessError(
                f"Could not load the model {self.name}: {cause} If its files are damaged, delete {self.folder} "
                "and fetch it again; otherwise choose another --encoder."
            ) from error


_tokenizer = lru_cache(maxsize=2)(Checkpoint.load_tokenizer)


def _files(folder: Path) -> list[Path]:
    return sorted({path for form in SMALL_FILES + WEIGHTS for path in folder.glob(form)})


def _check(folder: Path, name: str) -> None:
    for what, forms in (("config.json", ["config.json"]), ("vocabulary", VOCABULARY), ("safetensors", WEIGHTS)):
        if not any(path.exists() for form in forms for path in folder.glob(form)):
            raise HarnessError(
                f"The model {name} has no {what}. Harness reads what save_pretrained writes for a model and its "
                "tokenizer, and never pickled weights. Give --encoder a folder, or an ID@REVISION, that has them."
            )


def _download(name: str, revision: str) -> Path:
    from huggingface_hub import HfApi, snapshot_download

    try:
        folder = Path(snapshot_download(name, revision=revision, allow_patterns=WEIGHTS, local_files_only=True))
        _check(folder, name)
        return folder
    except OSError, ValueError, HarnessError:
        pass
    try:
        with billed("download"):
            HfApi().model_info(name, revision=revision, timeout=8)  # fails at once, where a download would retry
            note(f"Downloading {name}.")
            for files in (SMALL_FILES, WEIGHTS):  # weights last: a folder that has them is complete
                folder = Path(snapshot_download(name, revision=revision, allow_patterns=files))
    except Exception as error:  # the Hub client passes on its HTTP library's errors, which share no base class
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise HarnessError(
            f"Could not download the model {name} from huggingface.co ({cause}). Check the name, the network and the "
            "free disk space, or give --encoder a folder that holds a model."
        ) from error
    _check(folder, name)
    return folder
