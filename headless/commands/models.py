"""`wct models`."""

import argparse
from pathlib import Path

from ...wct_core.basics.errors import WCTError
from ...wct_core.model import hub, timm
from ...wct_core.model.architecture import Architecture
from ...wct_core.model.card import model_card
from ...wct_core.model.classic import import_classic
from ...wct_core.model.folder import CONFIG, WEIGHTS, read_config, save_model
from ...wct_core.model.model import Model
from ...wct_core.model.sources import HUB_NAME, MODELS, load_model, model_folder
from ..console import printable, say
from .common import check_free


def main(arguments: argparse.Namespace) -> None:
    {"list": _list, "pull": _pull, "import": _import, "push": _push}[arguments.action](arguments)


def _list(arguments: argparse.Namespace) -> None:
    home, own = arguments.folder, {}
    if home:
        own = {str(each): each for each in (home, *sorted(home.iterdir())) if (each / CONFIG).is_file()}
    more = f", and in {home}" if home else ". For imported or trained ones, name their folder: wct models list FOLDER"
    say(f"Looking in the package and in the Hub cache{more}.")
    for name, folder in {**MODELS, **hub.cached_models(), **own}.items():
        levels = _levels(read_config(folder).architecture)
        print(printable(f"{name}  {levels}  {(folder / WEIGHTS).stat().st_size / 1e6:.1f} MB  {folder}"))


def _levels(architecture: Architecture) -> str:
    decoded = ",".join(map(str, sorted(architecture.decoders, reverse=True)))
    return f"levels {decoded}" if decoded else f"encoder only, {len(architecture.encoder)} levels"


def _pull(arguments: argparse.Namespace) -> None:
    folder = MODELS.get(arguments.name) or hub.pull(*_hub_name(arguments.name))
    load_model(folder)  # also fetches a borrowed encoder
    print(folder)


def _import(arguments: argparse.Namespace) -> None:
    model = _imported(arguments.source)
    output = arguments.output or Path(model.name)
    if not arguments.output and output.exists():
        raise WCTError(f"{output} already exists. Name the new model's folder with -o.")
    sources = Path(arguments.source), Path(arguments.source, WEIGHTS)
    for name in (CONFIG, WEIGHTS):
        check_free(output / name, arguments.overwrite, [each for each in sources if each.is_file()])
    save_model(model, output)
    say(f"Imported {model.name} ({_levels(model.architecture)}). Use it with --model {output.absolute()}.")
    print(printable(output))


def _imported(source: str) -> Model:
    path = Path(source)
    if not path.exists() and HUB_NAME.fullmatch(source):
        return timm.from_hub(*_hub_name(source))
    weights = path if path.suffix.lower() == ".safetensors" else path / WEIGHTS
    return timm.from_file(weights) if weights.is_file() and not any(path.rglob("*.pth")) else import_classic(path)


def _push(arguments: argparse.Namespace) -> None:
    (repository, branch), folder = _hub_name(arguments.name), model_folder(arguments.model)
    print(
        hub.push(folder, model_card(load_model(folder), folder, arguments.name), repository, branch, arguments.private)
    )


def _hub_name(name: str) -> tuple[str, str | None]:
    if not (match := HUB_NAME.fullmatch(name)):
        raise WCTError(f"{name!r} is not a Hub name. Write owner/repo or owner/repo@revision.")
    return match["repository"], match["revision"]
