import re
from pathlib import Path

from setuptools import find_packages, setup

ROOT = Path(__file__).parent
[VERSION] = re.findall('__version__ = "(.+)"', (ROOT / "keras_transformer/__init__.py").read_text())

# Links to these folders serve a checkout. A build takes the real ones, since an sdist has no links.
LINKED = ("export", "training")
PACKAGES = {
    *find_packages(include=["keras_transformer*"]),
    *(f"keras_transformer.{name}" for name in find_packages(include=[f"{f}*" for f in LINKED])),
}

# tensorflow-text has no build for Windows.
NOT_WINDOWS = '; platform_system != "Windows"'

EXTRAS = {
    "plot": ["matplotlib>=3.9,<4"],
    "ctranslate2": ["ctranslate2>=4.6.3,<5"],
}

setup(
    name="keras-transformer-nmt",
    version=VERSION,
    description='The Transformer of "Attention Is All You Need" for Keras and TensorFlow Serving',
    long_description=(ROOT / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=sorted(PACKAGES),
    package_dir={f"keras_transformer.{folder}": folder for folder in LINKED},
    package_data={"": ["py.typed", "*.yaml", "*Dockerfile", "page/*"]},
    entry_points={"console_scripts": ["keras-transformer = keras_transformer_cli.app:main"]},
    install_requires=[
        "tensorflow>=2.21,<2.23",
        "keras>=3.15.1,<3.16",  # keras-nlp 0.32 fails on import under 3.16.
        "keras-nlp>=0.32,<0.33",
        f"tensorflow-text>=2.21,<2.23{NOT_WINDOWS}",
        "tensorflow-datasets>=4.9.10,<5",
        "importlib_resources",  # tensorflow-datasets needs it, and does not say so.
        "tensorflow-serving-api>=2.20,<3",
        "tensorboard>=2.20,<3",
        "numpy>=2,<3",
        "sentencepiece>=0.2.1,<0.3",
        "sacrebleu>=2.5,<3",
        "regex>=2024.4",
        "pydantic>=2.10,<3",
        "PyYAML>=6,<7",
        "typer>=0.20,<1",
        "rich>=14",
        "filelock>=3.16",
        "pooch>=1.8,<2",
        "huggingface_hub>=0.30",
        "safetensors>=0.5",
        "xopen>=2.1,<3",
        "langcodes[data]>=3.5,<4",
        "polib>=1.2,<2",
        "babel>=2.14,<3",
        "lxml>=5.2",
        "markdown-it-py>=3,<5",
        "fastapi>=0.170,<1",
        "uvicorn>=0.58,<1",
        "httptools>=0.9",
        "python-multipart>=0.0.37",
        "prometheus-client>=0.21",
        "py3langid>=0.4,<0.5",
        "platformdirs>=4",
    ],
    extras_require={
        **EXTRAS,
        "test": [
            *(requirement for extra in EXTRAS.values() for requirement in extra),
            "build>=1.2",
            "pytest>=8",
            "pytest-xdist>=3.8",
            "hypothesis>=6.100",
            "html5lib>=1.1",
            "pyicumessageformat>=1",
            "deepl>=1.32,<2",
            "libretranslatepy>=2.1.4,<3",
            "schemathesis>=4.32,<5",
            "selenium>=4.30,<5",
            "ruff>=0.17,<0.18",
            "mypy>=2,<3",
            "import-linter>=2.5,<3",
            "types-PyYAML",
        ],
    },
    classifiers=[
        "Programming Language :: Python :: 3",
        "Topic :: Scientific/Engineering :: Artificial Intelligence",
        "Typing :: Typed",
    ],
)
