"""Models that need no graph, and a real server on loopback in front of them."""

import contextlib
import json
import re
import threading
import time

import deepl
import requests
from libretranslatepy import LibreTranslateAPI
from prometheus_client.parser import text_string_to_metric_families

from keras_transformer.common.directions import Repertoire
from keras_transformer.server import Options, Server, bound_socket
from keras_transformer.server.models import Answer, Model

PATIENCE = 60  # Seconds, after which something counts as hung.
_KEPT = r'(<(\w+) translate="no".*?</\2>|<code n="\d+">x</code>|<[^<>]*>|&\w+;|\{[^{}]*\})'


class FakeModel:
    """A `Source`. It shouts, after its target's code. It doubts "odd", and fails "unmet".

    While `gate` is closed, calls with the word "slow" wait.
    """

    is_ready = True

    def __init__(self, source="en", targets=("de",), most_characters=10_000):
        self.metadata = {"source_lang": source, "target_lang": targets[0]}
        if len(targets) > 1:
            group = {"sources": [source], "targets": targets, "source_prefix": ">>{target}<< "}
            self.metadata = {"directions": [group]}
        self.model = Model(Repertoire.of(self.metadata, {}), self.call)
        self.most_characters, self.calls, self.gate = most_characters, [], threading.Event()

    @property
    def texts(self):
        return [row.text for call in self.calls for row in call]

    def refresh(self):
        pass

    def call(self, rows):
        self.calls.append(rows)
        if any("slow" in row.text for row in rows):
            assert self.gate.wait(PATIENCE)
        if any("crash" in row.text for row in rows):
            raise RuntimeError(rows[0].text)
        return [self.answer(row) for row in rows]

    def answer(self, row):
        if len(row.text) > self.most_characters:
            return Answer("", -1e9, "too_long", 0.0)
        parts = re.split(_KEPT, row.text)
        text = "".join(
            (part.upper(), part, "")[number % 3] for number, part in enumerate(parts) if part
        )
        for line in row.glossary.splitlines():
            source, target = line.split("\t")
            text = text.replace(source.upper(), target)
        status = "unmet" if "unmet" in row.text else "doubtful" if "odd" in row.text else "ok"
        return Answer(f"{row.target_lang}:{text}", -1.0, status, 0.75 if status == "ok" else 0.25)


class Running:
    """The clients are always given its address, so that none falls back on its makers' host."""

    def __init__(self, url, server=None, thread=None):
        self.url, self.server, self.thread = url, server, thread

    def deepl(self, key="any"):
        return deepl.DeepLClient(key, server_url=self.url, send_platform_info=False)

    def libre(self, key=None):
        return LibreTranslateAPI(self.url, key)

    def get(self, path, **options):
        return requests.get(self.url + path, timeout=PATIENCE, **options)

    def post(self, path, **options):
        return requests.post(self.url + path, **{"timeout": PATIENCE, **options})

    def translate(self, q, source="en", target="de", **more):
        return self.post("/translate", json={"q": q, "source": source, "target": target, **more})

    def upload(self, name, content, **fields):
        fields = {"source": "en", "target": "de", **fields}
        return self.post("/translate_file", data=fields, files={"file": (name, content)})

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics").text)
        return sum(
            sample.value
            for family in families
            for sample in family.samples
            if sample.name == f"translator_{name}" and labels.items() <= sample.labels.items()
        )

    def status_of(self, path):
        with contextlib.suppress(requests.ConnectionError):
            return self.get(path).status_code


@contextlib.contextmanager
def serving(sources, data, wait=True, **options):
    options = Options(data, **{"workers": 2, "poll_seconds": 0.02, **options})
    server = Server(sources, options, bound_socket("127.0.0.1", 0))
    running = Running(server.url, server, threading.Thread(target=server.run))
    running.thread.start()
    try:
        until(lambda: running.status_of("/ready" if wait else "/health") == 200)
        yield running
    finally:
        for source in sources:
            if isinstance(source, FakeModel):
                source.gate.set()
        server.stop()
        running.thread.join(PATIENCE)
        assert not running.thread.is_alive()


def until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def write_manifest(version, metadata):
    """All that the front door reads of an export that runs elsewhere."""
    (version / "assets.extra").mkdir(parents=True)
    manifest = {"format_version": 2, "signatures": {"translate": []}, "metadata": metadata}
    (version / "assets.extra/manifest.json").write_text(json.dumps(manifest))
