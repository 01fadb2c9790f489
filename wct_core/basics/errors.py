"""The one exception that stands for a user's mistake, and the test for a lack of memory."""


class WCTError(ValueError):
    """Bad input. The message names the input, the cause and the remedy, and is fit to show as it is."""


def out_of_memory(error: BaseException) -> bool:
    """Only CUDA has a class for this; other allocators say it in words."""
    words: tuple[str, ...] = ("out of memory", "can't allocate memory", "not enough memory", "bad_alloc")
    words += ("alloc_failed", "allocation_failed", "out_of_device_memory", "out_of_host_memory")  # cuBLAS, cuDNN, XPU
    return "MemoryError" in type(error).__name__ or any(each in str(error).lower() for each in words)
