"""What a run stores beside its translator, and whether a command may continue it."""

import contextlib
import json
import logging
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from keras_transformer.common.errors import InputError
from keras_transformer.common.files import names_in, read_versioned, write_bytes, write_versioned
from keras_transformer.common.languages import Languages
from keras_transformer.common.safe_yaml import parse_yaml, yaml_text
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.training.config import TrainingConfig, flat
from keras_transformer.training.data.corpora import TrainingData
from keras_transformer.training.data.frame import FRAME_SETTINGS
from keras_transformer.training.state.checkpoints import checkpoint_files
from keras_transformer.translator import TranslationSettings, storage

logger = logging.getLogger(__name__)

_FORMAT_VERSION = 2  # From 2 on, a run names its recipe.

# YAML that is cut short is mostly still YAML, so the file says where it ends.
_FIRST_LINE = (
    "# The settings of this run. The comment on the last line shows that they are whole.\n"
)
_LAST_LINE = "\n# End"

# These leave the updates as they would have been, or are how one gets out of a divergence.
# Where the data lies may change too: its digest decides.
_MAY_CHANGE = (
    *(f"data.{key}" for key in ("train", "valid", "dir", "download")),
    *(
        f"training.{key}"
        for key in (
            *("max_steps", "max_epochs", "patience", "validate_every", "average_last"),
            *("checkpoint_every", "keep_checkpoints", "tokens_per_pass", "xla"),
            *("peak_rate", "warmup_steps", "cooldown_after", "clip_norm"),
            *("consistency", "consistency_after"),
        )
    ),
    "translation",
)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.checkpoints, self.logs, self.cache = (
            path / "checkpoints",
            path / "logs",
            path / "cache",
        )
        self._config, self._record = path / "config.yaml", path / "run.json"
        self._held_out = path / "held-out.jsonl"

    def check_is_ours(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Name a folder for the run.")
        names = names_in(self.path)
        has_files = any(not re.fullmatch(r"\..*|.*\.log|lost\+found", name) for name in names)
        if has_files and not self._record.exists():
            hint = f" {self._how_to_fine_tune}" * (storage.DESCRIPTION in names)
            raise InputError(
                f"{self.path} is neither empty nor a training run. Name another folder.{hint}"
            )

    @property
    def has_checkpoint(self) -> bool:
        return bool(checkpoint_files(self.checkpoints))

    @property
    def has_trained(self) -> bool:
        """Until it has, a run holds nothing of worth, and starts afresh with any settings."""
        return self.has_checkpoint or (self.path / storage.MODEL).exists()

    @contextlib.contextmanager
    def undone_if_refused(self) -> Iterator[None]:
        """Takes back what a new run has written, if it is refused before its first update."""
        is_new = not self._record.exists()
        try:
            yield
        except InputError:
            if is_new and not self.logs.exists():
                for folder in (self.cache, self.path / storage.TOKENIZER):
                    shutil.rmtree(folder, ignore_errors=True)
                for file in (self._config, self._held_out, self._record):
                    file.unlink(missing_ok=True)
            raise

    def start(
        self,
        config: TrainingConfig,
        tokenizer: Tokenizer,
        data: TrainingData,
        languages: Languages,
        model: dict[str, Any],
    ) -> None:
        record = {
            "digests": data.digests,
            "model": model,
            "languages": languages,
            "split": "by source",
            "recipe": config.recipe,
        }
        write_versioned(self._record, _FORMAT_VERSION, record)
        self._held_out.unlink(missing_ok=True)
        if data.is_held_out:
            rows = (json.dumps({"source": s, "target": t}) for s, t in data.valid)
            write_bytes(self._held_out, "".join(f"{row}\n" for row in rows).encode())
        tokenizer.save(self.path / storage.TOKENIZER)
        self.write_config(config)

    def write_config(self, config: TrainingConfig) -> None:
        text = yaml.safe_dump(
            config.model_dump(mode="json"),
            sort_keys=False,
            allow_unicode=True,
            default_flow_style=False,
        )
        write_bytes(self._config, f"{_FIRST_LINE}{text}{_LAST_LINE}\n".encode())
        record = self.record()
        if config.recipe and config.recipe != record.get("recipe"):
            write_versioned(self._record, _FORMAT_VERSION, record | {"recipe": config.recipe})

    def record(self) -> dict[str, Any]:
        """ "digests" of the text that the run is on, and the "model"'s Keras configuration."""
        record = read_versioned(self._record, _FORMAT_VERSION)
        if not all(isinstance(record.get(key), dict) for key in ("digests", "model")):
            raise InputError(f"{self._record} is damaged: it lacks the digests or the model.")
        return record

    def tokenizer(self) -> Tokenizer:
        return Tokenizer.load(self.path / storage.TOKENIZER)

    def completed(self, given: TrainingConfig) -> TrainingConfig:
        """The given settings, on top of the stored ones if there are any."""
        return self._stored().overridden_by(given.given()) if self._config.exists() else given

    def continued(self, given: TrainingConfig) -> TrainingConfig:
        """The stored configuration with the given settings, if those are harmless to change.

        The run's own recipe changes nothing, since it may have been tuned after the run began.
        Another recipe changes what the user could. A run that names none takes any for its own.
        """
        stored, of_recipe = self._stored(), given.inherited()
        before, now = (
            flat(c.model_dump(mode="json")) for c in (stored, stored.overridden_by(given.given()))
        )
        changed = [key for key in now if now[key] != before.get(key)]
        if refused := [key for key in changed if key not in of_recipe and not _may_change(key)]:
            changes = "; ".join(f"{k} was {before.get(k)} and is now {now[k]}" for k in refused)
            raise InputError(
                f"The run in {self.path} cannot go on with other settings: {changes}. "
                "Name another folder for a new run."
            )
        switches = bool(of_recipe) and self.record().get("recipe") not in (None, given.recipe)
        kept = [key for key in changed if key in of_recipe and not (switches and _may_change(key))]
        if kept:
            values = "; ".join(f"{key} is {before[key]}, not {now[key]}" for key in kept)
            hint = " To change its length, rate or search, use `train --set`."
            hint *= any(map(_may_change, kept))
            logger.warning(
                f"The run keeps its own settings in place of {given.recipe}'s: {values}.{hint}"
            )
        config = stored.overridden_by(given.without(kept).given())
        return config.credited_to(given.recipe, set()) if switches else config

    def check_same_text(self, digests: dict[str, str]) -> None:
        for kind, digest in self.record()["digests"].items():
            if digests[kind] != digest:
                raise InputError(
                    f"The {kind} corpus has changed since the run in {self.path} began. "
                    f"{self._how_to_fine_tune}"
                )

    def _stored(self) -> TrainingConfig:
        self.record()  # A newer format is named before its settings can confuse.
        text = yaml_text(self._config)
        if self._is_cut_short(text):
            raise InputError(
                f"{self._config} is {'cut short' if text.strip() else 'empty'}, so the run cannot "
                f"go on. Restore it from a copy. {self._how_to_fine_tune}"
            )
        values = parse_yaml(text, str(self._config))
        if isinstance(values, dict) and "translation" in values:
            values["translation"] = TranslationSettings.completed(values["translation"])
        return TrainingConfig.checked(values, file=self._config)

    def _is_cut_short(self, text: str) -> bool:
        if _FIRST_LINE.strip() in text:
            return _LAST_LINE not in text
        # The first release wrote no such lines. It ended on a list that the kept model has too.
        if not re.search(r"abbreviations\W*:", text):
            return True
        listed = re.search(r"\n  abbreviations:((?:\n  -.*)*\s*)\Z", text)
        if not listed or not (self.path / storage.DESCRIPTION).exists():
            return bool(listed and not listed[1].strip())
        words = storage.read_description(self.path)["settings"]["abbreviations"]
        whole = "".join(f"\n  - {word}" for word in words)
        return whole.startswith(listed[1]) and whole != listed[1]

    @property
    def _how_to_fine_tune(self) -> str:
        return f"To fine-tune its model in another folder, use `train --from {self.path}`."


def _may_change(key: str) -> bool:
    is_listed = f"{key}.".startswith(tuple(f"{listed}." for listed in _MAY_CHANGE))
    # The frame is part of the training data.
    return is_listed and key.removeprefix("translation.") not in FRAME_SETTINGS
