"""A whole training run, from a configuration to a run folder."""

import contextlib
import logging
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_transformer.common.errors import InputError
from keras_transformer.evaluation import Evaluator
from keras_transformer.fitting import Perplexity, TokenAccuracy, TokenCrossentropy
from keras_transformer.model import Transformer
from keras_transformer.training.beginning import begin
from keras_transformer.training.callbacks.averaging import MovingAverage, average_checkpoints
from keras_transformer.training.callbacks.best import (
    KeepBest,
    adopt_search,
    keep_the_parent,
    save_unless_worse,
    scores_of,
)
from keras_transformer.training.callbacks.bleu import BleuCallback
from keras_transformer.training.callbacks.reporting import ProgressReport, TensorBoardReport
from keras_transformer.training.config import TrainingConfig
from keras_transformer.training.data.batches import Batches
from keras_transformer.training.data.corpora import TrainingData
from keras_transformer.training.data.frame import FRAME_SETTINGS, Frame
from keras_transformer.training.data.token_cache import TokenCache
from keras_transformer.training.data.unwritable import with_inherited_words
from keras_transformer.training.fine_tuning import inherited_licence
from keras_transformer.training.languages import languages_of_run, told_of, with_inherited_languages
from keras_transformer.training.optimizer import make_optimizer
from keras_transformer.training.plan import Plan
from keras_transformer.training.recipes import ConfigSource, load_config
from keras_transformer.training.state.locking import locked
from keras_transformer.training.state.resuming import resumable_fit
from keras_transformer.training.state.run_folder import RunFolder
from keras_transformer.training.strategies import Workers, default_strategy
from keras_transformer.translator import Translator

logger = logging.getLogger(__name__)

_VALIDATION_STEPS = (100, 2000)  # By default once an epoch, but within these.


def train(
    config: ConfigSource,
    out: str | os.PathLike[str],
    *,
    pairs: Any = None,
    valid_pairs: Any = None,
    strategy: tf.distribute.Strategy | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> Translator:
    """Trains into the run folder `out`, or resumes the run there, and returns its best model.

    Args:
        config: A `TrainingConfig`, or what `load_config` takes.
        pairs, valid_pairs: (source, target) strings, such as a list or a `tf.data.Dataset`,
            beside any corpora that `config` names.
        strategy: By default `default_strategy()`.
        callbacks: Further Keras callbacks. They see "val_bleu" and "val_chrf".
    """
    config, folder = load_config(config), RunFolder(Path(out))
    strategy = strategy or default_strategy()
    workers = Workers(strategy)
    with contextlib.ExitStack() as stack:
        with workers.chief_first():
            if workers.is_chief:
                folder.check_is_ours()
                stack.enter_context(locked(folder.path))
                stack.enter_context(folder.undone_if_refused())
            run = _Run(config, folder, workers.is_chief, pairs, valid_pairs)
        stack.enter_context(_explained_failures())
        run.fit(strategy, callbacks)
        with workers.chief_first():
            if workers.is_chief:
                run.try_averaging()
    return Translator.load(out)


def average_run(run: str | os.PathLike[str], *, last: int = 5) -> Translator:
    """The run's translator, with the mean weights of its `last` checkpoints."""
    translator, folder = Translator.load(run), RunFolder(Path(run))
    if rank := folder.completed(TrainingConfig()).training.lora_rank:
        translator.model.enable_lora(rank)  # The checkpoints hold the adapters unmerged.
    average_checkpoints(translator.model, folder.checkpoints, last=last)
    translator.metadata.pop("validation", None)
    return translator


@contextlib.contextmanager
def _explained_failures() -> Iterator[None]:
    try:
        yield
    except tf.errors.ResourceExhaustedError as error:
        raise InputError("A device ran out of memory. Lower 'training.tokens_per_pass'.") from error
    except (tf.errors.UnavailableError, tf.errors.AbortedError) as error:
        raise ConnectionError("Another worker has stopped. Restart them all to resume.") from error


class _Run:
    """Making one reads the data, and begins the run folder or checks that it may go on."""

    def __init__(
        self,
        config: TrainingConfig,
        folder: RunFolder,
        is_chief: bool,
        pairs: Any,
        valid_pairs: Any,
    ) -> None:
        is_new = is_chief and not folder.has_trained
        if is_new:
            names_data = bool(config.data.train) or pairs is not None
            config = with_inherited_languages(config if names_data else folder.completed(config))
        else:
            config = folder.continued(config)
        by_source = is_new or "split" in folder.record()
        data = TrainingData(config.data, pairs, valid_pairs, by_source=by_source)
        keras.utils.set_random_seed(config.seed)
        model = None
        if is_new:
            Evaluator(data.valid[:1], tokenize=config.training.bleu_tokenizer)  # Fails early.
            languages = languages_of_run(config, data)
            config, self.tokenizer, model = begin(told_of(languages, config), data)
            folder.start(config, self.tokenizer, data, languages, model.get_config())
        else:
            folder.check_same_text(data.digests)
            self.tokenizer = folder.tokenizer()
            if is_chief and not folder.has_checkpoint:
                logger.warning(f"{folder.path} has no checkpoint, so training starts at step 0.")
                *_, model = begin(config, data, self.tokenizer)
        self.first_weights: list[np.ndarray] | None = None if model is None else model.get_weights()
        self.config, self.folder, self.is_chief, self.valid = config, folder, is_chief, data.valid

        # With learned positions, the start or the end token takes one.
        self.max_length = min(config.data.max_length, (config.model.max_length or 2**30) - 1)
        digest = " ".join([*data.digests.values(), *["by source"] * by_source])
        self.framing = {name: getattr(config.translation, name) for name in FRAME_SETTINGS}
        frame = Frame.of(self.tokenizer, **self.framing)
        cache = TokenCache.build(data, self.tokenizer, self.max_length, folder.cache, digest, frame)
        self.words = with_inherited_words(cache.words, folder.path, config.init_from)
        self.batches = self._batches(
            cache, seed=config.seed, subword_dropout=config.training.subword_dropout
        )

    def fit(
        self, strategy: tf.distribute.Strategy, others: Sequence[keras.callbacks.Callback]
    ) -> None:
        settings = self.config.training
        plan = Plan(settings, len(self.batches), strategy.num_replicas_in_sync)
        model = self._compiled_model(strategy, plan)
        translator = Translator(model, self.tokenizer, **dict(self.config.translation))
        named = self.config.data.source_lang, self.config.data.target_lang
        source, target = self.folder.record().get("languages", named)
        translator.metadata = {"source_lang": source, "target_lang": target}
        translator.metadata |= inherited_licence(self.folder.path, self.config.init_from)
        if self.words:
            translator.metadata["words"] = self.words
        self.bleu = BleuCallback(translator, self.valid, tokenize=settings.bleu_tokenizer)
        callbacks = [
            *([MovingAverage(settings.moving_average)] if settings.moving_average else []),
            self.bleu,
            KeepBest(self.folder.path, self.bleu, settings.patience, settings.warmup_steps),
            *others,
        ]
        report = ProgressReport(plan.steps, len(self.batches), self.batches.target_tokens_per_batch)
        if self.is_chief:
            # Only then is it certain that the run will not be refused.
            callbacks.insert(0, keras.callbacks.LambdaCallback(on_train_begin=self._adopt_settings))
            callbacks += [TensorBoardReport(self.folder.logs, self.bleu), report]
        validation = self._batches(self.valid, shuffle=False).epoch()
        if self.config.init_from:
            self._score_the_parent(model, validation)
        plan.announce(sum(math.prod(weight.shape) for weight in model.trainable_weights))
        with report.progress.bar if self.is_chief else contextlib.nullcontext():
            resumable_fit(
                model,
                self.batches,
                self.folder.checkpoints,
                steps=plan.steps,
                steps_per_epoch=settings.validate_every
                or int(np.clip(len(self.batches), *_VALIDATION_STEPS)),
                checkpoint_every=settings.checkpoint_every,
                keep_checkpoints=max(settings.keep_checkpoints, settings.average_last or 0),
                callbacks=callbacks,
                validation_data=validation,
                verbose=0,
            )

    def _score_the_parent(self, model: Transformer, validation: tf.data.Dataset) -> None:
        workers = Workers(model.distribute_strategy)
        if workers.from_chief([self.folder.has_trained])[0]:
            return
        loss = model.evaluate(validation, verbose=0, return_dict=True)["loss"]
        with workers.chief_first():
            if self.is_chief:
                keep_the_parent(self.folder.path, self.bleu, loss)

    def try_averaging(self) -> None:
        if last := self.config.training.average_last:
            translator = self.bleu.translator
            count = average_checkpoints(translator.model, self.folder.checkpoints, last=last)
            validation = {
                **scores_of(self.bleu.validate()),
                "averaged_checkpoints": count,
            }
            kept = save_unless_worse(translator, self.folder.path, validation)
            logger.info(
                f"The mean of the last checkpoints ({count}) has BLEU {validation['bleu']:.2f}, "
                f"and is {'kept' if kept else 'not the best'}."
            )

    def _adopt_settings(self, logs: Any) -> None:
        self.folder.write_config(self.config)
        adopt_search(self.folder.path, self.bleu)

    def _batches(self, pairs: Any, **options: Any) -> Batches:
        settings = self.config.training
        return Batches(
            pairs,
            self.tokenizer,
            tokens_per_batch=settings.tokens_per_update,
            max_length=self.max_length,
            fixed_shape=settings.xla,
            **self.framing,
            **options,
        )

    def _compiled_model(self, strategy: tf.distribute.Strategy, plan: Plan) -> Transformer:
        settings = self.config.training
        keras.utils.set_random_seed(self.config.seed)
        with strategy.scope():
            model = Transformer.from_config(
                {**self.folder.record()["model"], "dtype": settings.precision}
            )
        self._set_first_weights(model, Workers(strategy))
        with strategy.scope():
            if settings.lora_rank:
                model.enable_lora(settings.lora_rank)
            model.compile(
                make_optimizer(settings, model.architecture.d_model, plan.steps),
                TokenCrossentropy(settings.label_smoothing),
                metrics=[TokenAccuracy(), Perplexity()],
                jit_compile=settings.xla,
                tokens_per_pass=plan.tokens_per_pass,
                consistency=settings.consistency,
                consistency_after=settings.consistency_after,
            )
        return model

    def _set_first_weights(self, model: Transformer, workers: Workers) -> None:
        """Only the chief has read pretrained weights. A checkpoint, if any, comes later."""
        if workers.from_chief([self.first_weights is not None])[0]:
            for weight, value in zip(
                model.weights, self.first_weights or model.get_weights(), strict=True
            ):
                weight.assign(workers.from_chief(value.ravel()).reshape(value.shape))
        self.first_weights = None
