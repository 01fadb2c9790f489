"""`wct whiten`."""

import argparse

from tqdm import tqdm

from ...wct_core.images.files import pictures_in
from ...wct_core.insight.patches import FILES, fit_patches
from .common import check_free


def main(arguments: argparse.Namespace) -> None:
    paths = pictures_in(arguments.folder)
    for name in FILES:
        check_free(arguments.output / name, arguments.overwrite, paths)
    each = -(-arguments.patches // len(paths))
    fit_patches(tqdm(paths, unit="picture", disable=None), arguments.side, each, arguments.seed, arguments.output)
    print("\n".join(str(arguments.output / name) for name in FILES))
