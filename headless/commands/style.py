"""`wct style`."""

import argparse
from dataclasses import replace

from ...wct_core.api.inputs import mask_of, style_of
from ...wct_core.basics.errors import WCTError
from ...wct_core.model.sources import load_model
from ...wct_core.styles.files import SUFFIX, preset_names, save_style
from ...wct_core.styles.names import style_files
from ...wct_core.styles.style import blend
from .common import check_free, engine_of, named_file


def main(arguments: argparse.Namespace) -> None:
    if arguments.list:
        print("\n".join(preset_names()))
        return
    if not arguments.pictures or not arguments.output or arguments.output.suffix.lower() != SUFFIX:
        raise WCTError(f"Name the pictures and a {SUFFIX} file: wct style PICTURE... -o NAME{SUFFIX}")
    inputs = [file for name in arguments.pictures for file in style_files(name)]
    check_free(named_file(arguments.output), arguments.overwrite, [*inputs, arguments.mask])
    model, engine, mask = load_model(arguments.model), engine_of(arguments), mask_of(arguments.mask)
    groups = arguments.pictures if arguments.blend or len(arguments.pictures) == 1 else [arguments.pictures]
    styles = [style_of(group, model, engine, mask, max_size=arguments.max_size, originals=True) for group in groups]
    style = blend(styles, arguments.blend or [1.0], model, engine)
    save_style(replace(style, name=arguments.output.stem), arguments.output, pictures=not arguments.no_pictures)
    print(arguments.output)
