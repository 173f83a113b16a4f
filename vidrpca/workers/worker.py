"""A worker process: reads pickled clip sequences from its parent's pipe, and replies likewise."""

import os
import pickle
import threading
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue

from vidrpca.core.program import as_program
from vidrpca.workers.orders import Footage, Message, Notice, Order


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must stay out of the replies
    # On Windows, loading NumPy or SciPy waits for ever while standard input is being read.
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    orders: SimpleQueue[tuple[Order, Sequence[Footage]]] = SimpleQueue()
    sending = threading.Lock()

    def listen() -> None:
        """The pipe closes however the parent ends, so no worker outlives it."""
        try:
            while True:
                orders.put(pickle.load(requests))
        finally:
            os._exit(0)

    def send(message: Message) -> None:
        with sending:
            try:
                pickle.dump(message, replies)
                replies.flush()
            except BrokenPipeError:
                os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    try:
        with as_program(lambda text: send(Notice(text))):
            while True:
                order, sequence = orders.get()
                import_module(order.RUNNER).split_sequence(order, sequence, send)
    except BaseException:
        import traceback

        traceback.print_exc()
        os._exit(1)  # an orderly exit would wait for the pipe that the listener holds


if __name__ == "__main__":
    main()
