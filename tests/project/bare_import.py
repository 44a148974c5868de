"""Prints which of the dotted names given as arguments fail after `import keras_transformer`.

Looking up one name may import a module that makes another work, so each look-up is made in a
fork, which its neighbours do not see.
"""

import os
import sys

import keras_transformer


def look_up(owner, path, names):
    for first in sorted({name[0] for name in names if name}):
        if child := os.fork():
            if os.waitpid(child, 0)[1]:
                sys.exit(f"The look-up of {path}.{first} has crashed.")
            continue
        try:
            found = getattr(owner, first)
        except AttributeError:
            print(f"{path}.{first}", flush=True)
        else:
            look_up(found, f"{path}.{first}", [name[1:] for name in names if name[:1] == [first]])
        os._exit(0)


if __name__ == "__main__":
    look_up(keras_transformer, "kt", [name.split(".")[1:] for name in sys.argv[1:]])
