"""The commands that talk to a service, as real processes against a real `blocktag serve`."""

import csv
import io
import json

import pytest

from blocktag_services.stack.processes import free_ports
from tests import synthetic
from tests.browser import Service, run, until

HOSTILE = "[bold red]x[red] \x1b[31m=1+1 :smile:"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    # So few uploads are admitted at once that `upload` has to back off.
    settings = {"api_token": "a-token-of-enough-length", "max_uploads": 2, "starter": False}
    with Service(tmp_path_factory.mktemp("commands"), **settings) as running:
        yield running


@pytest.fixture(scope="module")
def music(service, tmp_path_factory):
    """An uploaded folder, of which a table labelled the first eight of each style."""
    folder = tmp_path_factory.mktemp("collection") / "music"
    folder.mkdir()
    rows = ["Path;Ref;Tags"]
    for style in ("bells", "metal", "techno"):
        for number in range(10):
            audio = synthetic.encode(synthetic.song(style, number, 4))
            (folder / f"{style}{number}.wav").write_bytes(audio)
            rows += [f"music\\{style}{number}.wav;{style[0]}-{number};{style.title()}"] * (
                number < 8
            )
    (table := folder.parent / "labels.csv").write_text("\n".join([*rows, "gone.wav;;Bells"]))
    service.run("upload", folder / "bells0.wav", folder / "metal9.wav")
    done = service.run("upload", folder, "--labels", table)
    assert "30 files: 29 uploaded, 1 already there, 0 failed" in done.stdout
    assert "24 labels of 3 tags on 24 tracks" in done.stdout
    assert "row 26: 'gone.wav' was not found" in done.stderr
    until(lambda: service.tag("bells")["tracks"] >= 10 and not service.get("status")["retagging"])
    return folder


def found(service, *arguments):
    lines = service.run("search", *arguments, "--format", "jsonl").stdout.splitlines()
    return [json.loads(line)["name"].rpartition("/")[2] for line in lines]


def test_a_second_upload_sends_nothing_and_keeps_corrections(service, music):
    service.run("labels", "set", "t-7", "--no", "techno")
    done = service.run("upload", music, "--labels", music.parent / "labels.csv")
    assert "0 uploaded, 30 already there" in done.stdout
    assert "Overruled" in done.stderr
    assert service.get("tracks/t-7")["labels"] == {"techno": False}
    service.run("labels", "set", "t-7", "--clear", "techno")
    assert service.get("tracks/t-7")["labels"] == {}


def test_search_by_tag_word_and_sound(service, music):
    assert sorted(found(service, "Bells")) == [f"bells{number}.wav" for number in range(10)]
    assert found(service, "--words", "9.wav", "--without", "bells", "--without", "metal") == [
        "techno9.wav"
    ]
    assert found(service, "--like", music / "metal9.wav", "--limit", 1)[0].startswith("metal")
    assert found(service, "--failed") == []
    assert "Trying 0 failed" in service.run("search", "--retry").stdout
    assert "did you mean 'bells'" in service.run("search", "bels", status=1).stderr


def test_exports_hold_tags_and_labels_apart(service, music, tmp_path):
    tags = csv.DictReader(
        io.StringIO(service.run("export", "--tag", "bells").stdout.lstrip("\ufeff"))
    )
    assert len(list(tags)) == 10
    service.run("export", "labels", "--tag", "bells", "-o", file := tmp_path / "labels.jsonl")
    assert len([json.loads(line) for line in file.read_text().splitlines()]) == 8
    assert "--format" in service.run("export", "-o", tmp_path / "tags.xlsx", status=1).stderr


def test_bad_files_stop_no_other_and_names_stay_text(service, music, tmp_path):
    (tmp_path / f"bad {HOSTILE}.mp3").write_text("not audio")
    (tmp_path / f"{HOSTILE}.wav").write_bytes(synthetic.encode(synthetic.song("ambient", 1, 4)))
    done = service.run("upload", tmp_path, status=1)
    assert "1 uploaded, 0 already there, 1 failed" in done.stdout
    shown = HOSTILE.replace("\x1b", "\\x1b")
    assert f"bad {shown}.mp3: " in done.stderr
    assert shown in service.run("search", "--words", "smile").stdout


def test_a_track_is_named_as_people_type_it(service, music):
    track = service.add("Albums/De\u0301ja\u0300 Vu.wav", "ambient", 2)
    for typed in ("D\u00e9j\u00e0 Vu.wav", "albums/d\u00e9j\u00e0 vu"):
        assert track in service.run("labels", "show", typed).stderr


def test_a_track_without_a_name_is_listed_by_its_id(service, music):
    track = service.add("", "ambient", 3)
    assert track in service.run("search", "--limit", 1).stdout


def test_labels_are_set_shown_imported_and_undone(service, music, tmp_path):
    def labels():
        shown = service.run("labels", "show", "TECHNO8.wav", "--format", "jsonl").stdout
        return json.loads(shown)["labels"]

    service.run("labels", "set", "techno8.wav", "nothing.wav", "--yes", "lost", status=1)
    done = service.run("labels", "set", "techno8.wav", "--yes", "[/Loud]", "--no", "..")
    assert "[/loud]: 1 yes, 0 no; needs 4 more yeses" in done.stdout
    (table := tmp_path / "more.csv").write_text("path,tags\ntechno8.wav,club")
    service.run("labels", "import", table)
    assert labels() == {"[/loud]": True, "..": False, "club": True}
    assert "1 of the 1 label of more.csv" in service.run("labels", "undo").stdout
    assert "undone" in service.run("labels", "imports").stdout

    service.run("labels", "rename", "[/loud]", "..", status=1)
    service.run("labels", "rename", "[/loud]", "loud/er")
    service.run("labels", "remove", "..", typed="n\n", status=1)
    assert labels() == {"loud/er": True, "..": False}
    service.run("labels", "merge", "loud/er", "..", typed="y\n")
    assert labels() == {"..": True}
    service.run("labels", "remove", "..", "--force")
    assert labels() == {}


def test_models_are_tuned_rolled_back_exported_and_imported(service, music, tmp_path):
    def threshold():
        return service.tag("bells")["model"]["custom_threshold"]

    service.run("models", "export", "-o", file := tmp_path / "house.blocktag")
    tagged = run("tag", music / "bells9.wav", "--model", file, "--format", "jsonl").stdout
    assert json.loads(tagged)["tags"] == ["bells"]
    service.run("models", "import", file)
    assert "imported" in service.run("labels", "tags").stdout

    service.run("labels", "threshold", "bells", "1.5", status=1)
    service.run("labels", "threshold", "bells", "0,9")
    strict = service.get("models/live")["id"]
    assert threshold() == 0.9
    service.run("models", "rollback")
    assert threshold() is None
    assert strict[:12] in service.run("models", "list").stdout
    service.run("models", "activate", strict[:8])
    assert threshold() == 0.9
    assert "bells" in service.run("models", "show").stdout


def test_a_wrong_token_or_address_is_one_line(service, music):
    nowhere = f"127.0.0.1:{free_ports(1)[0]}"
    for setting, advice in (
        ({"BLOCKTAG_API_TOKEN": "wrong"}, "refused the token"),
        ({"BLOCKTAG_URL": nowhere}, "blocktag serve"),
    ):
        [line] = service.run("upload", music, status=1, **setting).stderr.splitlines()
        assert advice in line


def test_the_demo_leaves_a_real_catalogue_alone(service, music, tmp_path):
    before = service.get("tracks")["total"]
    done = service.run("demo", BLOCKTAG_ARCHIVE=str(tmp_path / "archive"))
    assert "left alone" in done.stdout
    assert "Found 6 of the 6 other bells tracks, and 0 wrongly" in done.stdout
    assert service.get("tracks")["total"] == before and not list(tmp_path.iterdir())


def test_the_demo_fills_an_empty_service_and_can_be_taken_out(tmp_path):
    with Service(tmp_path) as empty:
        empty.run("demo")
        assert empty.tag("demo:bells")["tracks"] == 16
        empty.add("blocktag-demo/mine.wav", "metal", 99)
        empty.run("demo", "--remove")
        assert [track["name"] for track in empty.get("tracks")["tracks"]] == [
            "blocktag-demo/mine.wav"
        ]
        assert empty.tag("demo:bells") is None
