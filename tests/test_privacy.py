"""Nothing that is sent on says where a photo was taken, how to reach its maker, or which folders this machine has."""

import io

import pytest
from PIL import ExifTags, Image

from comfy_wct import save_picture, stylize
from comfy_wct.wct_core.basics.privacy import holds_position, is_private, without_paths
from comfy_wct.wct_core.images.metadata import Metadata
from comfy_wct.wct_core.images.read import read_picture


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


PACKET = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:core="http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/"
  xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/" photoshop:City="Secret" photoshop:Source="/home/Secret/a.nef">
<core:CreatorContactInfo core:CiAdrExtadr="1 Secret Street" core:CiEmailWork="jo@Secret.example"/>
<dc:creator><rdf:Seq><rdf:li rdf:parseType="Resource">
  <rdf:value>Jo Smith</rdf:value><core:CiTelWork>Secret</core:CiTelWork>
</rdf:li></rdf:Seq></dc:creator>
<dc:subject><rdf:Bag><rdf:li>harbour</rdf:li><rdf:li>geo:lat=48.137 Secret</rdf:li></rdf:Bag></dc:subject>
</rdf:Description></rdf:RDF></x:xmpmeta>"""


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
def test_a_result_keeps_its_credits_and_nothing_private(wct, tmp_path, suffix):
    exif, names = Image.Exif(), ExifTags.Base
    exif[names.ImageDescription] = "Secret, 48°8'14\"N 11°34'32\"E".encode()
    exif[names.XPComment] = "From C:\\Users\\Secret\\b.nef\0".encode("utf-16-le")
    block = Metadata(iptc=((120, "Secret GPS (11.5755, 48.1372, 19)"), (110, "Agency"))).iptc_block()
    photo = Image.new("RGB", (16, 16))
    photo.save(tmp_path / "in.tif", tiffinfo={**exif, names.XMLPacket: PACKET.encode(), 33723: block})
    assert wct("stylize", tmp_path / "in.tif", "--style", "udnie", "-o", tmp_path / f"a{suffix}").status == 0
    save_picture(stylize(tmp_path / "in.tif", "udnie"), tmp_path / f"b{suffix}")
    for name in "ab":
        data = (tmp_path / f"{name}{suffix}").read_bytes()
        assert b"Secret" not in data.replace(b"\0", b"")
        assert all(text in data for text in (b"Jo Smith", b"harbour", b">a.nef<", b"Agency"))
        assert read_picture(io.BytesIO(data)).metadata.main[names.XPComment].decode("utf-16-le") == "From b.nef\0"
