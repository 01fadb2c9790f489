"""The names of the methods. Free of torch, so that the command line can list them at once."""

from ..basics.errors import WCTError

WHITENINGS = ("zca", "pca", "zca-std", "pca-std", "cholesky")
METHODS = (*WHITENINGS, "optimal", "adain")
_ALIASES = {"zca-cor": "zca-std", "pca-cor": "pca-std"}


def method_name(text: str) -> str:
    """The canonical spelling of a method, given in any letter case and with `_` or `-`."""
    name = str(text).strip().lower().replace("_", "-")
    name = _ALIASES.get(name, name)
    if name not in METHODS:
        raise WCTError(f"Unknown method {text!r}. Choose one of: {', '.join(METHODS)}.")
    return name
