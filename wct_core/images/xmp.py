"""XMP: the properties that a result keeps, and a packet made of them.

They are chosen from a list, since anything else may hold a place, or edits that another program would apply again.
"""

import re
from collections.abc import Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from ..basics.privacy import is_private, scrubbed

_NAMESPACES = {
    "x": "adobe:ns:meta/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpRights": "http://ns.adobe.com/xap/1.0/rights/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "exifEX": "http://cipa.jp/exif/1.0/",
    "aux": "http://ns.adobe.com/exif/1.0/aux/",
    "GPano": "http://ns.google.com/photos/1.0/panorama/",
    "wct": "urn:comfy-wct:1/",
}
_KEPT = {
    "dc": "title description subject creator contributor publisher rights",
    "xmp": "Rating Label CreateDate",
    "xmpRights": "Marked Owner UsageTerms WebStatement",
    "photoshop": "Headline Credit Source AuthorsPosition CaptionWriter Instructions DateCreated",
    "lr": "hierarchicalSubject",
    "Iptc4xmpCore": "AltTextAccessibility",
    "exif": "DateTimeOriginal ExposureTime FNumber FocalLength ISOSpeedRatings ExposureBiasValue",
    "exifEX": "LensMake LensModel PhotographicSensitivity",
    "aux": "Lens LensInfo",
    "GPano": "UsePanoramaViewer ProjectionType CaptureSoftware StitchingSoftware FirstPhotoDate LastPhotoDate "
    "SourcePhotosCount ExposureLockUsed PoseHeadingDegrees PosePitchDegrees PoseRollDegrees InitialViewHeadingDegrees "
    "InitialViewPitchDegrees InitialViewRollDegrees InitialHorizontalFOVDegrees InitialVerticalFOVDegrees "
    "InitialCameraDolly FullPanoWidthPixels FullPanoHeightPixels CroppedAreaImageWidthPixels "
    "CroppedAreaImageHeightPixels CroppedAreaLeftPixels CroppedAreaTopPixels",
}
_CONTAINERS = {"dc:subject": "rdf:Bag", "dc:creator": "rdf:Seq"}  # the other dc: properties are alternatives
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

for _prefix, _address in _NAMESPACES.items():
    ElementTree.register_namespace(_prefix, _address)


def _full(name: str) -> str:
    prefix, local = name.split(":")
    return f"{{{_NAMESPACES[prefix]}}}{local}"


def kept(data: bytes | str) -> tuple[tuple[bytes, ...], dict[str, str]]:
    """A packet's kept properties, each as XML, and our settings and look. A broken packet has neither."""
    try:
        root = ElementTree.fromstring((data.encode() if isinstance(data, str) else bytes(data)).strip(b"\0 \n"))
    except (ElementTree.ParseError, ValueError, LookupError):
        return (), {}
    found: dict[str, Element] = {}
    for description in (each for rdf in root.iter(_full("rdf:RDF")) for each in rdf):
        for tag, text in description.attrib.items():
            found[tag] = Element(tag)
            found[tag].text = text
        found |= {child.tag: child for child in description}
    tags = (_full(f"{prefix}:{name}") for prefix, names in _KEPT.items() for name in names.split())
    ours = {name.lower(): found.get(_full(f"wct:{name}"), Element("none")).text or "" for name in ("Settings", "Look")}
    return tuple(ElementTree.tostring(found[tag]).strip() for tag in tags if tag in found and _scrub(found[tag])), ours


def _scrub(element: Element) -> bool:
    """Takes private data out, at any depth, and says whether anything is left."""
    element[:] = [child for child in element if not is_private(child.tag.split("}")[-1]) and _scrub(child)]
    element.attrib = {key: scrubbed(text) for key, text in element.items() if not is_private(key.split("}")[-1])}
    element.text = scrubbed(element.text or "")
    return bool(len(element) or element.text.strip())


def name_of(property: bytes) -> str:
    """Such as dc:title."""
    address, local = ElementTree.fromstring(property).tag[1:].split("}")
    return next(f"{prefix}:{local}" for prefix, each in _NAMESPACES.items() if each == address)


def goes_round(properties: Sequence[bytes]) -> bool:
    """Whether they are those of a panorama that is as wide as the full circle."""
    texts = {each.tag: (each.text or "").strip() for each in map(ElementTree.fromstring, properties)}
    names = "ProjectionType", "FullPanoWidthPixels", "CroppedAreaImageWidthPixels"
    projection, circle, width = (texts.get(_full(f"GPano:{name}")) for name in names)
    return bool(projection) and width in (circle, None)


def packet(properties: Sequence[bytes], others: Sequence[tuple[str, str]]) -> bytes:
    """`others` are pairs of name and text, which count where `properties` lack that name."""
    root = Element(_full("x:xmpmeta"))
    description = SubElement(SubElement(root, _full("rdf:RDF")), _full("rdf:Description"), {_full("rdf:about"): ""})
    description.extend([ElementTree.fromstring(each) for each in properties])
    given = {child.tag for child in description}
    for name in dict.fromkeys(name for name, _ in others if _full(name) not in given):
        texts = [_NOT_XML.sub("\ufffd", text) for each, text in others if each == name]
        element = SubElement(description, _full(name))
        if not name.startswith("dc:"):
            element.text = texts[0]
            continue
        container = SubElement(element, _full(_CONTAINERS.get(name, "rdf:Alt")))
        language = {} if name in _CONTAINERS else {"{http://www.w3.org/XML/1998/namespace}lang": "x-default"}
        for text in texts:
            SubElement(container, _full("rdf:li"), language).text = text
    body = ElementTree.tostring(root, "unicode")
    return f'<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>{body}<?xpacket end="w"?>'.encode()
