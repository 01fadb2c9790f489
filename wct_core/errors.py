"""The one exception that stands for a user's mistake."""


class WCTError(ValueError):
    """Bad input. The message names the input, the cause and the remedy, and is fit to show as it is."""
