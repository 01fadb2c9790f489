"""Nothing that is sent on says where a photo was taken, how to reach its maker, or which folders this machine has."""

import pytest

from comfy_wct.wct_core.basics.privacy import holds_position, is_private, without_paths


def test_keys_of_places_and_contacts():
    private = "location location-eng com.apple.quicktime.location.ISO6709 ©xyz GPSLatitude RECORDING_LOCATION "
    private += "CreatorContactInfo CiAdrExtadr CiEmailWork CiTelWork Sub-location Province-State LicensorEmail"
    assert [key for key in private.split() if not is_private(key)] == []
    assert [key for key in ("title", "Opacity", "creation_time", "WebStatement", "language") if is_private(key)] == []


@pytest.mark.parametrize(
    "text",
    [
        "ISO 100, GPS (11.5755, 48.1372, 19)",
        "HOME(149.02,-20.25) 2017.08.05 14:11:51",
        "[iso : 100] [latitude: 48.13] [longtitude : 11.57]",
        "GPS(W: 74.17, N: 40.25, 10m)",
        "50 km/h N48.137 E11.575",
        "48°8'14\"N 11°34'32\"E",
        "48 deg 8' 14.00\" N, 11 deg 34' 32.00\" E",
        "48,137 N 11,575 E",
        "$GPRMC,123519,A,4807.038,N,01131.000,E,022.4",
        "+48.13+011.57/",
        "-33.8568, 151.2153",
        "geo:lat=48.137",
    ],
)
def test_positions_are_seen(text):
    assert holds_position(text)


@pytest.mark.parametrize(
    "text",
    ["Turn off the GPS!", "Be home (by 10.30).", "A flat 12.50, or 13.75", "It was 30° N of here", "0.3333, 0.6667"],
)
def test_other_numbers_are_no_positions(text):
    assert not holds_position(text)


@pytest.mark.parametrize(
    "folder",
    [
        "/home/jo/",
        "/Users/jo/Dr. O'Brien (2024.05.12 wedding)/",
        "C:\\",
        "C:\\Users\\Jo Smith\\My Photos\\",
        "c:/Users/jo/",
        "C:\\\\Users\\\\jo\\\\",
        "\\\\nas\\clients\\",
        "//nas/clients/",
        "\\\\?\\C:\\Users\\jo\\",
        "\\\\?\\UNC\\nas\\clients\\",
        "file:///C:/Users/jo/",
        "file:///home/jo/",
        "~/clients/",
        "../../jo/",
    ],
)
def test_a_path_keeps_its_last_name(folder):
    for text in (
        "{0}a b.jpg",
        "wct run g.json --set '2.image={0}a.jpg' --set 3.hub={0}model --style {0}b.png",
        "Cannot read {0}a.jpg: it is no jpg/png. See ({0}b.jpg), {0}c.jpg and/or {0}out/.",
        'From "{0}a" or {0}b\n{0}c',
    ):
        assert without_paths({"notes": [text.format(folder), 1]}) == {"notes": [text.format(""), 1]}


def test_what_is_no_local_path_stays():
    text = "https://example.org/a/b?c=/d/e, org/model, styles/a.png, 1 / 2 / 3, and/or, <b>x</b>/y/z, 16:9, 1/2/2024"
    assert without_paths(text) == text
