"""Downloading works, from a stand-in for Wikimedia Commons."""

import contextlib
import os
import time
from email.utils import formatdate
from urllib.parse import parse_qs, urlsplit

import pytest
import torch
from commons import encoded, scans, serving
from helpers import EXAMPLES, distance, tensor
from PIL import Image, ImageOps

import comfy_wct
from comfy_wct import WCTError, load_style
from comfy_wct.wct_core.works import commons as client
from comfy_wct.wct_core.works.catalogue import works
from comfy_wct.wct_core.works.store import fetched, is_here, path_of

pytestmark = pytest.mark.filterwarnings("ignore:Downloading", "ignore:Wikimedia Commons is busy")
SLOOP, REMOTE = works()["sloop"], [work for work in works().values() if work.commons]


def answer(status, body=b"", **headers):
    return lambda handler: handler.reply(status, body, **headers)


def test_a_work_is_downloaded_once_with_its_credit_and_progress(commons):
    shares = []
    with pytest.warns(UserWarning, match=r"sloop .*Winslow Homer, Sloop, Nassau \(1899\), public domain"):
        path = fetched(SLOOP, shares.append)
    assert (shares[0], shares[-1], fetched(SLOOP, float), len(commons.seen)) == (0, 1, path, 2)
    assert path.is_relative_to(os.environ["HF_ASSETS_CACHE"])


def test_only_a_title_and_our_name_are_sent(commons, wct, tmp_path):
    wct("stylize", EXAMPLES / "wct-cat.png", "--style", "Winslow Homer", "--levels", 0, "-o", tmp_path / "a.png")
    (query, headers), (_, others) = commons.seen
    asked = parse_qs(urlsplit(query).query)
    assert asked.pop("titles") == [f"File:{SLOOP.commons}"]
    assert asked.keys() == {"action", "format", "formatversion", "redirects", "prop", "iiprop", "iiurlwidth"}
    assert headers == others
    assert headers.keys() == {"Host", "User-Agent", "Accept-Encoding", "Connection"}
    assert headers["User-Agent"].startswith(f"comfy-wct/{comfy_wct.__version__} ")


def test_all_are_fetched_ahead_in_a_few_queries_though_one_is_gone_and_one_renamed(commons, wct):
    del commons.files[works()["jungle"].commons]
    commons.renamed[SLOOP.commons], commons.files["Boat.jpg"] = "Boat.jpg", commons.files.pop(SLOOP.commons)
    status, out, err = wct("style", "--download", "all")
    assert (status, [work.name for work in REMOTE if not is_here(work)]) == (1, ["jungle"])
    assert "jungle is not downloaded, since Wikimedia Commons no longer has its file" in err
    assert len(out.splitlines()) == len(works()) - 1
    assert sum("api.php" in path for path, _ in commons.seen) == 3
    assert max(len(path) for path, _ in commons.seen) < 8000


def test_fetching_ahead_takes_names_and_mends_a_damaged_file(commons, wct):
    assert wct("style", "--download", "Van Gogh", "thick-oil").status == 0
    assert {work.name for work in REMOTE if is_here(work)} == {"starry-night", "van-gogh-self-portrait", "reed-pen"}
    path, commons.seen = path_of(works()["reed-pen"]), []
    whole = path.read_bytes()
    path.write_bytes(whole[:99])
    assert (wct("style", "--download", "van-gogh").status, path.read_bytes(), len(commons.seen)) == (0, whole, 2)
    status, _, err = wct("style", "--download", "monet", "rembrant")
    assert (status, "Did you mean rembrandt" in err, len(commons.seen)) == (2, True, 2)


@pytest.mark.parametrize(
    ("kind", "fault", "cause"),
    [
        ("info", {"extmetadata": {"License": {"value": "cc-by-sa-4.0"}}}, "does not mark its file as public domain"),
        ("info", {"extmetadata": []}, "does not mark its file as public domain"),
        ("info", {"thumburl": None, "thumberror": "Too large"}, "could not reduce its file"),
        ("info", {"thumburl": (EXAMPLES / "wct-cat.png").as_uri()}, "not on Wikimedia's hosts"),
        ("api", answer(200, {"error": {"code": "badvalue", "info": "No."}}), "refused the query"),
        ("api", answer(200, b"<html>Log in to our network"), "not that of Wikimedia Commons"),
        ("api", answer(200, {"query": {"pages": 3}}), "not that of Wikimedia Commons"),
        ("api", answer(503), "status 503"),
        ("api", answer(429, Retry_After=3600), "pause of 3600 s"),
        ("api", lambda handler: None, "cannot be reached"),
        ("file", answer(404), "status 404"),
        ("file", answer(200, b"<html>"), "no picture"),
        ("file", answer(200, scans()[SLOOP.commons][:3000], Content_Length=None), "damaged"),
        ("file", answer(200, b"abc", Content_Length=99), "broke off"),
        ("file", answer(200, Content_Length=1 << 40), "larger than 32 MB"),
        ("file", answer(200, encoded(Image.new("1", (8000, 6000)), "PNG")), "too large"),
        ("file", answer(200, encoded(Image.new("RGB", (1, 1)))), "too small"),
    ],
)
def test_a_failure_names_the_work_the_cause_and_the_remedy_and_keeps_nothing(commons, tmp_path, kind, fault, cause):
    if kind == "info":
        commons.changes[SLOOP.commons] = fault
    else:
        commons.faults[kind].append(fault)
    with pytest.raises(WCTError, match=f"sloop is not downloaded, since .*{cause}.*wct style --download sloop"):
        load_style("sloop")
    assert not list(tmp_path.rglob("*"))
    assert len(commons.seen) == 1 + (kind == "file")


def test_no_other_host_is_asked_even_after_a_redirect(commons):
    with serving(scans()) as other:
        commons.faults["api"].append(answer(302, Location=other.api))
        commons.faults["file"].append(answer(301, Location=f"{other.url}/a.jpg"))
        for changes in ({}, {}, {"thumburl": f"{other.url}/a.jpg"}):
            commons.changes[SLOOP.commons] = changes
            with pytest.raises(WCTError, match="not on Wikimedia's hosts"):
                fetched(SLOOP, float)
    assert not other.seen
    commons.changes.clear()
    commons.faults["file"].append(lambda handler: handler.reply(302, Location=handler.path))
    assert fetched(SLOOP, float).is_file()


def test_an_address_must_be_on_one_of_three_hosts_and_encrypted():
    for address in ("https://thumb.wikimedia.org/a.jpg?b", "https://upload.wikimedia.org/a.jpg", client.API):
        client.check_address(address)
    for start in ("http://{}", "https://{}.example", "https://{}@a.example", "https://a.example/{}", "https://{}:81"):
        with pytest.raises(WCTError, match="not on Wikimedia's hosts"):
            client.check_address(start.format("upload.wikimedia.org"))


@pytest.mark.parametrize("pause", [lambda: 1, lambda: formatdate(time.time() + 2, usegmt=True), lambda: "soon"])
def test_a_busy_server_is_waited_for(commons, monkeypatch, pause):
    monkeypatch.setattr(client, "USUAL_WAIT", 1)
    commons.faults["file"].append(answer(429, Retry_After=pause()))
    start = time.monotonic()
    with pytest.warns(UserWarning, match="Downloading|is busy, and asks for a pause") as notes:
        fetched(SLOOP, float)
    assert (time.monotonic() - start > 0.95, len(commons.seen), len(notes)) == (True, 3, 2)


def test_waiting_ends_and_can_be_cancelled(commons):
    def cancel(share):
        raise KeyboardInterrupt

    commons.faults["api"] += [answer(429, Retry_After=0)] * 4 + [answer(429, Retry_After=100)]
    with pytest.raises(WCTError, match="is busy"):
        fetched(SLOOP, float)
    with pytest.raises(KeyboardInterrupt):
        fetched(SLOOP, cancel)
    assert len(commons.seen) == 5


@pytest.mark.parametrize(
    ("bound", "value", "pause", "cause"),
    [("SILENCE", 0.2, 1, "timed out"), ("LONGEST", 0.2, 0.05, "took more"), ("MOST_BYTES", 5000, 0, "larger than")],
)
def test_size_and_time_are_bounded(commons, monkeypatch, bound, value, pause, cause):
    def drip(handler):
        handler.reply(200, Content_Length=None)
        for _ in range(40):
            time.sleep(pause)
            handler.wfile.write(bytes(1000))

    monkeypatch.setattr(client, bound, value)
    commons.faults["file"].append(drip)
    with pytest.raises(WCTError, match=cause):
        fetched(SLOOP, float)


def test_offline_nothing_is_asked(commons, wct, monkeypatch):
    monkeypatch.setenv("WCT_OFFLINE", "1")
    status, _, err = wct("style", "--download", "monet")
    assert (status, "since WCT_OFFLINE is set" in err, commons.seen) == (2, True, [])


def test_a_cache_that_cannot_be_written_is_named(commons, tmp_path):
    (tmp_path / "assets").write_text("a file")
    with pytest.raises(WCTError, match=r"cannot be kept.*assets.*HF_HOME"):
        fetched(SLOOP, float)


@pytest.mark.parametrize(("mode", "format"), [("RGB", "JPEG"), ("RGBA", "PNG"), ("P", "PNG")])
def test_a_scan_is_kept_without_its_frame_and_mount(commons, mode, format):
    painting = Image.open(EXAMPLES / "wct-brushwork.png").convert("RGB")
    scan = ImageOps.expand(ImageOps.expand(painting, (14, 14, 14, 34), "white"), 22, "magenta")
    commons.files[SLOOP.commons] = encoded(scan.convert(mode), format)
    kept = tensor(Image.open(fetched(SLOOP, float)))[0]
    edges = kept[0], kept[-1], kept[:, 0], kept[:, -1]
    assert all(distance(edge, torch.tensor(colour)) > 0.3 for edge in edges for colour in ([1, 1, 1], [1, 0, 1]))
    assert min(kept.shape[:2]) > 0.9 * 512


@pytest.mark.skipif("WCT_TEST_COMMONS" not in os.environ, reason="set WCT_TEST_COMMONS=1 to ask the real service")
def test_every_title_is_on_wikimedia_commons_and_free():
    titles, free = [work.commons for work in REMOTE], []
    for start in range(0, len(titles), client.MOST_TITLES):
        for title, page in client.pages_of(titles[start : start + client.MOST_TITLES], float).items():
            with contextlib.suppress(WCTError):
                client.check_address(client.address_in(page))
                free.append(title)
    assert free == titles
