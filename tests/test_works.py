"""Painters, media and works by name."""

import copy
import json
import shutil

import pytest
import torch
from commons import serving
from films import film, pan
from helpers import EXAMPLES, ROOT, TEMPLATES, distance, example, files, gap, record, save, tensor
from PIL import Image
from stand_in_host import Interrupted, run

from comfy_wct import WCTError, brush, load_style, paint, preset_names, sheet, stylize
from comfy_wct.headless.commands import run as run_command
from comfy_wct.nodes import thumbnails
from comfy_wct.nodes.styles import WCTLoadStyle
from comfy_wct.wct_core.api.genre import genre_of
from comfy_wct.wct_core.engine.engine import Engine
from comfy_wct.wct_core.images.read import read_picture
from comfy_wct.wct_core.steps.pixels import Pixels
from comfy_wct.wct_core.styles.names import Named
from comfy_wct.wct_core.works.catalogue import SUITED, choices, key, works
from comfy_wct.wct_core.works.store import fetched, is_here, path_of

pytestmark = pytest.mark.filterwarnings("ignore:Downloading", "ignore:The style .* has no picture")
DRAFT = "--effort", "draft"


@pytest.fixture(scope="module")
def portrait():
    return example("astronaut")[:, 20:276:2, 100:356:2]


@pytest.fixture(scope="module")
def landscape():
    """A sky over a field."""
    rows = torch.linspace(0, 1, 64)[None, :, None, None]
    sky, field = (
        torch.tensor([0.35, 0.55, 0.95]) + rows / 4,
        example("brushwork", (96, 64)) * torch.tensor([0.3, 0.6, 0.1]),
    )
    return torch.where(rows < 0.6, sky, field).clamp(0, 1)


def downloaded():
    return {name for name, work in works().items() if work.commons and is_here(work)}


def credit(path):
    return json.loads(read_picture(path).metadata.look)["styles"][0]


def test_the_catalogue_is_sound():
    famous, names = works().keys() & set(preset_names()), {*choices(), *preset_names()}
    assert (len(famous), len(set(map(key, names)))) == (11, len(names))
    for name, work in works().items():
        assert all([work.painter, work.title, work.year, work.medium, work.subject in SUITED["portrait"]]), name
        assert 0 <= float(work.margin) < 10, name
        assert work.commons or path_of(work).is_file(), name
    assert {path.stem for path in thumbnails.TILES.iterdir()} > famous


def test_the_titles_are_those_that_were_seen_on_commons(shared):
    rows = [line.split("\t") for line in (shared / "commons.tsv").read_text("utf-8").splitlines()[1:]]
    assert {row[0]: row[5] for row in rows} == {name: work.commons for name, work in works().items() if work.commons}


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("van-gogh", "Van Gogh; VAN_GOGH; vangogh; Vincent van Gogh; builtin:Van Gogh;  van gogh style "),
        ("cezanne", "Cézanne; Ce\u0301zanne; Paul Cezanne"),
        ("durer", "Dürer; Duerer"),
        ("turner", "J. M. W. Turner; J.M.W. Turner; J.M.W.Turner; William Turner"),
        ("leonardo", "da Vinci; Leonardo da Vinci"),
        ("watercolor", "Watercolour; water colours; watercolor painting"),
        ("woodblock", "ukiyo-e; Woodblock print"),
        ("pencil", "Pencil Sketch; sketch"),
        ("old-master", "Old Masters"),
        ("impressionism", "Impressionist"),
        ("starry-night", "The Starry Night; Starry_Night"),
        ("pearl-earring", "Girl with a Pearl Earring"),
        ("wet-watercolor", "Wet Watercolour"),
    ],
)
def test_usual_spellings(name, spellings):
    assert {Named.of(each).name for each in spellings.split("; ")} == {name}


@pytest.mark.parametrize(
    ("typed", "meant"), [("van gough", "van-gogh"), ("Rembrant", "rembrandt"), ("monet water lilies", "water-lilies")]
)
def test_a_name_that_is_nearly_right_gets_the_nearest(typed, meant):
    with pytest.raises(WCTError, match=f"named '{typed}'. Did you mean {meant}"):
        load_style(typed)


def test_a_name_needs_no_quotes(commons, wct):
    assert (
        wct("style", "--download", "Claude", "Monet").status == wct("style", "--download", "klee", "klimt").status == 0
    )
    assert downloaded() == {"impression-sunrise", "water-lilies", "senecio", "the-kiss"}
    result = wct("stylize", EXAMPLES / "wct-cat.png", "--style", "pencil", "sketch", "--dry-run", "-o", "out.png")
    assert (result.status, len(result.out.splitlines())) == (0, 1)


def test_a_file_is_not_taken_for_a_painter(tmp_path, monkeypatch, painting):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(WCTError, match=r"no style file, picture or preset named 'monet\.jpg'"):
        load_style("monet.jpg")
    save(painting, tmp_path / "monet/a.png")
    with pytest.raises(WCTError, match=r"Write \./monet for the folder, or builtin:monet"):
        load_style("monet")
    assert Named.of("./monet").files[0].name == "a.png"


def test_the_work_suits_the_photo(portrait, landscape):
    photos = portrait, example("cat"), example("coffee"), landscape
    genres = [genre_of([Pixels(each)], Engine.on("cpu")) for each in photos]
    assert genres == ["portrait", "animal", "still-life", "landscape"]
    chosen = [choices()["watercolor"].suited(each).name for each in genres]
    assert chosen == ["sloop", "young-hare", "sloop", "sloop"]
    assert len({choices()["morisot"].suited(each) for each in genres}) == 4


def test_a_painter_from_an_empty_cache_and_then_offline(commons, wct, tmp_path, monkeypatch, portrait, landscape):
    command = "brush", save(portrait, tmp_path / "a.png"), "--style", "Van Gogh", *DRAFT, "-o"
    status, _, err = wct(*command, tmp_path / "first.png")
    assert (status, downloaded()) == (0, {"van-gogh-self-portrait"})
    assert "Vincent van Gogh, Self-Portrait (1887)" in err
    told = credit(tmp_path / "first.png")
    assert (told["asked"], told["preset"]) == ("van-gogh", "van-gogh-self-portrait")
    monkeypatch.setenv("WCT_OFFLINE", "1")
    assert wct(*command, tmp_path / "again.png").status == 0
    assert gap(*(tensor(Image.open(tmp_path / f"{name}.png")) for name in ("first", "again"))) == 0
    other = save(landscape, tmp_path / "b.png")
    status, _, err = wct("brush", other, "--style", "van-gogh", "-o", tmp_path / "none.png")
    assert status == 2
    assert "`wct style --download van-gogh`. These need no download: van-gogh-self-portrait, morisot" in err
    assert wct("brush", other, "--look", tmp_path / "first.png", "-o", tmp_path / "like.png").status == 0
    assert (credit(tmp_path / "like.png")["preset"], len(commons.seen)) == ("van-gogh-self-portrait", 2)


def test_a_folder_keeps_to_one_work_as_photos_join_it(commons, wct, tmp_path, portrait, landscape):
    command = "stylize", tmp_path / "in", "--style", "gauguin", "--levels", 1, "-o", tmp_path / "out"
    for name, photo in zip("abc", (landscape, portrait, portrait), strict=True):
        save(photo, tmp_path / f"in/{name}.png")
    wct(*command)
    for name in "defg":
        save(landscape, tmp_path / f"in/{name}.png")
    assert "4 done, 3 skipped" in wct(*command).err
    assert {entry["look"]["styles"][0]["preset"] for entry in record(tmp_path / "out")} == downloaded()
    assert downloaded() == {"woman-with-a-flower"}


def test_a_clip_and_a_list_keep_to_one_work(commons, wct, tmp_path, portrait, landscape):
    film(tmp_path / "a.mp4", torch.cat([pan(1), example("astronaut", (96, 96))[:, :64].repeat(4, 1, 1, 1)]))
    assert wct("stylize", tmp_path / "a.mp4", "--style", "schiele", "--no-motion", "-o", tmp_path / "b.mp4").status == 0
    assert downloaded() == {"physalis"}
    run("Stylize", image=[landscape, portrait, portrait], style=list(run("LoadStyle", style="gauguin")), levels=["1"])
    assert downloaded() == {"physalis", "woman-with-a-flower"}


def test_a_famous_preset_is_its_statistics_to_stylize_and_its_picture_to_paint(commons, landscape):
    before = stylize(landscape, "great-wave")
    assert not commons.seen
    by_name = paint(landscape, "great-wave")
    assert gap(by_name, paint(landscape, path_of(works()["great-wave"]))) == 0
    assert gap(by_name, paint(landscape, load_style("great-wave"))) == 0
    assert gap(before, stylize(landscape, "great-wave")) == 0


def test_without_a_network_a_famous_preset_falls_back_and_is_repainted_later(
    commons, wct, tmp_path, monkeypatch, landscape
):
    command = "paint", save(landscape, tmp_path / "in/a.png").parent, "--style", "the-scream", "-o", tmp_path / "out"
    with serving() as gone:
        monkeypatch.setenv("WCT_COMMONS_URL", gone.api)
    status, _, err = wct(*command)
    assert (status, "cannot be reached" in err, "Its statistics stand in" in err) == (0, True, True)
    assert "0 done, 1 skipped" in wct(*command).err
    before = tensor(Image.open(tmp_path / "out/a.png"))
    monkeypatch.setenv("WCT_COMMONS_URL", commons.api)
    assert "1 done, 0 skipped" in wct(*command).err
    assert distance(before, tensor(Image.open(tmp_path / "out/a.png"))) > 0.02
    shutil.rmtree(tmp_path / "assets")
    monkeypatch.setenv("WCT_OFFLINE", "1")
    assert "0 done, 1 skipped" in wct(*command).err  # the better result stays


def test_a_look_file_holds_its_work(commons, wct, tmp_path, monkeypatch, landscape):
    assert wct("paint", "--style", "Signac", "--save-look", tmp_path / "a.look").status == 0
    expected = paint(landscape, "calanque")
    shutil.rmtree(tmp_path / "assets")
    assert gap(paint(landscape, look=tmp_path / "a.look"), expected) == 0
    assert not downloaded()


def test_choosing_downloads_nothing(commons, wct):
    assert wct("style", "--list").status == 0
    WCTLoadStyle.INPUT_TYPES(), WCTLoadStyle.IS_CHANGED(None), run("LoadStyle", style="van-gogh")
    run("LoadStyle", style="starry-night")
    for entry in json.loads(thumbnails.listing({"search": "hokusai"})[0]):
        assert thumbnails.thumbnail({"style": entry["name"]})[0][:2] == b"\xff\xd8"
    assert not commons.seen


def test_a_sheet_of_all_styles_shows_what_is_here_and_downloads_nothing(commons, monkeypatch):
    cells = []
    fetched(works()["sloop"], float)
    monkeypatch.setattr("comfy_wct.wct_core.api.sheets.pipeline_of", lambda look, _: cells.append(look.styles[0]))
    monkeypatch.setattr("comfy_wct.wct_core.api.sheets.for_photo", lambda *_, **__: lambda pixels, _: pixels.tensor)
    monkeypatch.setattr(
        "comfy_wct.wct_core.api.sheets.style_once", lambda named, *_: load_style(named.value, max_size=64)
    )
    sheet(example("cat", (32, 32)), way="brush")
    assert {style.name for style in cells} >= {"sloop", "morisot-sand", *preset_names()}
    assert (len(commons.seen), [style for style in cells if style.choice]) == (2, [])


def test_the_list_goes_by_painter_and_medium_and_can_be_searched(commons, wct):
    fetched(works()["sloop"], float)
    lines = {line.split()[0]: line for line in wct("style", "--list", "Watercolour").out.splitlines()}
    assert {"Media", "Works,", "wet-watercolor", "young-hare"} < lines.keys()
    assert "starry-night" not in lines
    states = [lines[name].partition("  [")[2] for name in ("sloop", "blue-rigi", "watercolor")]
    assert states == ["", "not downloaded]", "1 of 4 downloaded]"]
    assert "Did you mean vermeer" in wct("style", "--list", "vermer").err
    found = {each["name"]: each for each in json.loads(thumbnails.listing({"search": "water colour"})[0])}
    assert (found["blue-rigi"]["version"], found["blue-rigi"]["title"]) == (None, "The Blue Rigi, Sunrise")
    assert [(bool(found[name]["version"]), found[name]["state"]) for name in ("sloop", "young-hare")] == [
        (True, ""),
        (True, "not downloaded"),
    ]


def test_the_nodes_paint_as_the_functions_do(commons, portrait):
    for name in ("van-gogh", "the-kiss", "sloop"):
        (style,), stamp = run("LoadStyle", style=name), WCTLoadStyle.IS_CHANGED(name)
        (painted,) = run("Brush", image=portrait, style=style, effort="draft")
        assert gap(painted, brush(portrait, name, effort="draft")) == 0
        assert (stamp != WCTLoadStyle.IS_CHANGED(name)) == (name == "the-kiss")  # only that has a fallback to replace


def test_a_painter_goes_into_every_node_that_takes_a_style(commons, comfy, tmp_path, portrait):
    (style,), (features,) = (
        run("LoadStyle", style="rembrandt"),
        run("Whiten", features=run("Encode", image=portrait)[0]),
    )
    comfy.cancel = True
    with pytest.raises(Interrupted):
        run("Sketch", image=portrait, style=style)
    comfy.cancel = False
    (colored,) = run("Color", features=features, style=style)
    assert any("Rembrandt van Rijn, Self-Portrait (1659)" in note["text"] for _, note, _ in comfy.sent)
    run("Match", features=colored, style=style)
    run("Sketch", image=portrait, style=style)
    run("Refine", image=portrait, content=portrait, style=style, steps=1)
    run("Texture", style=style, width=64, height=64)
    run("Sheet", image=portrait, style=style, presets="Van Gogh, old masters", way="stylize")
    (blended,) = run("BlendStyles", style_1=style, style_2=run("LoadStyle", style="senecio")[0])
    run("Paint", image=portrait, style=blended)
    run("SaveStyle", style=style, name="mine")
    assert load_style(tmp_path / "models/wct/styles/mine.safetensors").sources
    assert downloaded() == {"rembrandt-self-portrait", "van-gogh-self-portrait", "senecio"}


def test_a_shared_workflow_runs_by_name_and_its_workers_need_no_network(commons, wct, tmp_path, monkeypatch, portrait):
    graph = json.loads((ROOT / "workflows/api/1-quick-start.json").read_text("utf-8"))
    graph["2"]["inputs"]["style"], graph["3"]["inputs"]["effort"] = "van-gogh", "draft"
    (tmp_path / "sent.json").write_text(json.dumps(graph))
    command, run_batch = (
        ("run", tmp_path / "sent.json", save(portrait, tmp_path / "a.png"), "-o"),
        run_command.run_batch,
    )

    def elsewhere(task, *others):
        shutil.rmtree(tmp_path / "assets")
        monkeypatch.setenv("WCT_OFFLINE", "1")
        return run_batch(copy.deepcopy(task), *others)

    monkeypatch.setattr(run_command, "run_batch", elsewhere)
    assert (wct(*command, tmp_path / "out").status, len(commons.seen)) == (0, 2)
    expected = brush(tmp_path / "a.png", "van-gogh-self-portrait", effort="draft")
    assert distance(tensor(Image.open(tmp_path / "out/a.png")), tensor(expected)) < 1 / 255


def test_wct_run_takes_names_for_its_style(commons, wct, tmp_path, landscape):
    photo = save(landscape, tmp_path / "a.png")
    styles = "--style", "J. M. W. Turner", "udnie"
    assert wct("run", TEMPLATES["stylize"], photo, *styles, "-o", tmp_path / "out").status == 0
    assert (files(tmp_path / "out"), downloaded()) == (["J. M. W. Turner/a.png", "udnie/a.png"], {"temeraire"})
    assert wct("run", TEMPLATES["stylize"], photo, "--set", "2.style=Monet", "-o", tmp_path / "b.png").status == 0
    assert downloaded() == {"temeraire", "impression-sunrise"}


@pytest.mark.parametrize("command", ["texture NAME --width 64 --height 64", "lut PHOTO --style NAME", "style NAME"])
def test_the_other_commands_take_a_painter(commons, wct, tmp_path, command):
    words = [{"NAME": "Vermeer", "PHOTO": EXAMPLES / "wct-cat.png"}.get(each, each) for each in command.split()]
    suffix = {"texture": "png", "lut": "cube", "style": "safetensors"}[words[0]]
    assert (wct(*words, "-o", tmp_path / f"a.{suffix}").status, downloaded()) == (0, {"pearl-earring"})
