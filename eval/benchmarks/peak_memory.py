"""Peak memory of a block of code, on a CPU or a CUDA device."""

import ctypes
import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import psutil
import torch

_POLL_INTERVAL_SECONDS = 0.02


@contextmanager
def track_peak_memory(device: torch.device) -> Iterator[Callable[[], int]]:
    """Yield a function that returns the peak bytes on `device`: on a CPU, the growth of RSS."""
    gc.collect()
    if device.type == "cuda":
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        # Reserved, because the memory of a CUDA graph does not count as allocated.
        yield torch.cuda.max_memory_reserved
        return
    if psutil.LINUX:
        # Otherwise memory that earlier code freed would be reused without raising RSS.
        ctypes.CDLL(None).malloc_trim(0)
    process, stopped = psutil.Process(), threading.Event()
    samples = [process.memory_info().rss]

    def poll_memory() -> None:
        while not stopped.wait(_POLL_INTERVAL_SECONDS):
            samples.append(process.memory_info().rss)

    threading.Thread(target=poll_memory, daemon=True).start()
    try:
        yield lambda: max(samples) - samples[0]
    finally:
        stopped.set()
