"""Changes to a saved graph that only the machine which runs it can decide on.

An export must run anywhere: on a GPU, without oneDNN, and with any of the integer kernels.
"""

from collections.abc import Sequence

from tensorflow.core.framework.function_pb2 import FunctionDef

from keras_transformer.engine import private_ops
from keras_transformer.engine.kernels import Kernel, best_kernel
from keras_transformer.engine.tracing import is_one_piece


def use_onednn(functions: Sequence[FunctionDef]) -> None:
    for function in functions:
        for node in function.node_def:
            private_ops.rename_for_onednn(node)


def straighten_steps(functions: Sequence[FunctionDef]) -> None:
    """Has each step of a search run as a plain list of ops, on one thread of a CPU.

    TensorFlow's usual executor counts each op's inputs as they arrive, and hands ops from thread
    to thread. Most ops of a step take less time than that.
    """
    steps = {f.signature.name: f for f in functions if _is_a_plain_step(f)}
    choices = [n for f in steps.values() for n in f.node_def if n.op == private_ops.CHOICE]
    if choices and (kernel := int(best_kernel())) == Kernel.FLOATS:
        return  # That kernel has a branch, at which the list would wait for a second thread.
    for choice in choices:
        private_ops.settle(choice, kernel)
    for step in steps.values():
        step.attr["_noinline"].b = True
    for function in functions:
        for node in function.node_def:
            if "f" in node.attr and node.attr["f"].func.name in steps:
                private_ops.run_on_one_thread(node)


def _is_a_plain_step(function: FunctionDef) -> bool:
    """A user's activation may bring a branch or a loop, which a list of ops cannot hold."""
    return is_one_piece(function.signature.name) and not any(
        value.HasField("func") or value.list.func
        for node in function.node_def
        if node.op != private_ops.CHOICE
        for value in node.attr.values()
    )
