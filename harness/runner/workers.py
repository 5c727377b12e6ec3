"""What every process that Harness starts does first."""

import os
import threading
import time


def limit_threads(threads: int) -> None:
    """Bind torch, the tokenizers and BLAS, whether they are loaded already or not."""
    from threadpoolctl import threadpool_limits

    for name in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM", "RAYON_NUM"):
        os.environ[f"{name}_THREADS"] = str(threads)
    threadpool_limits(threads)
    import torch

    torch.set_num_threads(threads)


def end_with_parent(parent: int) -> None:
    """End this process when the one that started it is gone, even if that one was killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
