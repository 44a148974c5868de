"""Records what the server's own TensorFlow knows of the ops in serving_ops.txt.

pip install --no-deps --target /tmp/tf-2.20 tensorflow-cpu==2.20.0 tensorflow-text==2.20.1
PYTHONPATH=/tmp/tf-2.20:. python -m tests.export.record_serving_ops
"""

import json

import tensorflow as tf
import tensorflow_text  # noqa: F401  Registers its ops.
from tensorflow.python.framework import kernels, op_def_registry  # These have no public form.

from tests.export.graphs import FACTS, SERVING_OPS, values_of

# The types that an export may compute in. Leaving out the others keeps the table short.
TYPES = ["bool", "float32", "int8", "int32", "int64", "qint8", "quint8", "string", "uint8"]
TYPES += ["float64", "qint32", "resource", "variant"]


def describe(name):
    definition = op_def_registry.get(name)
    registered = kernels.get_registered_kernels_for_op(name).kernel
    on_cpu = [kernel for kernel in registered if kernel.device_type in ("CPU", "DEFAULT")]
    if definition is None or not on_cpu:
        raise SystemExit(f"TensorFlow {tf.__version__} cannot run {name} on a CPU.")
    return {
        "inputs": len(definition.input_arg),
        "attributes": {a.name: describe_attribute(a, on_cpu) for a in definition.attr},
    }


def describe_attribute(attribute, on_cpu):
    facts = {}
    if attribute.HasField("default_value"):
        facts["default"] = values_of(attribute.default_value)
    allowed = values_of(attribute.allowed_values)
    if "type" in attribute.type:
        by_kernel = [
            {c.name: values_of(c.allowed_values) for c in kernel.constraint}.get(attribute.name)
            for kernel in on_cpu
        ]
        if all(by_kernel):
            allowed = [t for types in by_kernel for t in types if t in (allowed or types)]
        allowed = sorted(set(allowed) & set(TYPES))
    return {**facts, "allowed": allowed} if allowed else facts


if __name__ == "__main__":
    rows = ",\n".join(f'"{op}": {json.dumps(describe(op))}' for op in sorted(SERVING_OPS))
    versions = f'"release": "{tf.__version__}", "graph_version": {tf.version.GRAPH_DEF_VERSION}'
    FACTS.write_text(f'{{{versions}, "ops": {{\n{rows}\n}}}}\n')
