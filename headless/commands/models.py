"""`wct models`."""

import argparse

from ...wct_core.basics.checks import DEFAULT_MODEL
from ...wct_core.basics.errors import WCTError
from ...wct_core.model import hub
from ...wct_core.model.card import model_card
from ...wct_core.model.classic import import_classic
from ...wct_core.model.folder import CONFIG, WEIGHTS, read_config, save_model
from ...wct_core.model.sources import BUNDLED, HUB_NAME, load_model, model_folder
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
    for name, folder in {DEFAULT_MODEL: BUNDLED, **hub.cached_models(), **own}.items():
        levels = ",".join(map(str, sorted(read_config(folder).architecture.decoders, reverse=True)))
        print(printable(f"{name}  levels {levels}  {(folder / WEIGHTS).stat().st_size / 1e6:.1f} MB  {folder}"))


def _pull(arguments: argparse.Namespace) -> None:
    folder = hub.pull(*_hub_name(arguments.name))
    load_model(folder)  # also fetches a borrowed encoder
    print(folder)


def _import(arguments: argparse.Namespace) -> None:
    for name in (CONFIG, WEIGHTS):
        check_free(arguments.output / name, arguments.overwrite)
    model = import_classic(arguments.folder)
    save_model(model, arguments.output)
    say(f"Imported {model.name}, levels {','.join(map(str, model.levels))}. Use it with --model {arguments.output}.")
    print(arguments.output)


def _push(arguments: argparse.Namespace) -> None:
    (repository, branch), folder = _hub_name(arguments.name), model_folder(arguments.model)
    print(
        hub.push(folder, model_card(load_model(folder), folder, arguments.name), repository, branch, arguments.private)
    )


def _hub_name(name: str) -> tuple[str, str | None]:
    if not (match := HUB_NAME.fullmatch(name)):
        raise WCTError(f"{name!r} is not a Hub name. Write owner/repo or owner/repo@revision.")
    return match["repository"], match["revision"]
