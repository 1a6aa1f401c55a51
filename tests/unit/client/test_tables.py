from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from blocktag.labels import LabelRow, LabelTable, parse_table
from blocktag_services.client.tables import match_files, restate
from blocktag_services.client.uploading import name_files

TAGS = ("=sum(a1)", "folk, world", "id", "no", "a;b", "ü")


@given(
    st.booleans(),
    st.lists(
        st.tuples(*[st.sampled_from(["yes", "no", "implied", "unknown"])] * len(TAGS)), min_size=1
    ),
)
def test_a_restated_table_says_the_same(implies_no, answers):
    rows = []
    for line, said in enumerate([("yes", *answers[0][1:]), *answers[1:]], 2):
        pairs = dict(zip(TAGS, said, strict=True))
        explicit = ("yes",) if implies_no else ("yes", "no")
        labels = {tag: answer == "yes" for tag, answer in pairs.items() if answer in explicit}
        implied, unknown = (
            [t for t in TAGS if pairs[t] == kind] for kind in ("implied", "unknown")
        )
        rows.append(
            LabelRow(
                line, "x", artist=f"band {line}", labels=labels, implied=implied, unknown=unknown
            )
        )
    table = LabelTable("table", TAGS, rows, implies_no)

    again = parse_table(restate(table, [(row, f"{row.line:064x}") for row in rows]))

    def meaning(table):
        return [(row.artist, row.labels, table.implied_noes(row)) for row in table.rows]

    assert meaning(again) == meaning(table)


def test_lists_of_tags_stay_lists():
    table = parse_table(b"path,tags\na.mp3,rock\nb.mp3,jazz;calm\nc.mp3,")
    restated = restate(table, [(row, row.path[0]) for row in table.rows])
    again = parse_table(restated)
    assert b"implied" not in restated
    assert [again.implied_noes(row) for row in again.rows] == [
        {"jazz", "calm"},
        {"rock"},
        {"rock", "jazz", "calm"},
    ]


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return [folder / name for name in names]


def test_a_row_for_another_file_never_labels_its_namesake(tmp_path):
    *sent, _ = touch(tmp_path, "new/intro.mp3", "new/Outro.mp3", "intro.mp3")
    table = parse_table(b"path,tags\nintro.mp3,rock\nC:\\Music\\new\\outro.MP3,jazz")
    matches = match_files(table, tmp_path, name_files([tmp_path / "new"]), {})
    assert [(row.labels, file) for row, file in matches.found] == [({"jazz": True}, sent[1])]
    assert matches.missing == ["the table row 2: 'intro.mp3' is not among the files given"]


def test_names_start_at_the_folder_that_was_given(tmp_path, monkeypatch):
    touch(tmp_path, "music/album/a.mp3", "music/cover.jpg", "other/b.wav")
    monkeypatch.chdir(tmp_path / "music")
    names = name_files([Path(), tmp_path / "other/b.wav"])
    assert list(names.values()) == ["music/album/a.mp3", "b.wav"]
