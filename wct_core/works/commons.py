"""A client of Wikimedia Commons. It sends titles from the catalogue and our own name, and nothing else."""

import contextlib
import email.utils
import http.client
import json
import os
import time
import urllib.error
import urllib.request
import warnings
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import urlencode, urlsplit

from tqdm import tqdm

from ... import __version__
from ..basics.errors import WCTError

API = "https://commons.wikimedia.org/w/api.php"
HOSTS = "commons.wikimedia.org", "thumb.wikimedia.org", "upload.wikimedia.org"
FREE = "pd", "cc0"
WIDTH = 1920  # one of the few that are served
MOST_TITLES = 25  # in a query, whose address must stay below 8 kB
MOST_BYTES = 32 << 20
SILENCE, LONGEST = 15, 180  # seconds without a byte, and for a whole reply
WAITS, USUAL_WAIT, LONGEST_WAIT = 3, 30, 120  # for a busy server: how often, and how many seconds

Tick = Callable[[float], object]  # hears the share that has arrived, and may raise to cancel


class Unavailable(WCTError):
    """Its text is the cause alone."""


class Unreachable(Unavailable):
    """Other works would fail in the same way."""


def pages_of(titles: Sequence[str], tick: Tick) -> dict[str, Any]:
    """What Commons says of each of up to MOST_TITLES files."""
    query = {"action": "query", "format": "json", "formatversion": 2, "redirects": 1, "prop": "imageinfo"}
    query |= {"iiprop": "url|size|mime|extmetadata", "iiurlwidth": WIDTH}
    query["titles"] = "|".join(f"File:{title}" for title in titles)
    data = _get(f"{_api()}?{urlencode(query)}", lambda _: tick(0))
    try:
        if "error" not in (reply := json.loads(data)):
            return _by_title(reply["query"], titles)
        cause = f"Wikimedia Commons refused the query ({reply['error']['code']!r:.60})"
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        cause = "the reply is not that of Wikimedia Commons, as when a network wants a login"
    raise Unreachable(cause)


def _by_title(query: Any, titles: Sequence[str]) -> dict[str, Any]:
    """Pages come in any order, and under their new titles if they were renamed."""
    pages, names = {page["title"]: page for page in query["pages"]}, [f"File:{each}" for each in titles]
    for step in ("normalized", "redirects"):
        moved = {each["from"]: each["to"] for each in query.get(step, ())}
        names = [moved.get(name, name) for name in names]
    return {title: pages.get(name) for title, name in zip(titles, names, strict=True)}


def address_in(page: Any) -> str:
    """That of a copy of at most WIDTH pixels, if the file is free. An original may have gigapixels."""
    if not (info := _within(page, "imageinfo", 0)):
        raise Unavailable("Wikimedia Commons no longer has its file")
    if _within(info, "extmetadata", "License", "value") not in FREE:
        raise Unavailable("Wikimedia Commons does not mark its file as public domain")
    if not isinstance(address := _within(info, "thumburl"), str):
        raise Unavailable("Wikimedia Commons could not reduce its file")
    return address


def picture_at(address: str, name: str, tick: Tick) -> bytes:
    with tqdm(desc=name, total=1, bar_format="{l_bar}{bar}| {remaining}", disable=None, leave=False) as bar:
        return _get(address, lambda share: (bar.update(share - bar.n), tick(share)))


def _within(value: Any, *path: str | int) -> Any:
    with contextlib.suppress(LookupError, TypeError):
        for step in path:
            value = value[step]
        return value
    return None


def _api() -> str:
    return os.environ.get("WCT_COMMONS_URL") or API


def check_address(address: str) -> None:
    origins = [("https", host) for host in HOSTS]
    origins += [own[:2]] if (own := urlsplit(_api())).scheme in ("http", "https") else []
    if urlsplit(address)[:2] not in origins:
        raise Unavailable(f"its address, {address!r:.80}, is not on Wikimedia's hosts")


class _Redirects(urllib.request.HTTPRedirectHandler):
    max_redirections = 4

    def redirect_request(self, *arguments: Any) -> urllib.request.Request | None:
        arguments[1].close()  # its body would be read whole, however long it is
        check_address(arguments[-1])
        return super().redirect_request(*arguments)


def _get(address: str, tick: Tick) -> bytes:
    opener = urllib.request.build_opener(_Redirects)
    opener.addheaders = [("User-Agent", f"comfy-wct/{__version__} (a style transfer tool)")]
    waits = 0
    while True:
        try:
            check_address(address)
            with opener.open(address, timeout=SILENCE) as reply:
                return _body(reply, tick)
        except urllib.error.HTTPError as error:
            error.close()
            if error.code != 429:
                raise Unavailable(f"Wikimedia Commons answered with the status {error.code}") from None
            seconds, waits = _pause(error.headers.get("Retry-After", "")), waits + 1
            if waits > WAITS or seconds > LONGEST_WAIT:
                raise Unreachable(f"Wikimedia Commons is busy, and asks for a pause of {seconds:.0f} s") from None
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise Unreachable(
                f"Wikimedia Commons cannot be reached ({getattr(error, 'reason', error)!s:.100})"
            ) from None
        warnings.warn(f"Wikimedia Commons is busy, and asks for a pause of {seconds:.0f} s.", stacklevel=2)
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            tick(0)
            time.sleep(min(left, 0.25))


def _pause(header: str) -> float:
    """Retry-After holds seconds or a date."""
    if header.strip().isdecimal():
        return float(header)
    with contextlib.suppress(ValueError, OverflowError):
        return max(0, email.utils.parsedate_to_datetime(header).timestamp() - time.time())
    return USUAL_WAIT


def _body(reply: http.client.HTTPResponse, tick: Tick) -> bytes:
    data, length, end = bytearray(), reply.length or 0, time.monotonic() + LONGEST
    while max(length, len(data)) <= MOST_BYTES:
        if not (block := reply.read1(1 << 16)):
            if len(data) < length:
                raise Unavailable("the connection broke off")
            return bytes(data)
        if time.monotonic() > end:
            raise Unreachable(f"it took more than {LONGEST} s")
        data += block
        tick(len(data) / length if length else 0)
    raise Unavailable(f"the reply is larger than {MOST_BYTES >> 20} MB")
