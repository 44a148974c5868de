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
        kind: "train", "translate" a test set, or "decode" at a fixed length.
        calls: The updates or requests in one round.
        batch: The tokens in an update, or the sentences in a request.
        model: What translates newstest2014, or is fine-tuned on newstest2013, by its name on the
            Hugging Face Hub. Without one, the text is Multi30k's, and the given run translates.
        lines: How many of the test set's first lines are translated.
        length: The tokens in each source and each output, where that is fixed.
        instructions: What the processor must have, by its name in /proc/cpuinfo.
    """

    name: str
    title: str
    kind: Literal["train", "translate", "decode"]
    contenders: dict[str, list[Setting]]
    calls: int
    batch: int
    rounds: int = 5
    model: str = ""
    lines: int = 0
    preset: str = ""
    vocab_size: int = 0
    length: int = 0
    instructions: str = ""

    @property
    def needs(self) -> list[str]:
        """The arguments without which it cannot run."""
        if self.model:
            return ["wmt_dir"]
        return {"translate": ["data_dir", "run"], "train": ["data_dir"], "decode": []}[self.kind]

    @property
    def warming_calls(self) -> int:
        """Training may compile anew for each shape of batch."""
        return self.calls if self.kind == "train" else 1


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
    source_prefix: str = ""

    def requests(self) -> list[list[str]]:
        """To be cycled. The last comes first, to warm up, so that timing starts at line 1."""
        size = self.row.batch
        requests = [self.sources[i : i + size] for i in range(0, len(self.sources), size)]
        return requests[-1:] + requests[:-1]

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


def _our_export(precision: str) -> list[Setting]:
    return [Setting("defaults", "our_export.decode", {"precision": precision})]


def _ctranslate2(compute_type: str, *, batched: bool = True) -> list[Setting]:
    """Which matrix library is faster, and whether threads should share a request, varies by CPU."""
    libraries = {
        "oneDNN": {"CT2_USE_MKL": "0"},
        "MKL": {"CT2_USE_MKL": "1", "CT2_PACKED_GEMM": "1"},
    }
    ways = ("op", "sorted parts", "even split") if batched else ("op", "one thread")
    return [
        Setting(
            library if sharing == "op" else f"{library}, {sharing}",
            "ctranslate2_engine.decode",
            {"compute_type": compute_type, "sharing": sharing},
            environment,
        )
        for library, environment in libraries.items()
        for sharing in ways
    ]


_TRAINERS = {
    "ours": _tensorflow("our_fit.train"),
    "pytorch": [Setting("fused Adam", "pytorch.train")],
    "matmul": [Setting(name, "matmul.multiply", {"library": name}) for name in ("numpy", "torch")],
}
_BATCHES = {
    "ours": _our_export("float32"),
    "ctranslate2": _ctranslate2("float32"),
    "ours-int8": _our_export("int8"),
    "ctranslate2-int8": _ctranslate2("int8"),
}
_SINGLES = {
    "ours": _our_export("float32"),
    "ctranslate2": _ctranslate2("float32", batched=False),
    "ours-int8": _our_export("int8"),
    "ctranslate2-int8": _ctranslate2("int8", batched=False),
}
_SHORTLIST = {"ours-shortlist": _our_export("shortlist")}
_TRANSFORMERS = [
    Setting(f"sorted parts of {size}", "transformers_generate.decode", {"size": size})
    for size in (8, 32)
]
# The rounds go once through a row's lines.
_T5_SMALL: dict[str, Any] = {"kind": "translate", "model": "google-t5/t5-small", "lines": 300}
_BASE: dict[str, Any] = {"kind": "decode", "preset": "base", "vocab_size": 32_000}
_MULTI30K: dict[str, Any] = {"kind": "train", "vocab_size": 4000, "batch": 2000}

ROWS = [
    Row(
        name="train-tiny",
        title="Training `tiny` on Multi30k",
        **_MULTI30K,
        preset="tiny",
        calls=6,
        contenders=_TRAINERS | {"kerashub": _with_and_without_xla("kerashub.train")},
    ),
    Row(
        name="train-base",
        title="Training `base` on Multi30k",
        **_MULTI30K,
        preset="base",
        calls=2,
        contenders=_TRAINERS,
    ),
    Row(
        name="train-base-bfloat16",
        title="Training `base` on Multi30k, in mixed bfloat16",
        **_MULTI30K,
        preset="base",
        calls=2,
        instructions="avx512_bf16",
        contenders={
            "ours": [Setting("mixed_bfloat16", "our_fit.train", {"dtype": "mixed_bfloat16"})],
            "pytorch": [Setting("autocast, fused Adam", "pytorch.train", {"autocast": True})],
        },
    ),
    Row(
        name="fine-tune-t5-small",
        title="Fine-tuning t5-small on newstest2013",
        kind="train",
        model="google-t5/t5-small",
        batch=1000,
        calls=3,
        rounds=3,
        contenders={
            "ours": _TRAINERS["ours"],
            "transformers": [Setting("fused Adam", "transformers_training.train")],
        },
    ),
    Row(
        name="translate-multi30k",
        title="The trained model on Multi30k's test set, 32 sentences a request, text to text",
        kind="translate",
        lines=960,
        batch=32,
        calls=6,
        contenders=_BATCHES,
    ),
    Row(
        name="t5-small-32",
        title="t5-small on newstest2014, 32 sentences a request",
        **_T5_SMALL,
        batch=32,
        calls=1,
        rounds=10,
        contenders=_BATCHES | _SHORTLIST | {"transformers": _TRANSFORMERS},
    ),
    Row(
        name="t5-small-1",
        title="t5-small on newstest2014, one sentence a request",
        **_T5_SMALL,
        batch=1,
        calls=15,
        rounds=20,
        contenders=_SINGLES | _SHORTLIST,
    ),
    Row(
        name="t5-base-32",
        title="t5-base on newstest2014, 32 sentences a request",
        kind="translate",
        model="google-t5/t5-base",
        lines=160,
        batch=32,
        calls=1,
        contenders=_BATCHES,
    ),
    Row(
        name="decode-32",
        title="`base`, random weights, 24 tokens in and out, batch 32",
        **_BASE,
        length=24,
        batch=32,
        calls=1,
        contenders=_BATCHES | {"kerashub": _with_and_without_xla("kerashub.decode")},
    ),
    Row(
        name="decode-1",
        title="`base`, random weights, 24 tokens in and out, batch 1",
        **_BASE,
        length=24,
        batch=1,
        calls=3,
        contenders=_SINGLES,
    ),
    Row(
        name="decode-1-long",
        title="`base`, random weights, 240 tokens in and out, batch 1",
        **_BASE,
        length=240,
        batch=1,
        calls=1,
        contenders=_SINGLES,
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
