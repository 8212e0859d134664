"""The guess at the delimiter, which the readers of tables and of series and the live sources share."""

import pytest

from tsedge.tables.dialect import guess_delimiter


@pytest.mark.parametrize(
    ("line", "delimiter"),
    [
        ("1.5, 2, 3", ","),
        ("1,5;2;3", ";"),
        ("1,5\tleft, fast", "\t"),
        ("walk 0,5 0,25", " "),
        ("2024-03-25 10:00:00 1.5 ok", " "),
        ("2024-03-25 10:00:00,1.5,ok,walk,left", ","),
        ("2024-03-25 10:00:00|1.5|ok|walk|left", "|"),
    ],
)
def test_the_delimiter_of_a_line(line, delimiter):
    assert guess_delimiter([line]) == delimiter
