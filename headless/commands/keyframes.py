"""`wct keyframes`."""

import argparse
from pathlib import Path

from tqdm import tqdm

from ...wct_core.basics.storage import write_bytes
from ...wct_core.images.metadata import Metadata
from ...wct_core.images.picture import Picture
from ...wct_core.images.write import encoded
from ...wct_core.model.sources import load_model
from ...wct_core.motion.keyframes.advice import worth_painting
from ...wct_core.motion.keyframes.tuning import STRIDE
from ...wct_core.pipeline.clips import frame_of
from ...wct_core.steps.features import check_frame
from ..batch.numbered import Numbered
from ..batch.replacing import Origin, seal
from ..batch.sources import find_sources
from ..console import printable
from .common import batch_of, check_free, engine_of

PANORAMA = b'<ProjectionType xmlns="http://ns.google.com/photos/1.0/panorama/">equirectangular</ProjectionType>'


def main(arguments: argparse.Namespace) -> None:
    options = batch_of(arguments)
    [name], engine, model = options.inputs, engine_of(arguments), load_model(arguments.model)
    clip = Numbered.of(find_sources([name], options.output, None, videos=False)[0], options)
    names, count, origin = clip.names(), clip.shots[-1].stop, Origin("wct keyframes", name)
    numbers = sorted({names.meant(number)[0] for number in arguments.frames})
    for number in numbers:
        check_frame(number, count)
    for shot in () if numbers else clip.shots:
        frames = tqdm(clip.read(shot[::STRIDE]), "choosing", len(shot[::STRIDE]), False, disable=None)
        numbers += worth_painting(shot, (frame_of(each).small for each in frames), model, engine)
    paths = [Path(options.output, f"{names.of_key(number, count)}.png") for number in numbers]
    for path in paths:
        check_free(path, options.overwrite, [name], origin)
    metadata = Metadata(xmp=(PANORAMA,) * clip.goes_round)  # so that it is painted without a seam
    for path, pixels in zip(paths, clip.read(numbers), strict=True):
        write_bytes(path, encoded(Picture(pixels.tensor, metadata), path)[0])
        seal(path, origin)
        print(printable(path))
