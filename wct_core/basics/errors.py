"""The one exception that stands for a user's mistake, and the test for a lack of memory."""


class WCTError(ValueError):
    """Bad input. The message names the input, the cause and the remedy, and is fit to show as it is."""


def out_of_memory(error: BaseException) -> bool:
    """Only CUDA has a class for this; torch's other allocators say it in words."""
    words = ("out of memory", "can't allocate memory", "not enough memory")
    return "MemoryError" in type(error).__name__ or any(each in str(error).lower() for each in words)
