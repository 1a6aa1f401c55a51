import pytest

from blocktag.errors import LabelError
from blocktag.labels import locate_files, match_rows, parse_table, read_table, table_folder


def table_of(*paths):
    return parse_table("".join(["path\ttags\n", *(f"{path}\tx\n" for path in paths)]).encode(), "t")


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


@pytest.mark.parametrize(
    "path",
    [
        "audio/Café 1.mp3",
        r".\audio\Café 1.mp3",
        r"C:\Users\me\Music\AUDIO\café 1.MP3",
        "/another/machine/audio/Cafe\u0301 1.mp3",
        "file:///Volumes/music/audio/Caf%C3%A9%201.mp3",
        "Café 1.mp3",
        "café 1",
    ],
)
def test_a_path_is_found_however_it_was_written(tmp_path, path):
    make(tmp_path, "audio/Café 1.mp3", "audio/other.mp3", "audio/._Café 1.mp3")
    matches = locate_files(table_of(path), tmp_path)
    assert [file for _, file in matches.found] == [tmp_path.resolve() / "audio/Café 1.mp3"]


def test_missing_and_ambiguous_files_are_listed_by_row(tmp_path):
    make(tmp_path, "a/01.mp3", "b/01.mp3")
    matches = locate_files(table_of("a/01.mp3", "c/01.mp3", "01.mp3", "x" * 300 + "\0"), tmp_path)
    assert [row.line for row, _ in matches.found] == [2]
    assert matches.missing[:2] == [
        "t row 3: 'c/01.mp3' was not found",
        "t row 4: '01.mp3' could be any of 2 tracks; give more of its path",
    ]
    assert matches.missing[2].startswith("t row 5")


def test_a_file_gone_from_its_folder_is_not_replaced_by_a_namesake(tmp_path):
    make(tmp_path, "01.mp3", "a/02.mp3")
    matches = locate_files(table_of("a/01.mp3", "a/02.MP3"), tmp_path)
    assert [file.name for _, file in matches.found] == ["02.mp3"]
    assert matches.missing == ["t row 2: 'a/01.mp3' was not found"]


def test_two_albums_never_share_one_track_of_the_same_name():
    matches = match_rows(table_of("a/01.mp3", "b/01.mp3"), [("01.mp3", "track")])
    assert not matches.found
    assert len(matches.missing) == 2


def test_ids_and_refs_come_before_names():
    table = parse_table(b"id,ref,name,tag,label\nA,,x.mp3,t,yes\n,r2,x.mp3,t,no\n,,y.mp3,t,no")
    names = [("x.mp3", 1), ("x.mp3", 2), ("album/y.mp3", 3)]
    assert [track for _, track in match_rows(table, names, {"A": 1, "r2": 2}).found] == [1, 2, 3]


def test_an_id_finds_the_file_where_the_path_is_not_audio(tmp_path):
    make(tmp_path, "clips/f45c.mp3")
    table = parse_table(b"f45c\t/features/f45c.sig\tdance\t2\n")
    assert [file.name for _, file in locate_files(table, tmp_path).found] == ["f45c.mp3"]


def test_a_folder_for_each_tag(tmp_path):
    make(tmp_path, "Rock/a.mp3", "Rock/album/b.FLAC", "Rock/cover.jpg", "jazz/c.wav", ".git/d.mp3")
    table = read_table(tmp_path)
    assert {row.path: row.labels for row in table.rows} == {
        "Rock/a.mp3": {"rock": True},
        "Rock/album/b.FLAC": {"rock": True},
        "jazz/c.wav": {"jazz": True},
    }
    assert not locate_files(table, table_folder(tmp_path)).missing
    with pytest.raises(LabelError, match="a folder for each tag"):
        read_table(tmp_path / "jazz")
