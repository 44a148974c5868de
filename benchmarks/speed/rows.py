"""What is measured, and against whom."""

import dataclasses
from pathlib import Path
from typing import Any, Literal

BEAM_SIZE = 4
LABEL_SMOOTHING = 0.1
WARMUP_STEPS = 4000
ADAM_BETAS, ADAM_EPSILON = (0.9, 0.98), 1e-9


@dataclasses.dataclass(frozen=True)
class Setting:
    """One way to run a contender. A contender's figure is that of its fastest.

    Attributes:
        name: As the report shows it.
        function: "module.function" in `contenders`, called with the job, the clock and `options`.
    """

    name: str
    function: str
    options: dict[str, Any] = dataclasses.field(default_factory=dict)
    environment: dict[str, str] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Row:
    """A piece of work.

    Attributes:
        kind: "train" on Multi30k, "translate" its test set, or "decode" at a fixed length.
        calls: The updates or requests in one round.
        batch: The tokens in an update, or the sentences in a request.
        length: The tokens in each source and each output, where that is fixed.
    """

    name: str
    title: str
    kind: Literal["train", "translate", "decode"]
    contenders: dict[str, list[Setting]]
    calls: int
    batch: int
    preset: str = ""
    vocab_size: int = 0
    length: int = 0


@dataclasses.dataclass(frozen=True)
class Job:
    """All that a contender is told. `folder` holds what `prepare` made."""

    row: Row
    folder: Path
    shape: dict[str, Any]
    threads: int
    sources: list[str] = dataclasses.field(default_factory=list)
    references: list[str] = dataclasses.field(default_factory=list)
    extra_length: int = 0

    def requests(self) -> list[list[str]]:
        size = self.row.batch
        return [self.sources[i : i + size] for i in range(0, len(self.sources), size)]

    def subword_model(self, side: str) -> str:
        joint = self.folder / "tokenizer" / "joint.model"
        return str(joint if joint.exists() else joint.with_stem(side))


def _tensorflow(function: str, **options: Any) -> list[Setting]:
    """TensorFlow's default is oneDNN on some processors and Eigen on the others."""
    return [
        Setting(name, function, options, {"TF_ENABLE_ONEDNN_OPTS": on})
        for name, on in (("Eigen", "0"), ("oneDNN", "1"))
    ]


def _with_and_without_xla(function: str) -> list[Setting]:
    return [Setting("XLA", function, {"xla": True}), *_tensorflow(function, xla=False)]


def _ctranslate2(*, batched: bool) -> dict[str, list[Setting]]:
    """Which matrix library is faster, and whether threads should share a request, varies by CPU."""
    libraries = {
        "oneDNN": {"CT2_USE_MKL": "0"},
        "MKL": {"CT2_USE_MKL": "1", "CT2_PACKED_GEMM": "1"},
    }
    return {
        contender: [
            Setting(
                f"{library}, split request" if split else library,
                "ctranslate2_engine.decode",
                {"compute_type": compute_type, "split": split},
                environment,
            )
            for library, environment in libraries.items()
            for split in ((False, True) if batched else (False,))
        ]
        for contender, compute_type in [("ctranslate2", "float32"), ("ctranslate2-int8", "int8")]
    }


_TRAINERS = {
    "ours": _tensorflow("our_fit.train"),
    "pytorch": [Setting("fused Adam", "pytorch.train")],
    "matmul": [Setting(name, "matmul.multiply", {"library": name}) for name in ("numpy", "torch")],
}
_OUR_EXPORT = {"ours": _tensorflow("our_export.decode")}
_OUR_EXPORT_FOR_BATCHES = {
    "ours": [*_OUR_EXPORT["ours"], Setting("split request", "our_export.decode", {"split": True})]
}
_BASE: dict[str, Any] = {"kind": "decode", "preset": "base", "vocab_size": 32_000}

ROWS = [
    Row(
        name="train-tiny",
        title="Training `tiny` on Multi30k",
        kind="train",
        preset="tiny",
        vocab_size=4000,
        batch=2000,
        calls=6,
        contenders=_TRAINERS | {"kerashub": _with_and_without_xla("kerashub.train")},
    ),
    Row(
        name="train-base",
        title="Training `base` on Multi30k",
        kind="train",
        preset="base",
        vocab_size=4000,
        batch=2000,
        calls=2,
        contenders=_TRAINERS,
    ),
    Row(
        name="translate-multi30k",
        title="The trained model on Multi30k's test set, 32 sentences a request, text to text",
        kind="translate",
        batch=32,
        calls=32,
        contenders=_OUR_EXPORT_FOR_BATCHES | _ctranslate2(batched=True),
    ),
    Row(
        name="decode-32",
        title="`base`, random weights, 24 tokens in and out, batch 32",
        **_BASE,
        length=24,
        batch=32,
        calls=1,
        contenders=_OUR_EXPORT_FOR_BATCHES
        | _ctranslate2(batched=True)
        | {"kerashub": _with_and_without_xla("kerashub.decode")},
    ),
    Row(
        name="decode-1",
        title="`base`, random weights, 24 tokens in and out, batch 1",
        **_BASE,
        length=24,
        batch=1,
        calls=3,
        contenders=_OUR_EXPORT | _ctranslate2(batched=False),
    ),
    Row(
        name="decode-1-long",
        title="`base`, random weights, 240 tokens in and out, batch 1",
        **_BASE,
        length=240,
        batch=1,
        calls=1,
        contenders=_OUR_EXPORT | {"ctranslate2": _ctranslate2(batched=False)["ctranslate2"]},
    ),
]
SHORT_ROW, LONG_ROW = "decode-1", "decode-1-long"

TOY_SHAPE = {"num_layers": 1, "d_model": 16, "num_heads": 2, "d_ff": 32, "dropout": 0.1}


def at_toy_size(row: Row) -> Row:
    return dataclasses.replace(
        row,
        title=f"TOY SIZE, in place of: {row.title}",
        preset="toy",
        vocab_size=500,
        calls=1,
        batch=min(row.batch, 200),
    )
