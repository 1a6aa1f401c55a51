from itertools import permutations

import pytest

from blocktag.labels import parse_table
from blocktag.labels.merging import merge_tables
from blocktag.learning.training_set import NO, UNKNOWN, YES

TABLES = [
    b"path,tags\na,rock\nb,jazz\n",
    b"path,tags,artist\nb,rock,Band\nc,calm,\n",
    b"path,tag,value\na,rock,no\nd,jazz,no\n",
]


@pytest.mark.parametrize("texts", list(permutations(TABLES)), ids=range(6))
def test_a_row_speaks_only_of_its_own_tables_tags_and_yes_wins(texts):
    tables = [parse_table(text) for text in texts]
    merged = merge_tables([(table, [(row, row.path) for row in table.rows]) for table in tables])
    assert merged.tags == ("calm", "jazz", "rock")
    assert dict(zip(merged.tracks, merged.labels.tolist(), strict=True)) == {
        "a": [UNKNOWN, NO, YES],
        "b": [NO, YES, YES],
        "c": [YES, UNKNOWN, NO],
        "d": [UNKNOWN, NO, UNKNOWN],
    }
    assert merged.artists[merged.tracks.index("b")] == "Band"
