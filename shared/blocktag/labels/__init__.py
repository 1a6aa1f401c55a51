"""Label tables as people really have them, read into one form and matched to tracks."""

from blocktag.labels.files import locate_files, read_table, table_folder
from blocktag.labels.matching import Matches, match_rows
from blocktag.labels.parsing import parse_table
from blocktag.labels.table import MAX_TABLE_BYTES, LabelRow, LabelTable

__all__ = [
    "MAX_TABLE_BYTES",
    "LabelRow",
    "LabelTable",
    "Matches",
    "locate_files",
    "match_rows",
    "parse_table",
    "read_table",
    "table_folder",
]
