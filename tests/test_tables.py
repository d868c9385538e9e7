import pytest

from uavphen import InputError
from uavphen.tables import numbers, read_table


def read(tmp_path, content):
    path = tmp_path / "t.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return numbers(read_table(path, ["x", "y"]), ["x", "y"], path).tolist()


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n1.5,-20.25\n",
        "\ufeffX;Y\r\n1,5;-20,25\r\n",
        "My points, 2026\n\n x \t y \n\n1.5\t−20.25\n\t\n",
        'note,y,x,\n"a, b","-20,25","1,5",\n',
        "sep=;\nx;y\n1.5;-20.25",
    ],
)
def test_tables_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content) == [[1.5, -20.25]]


def test_an_empty_table(tmp_path):
    assert read(tmp_path, "x,y\n") == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x;y\n1,234;5\n", "line 2: the comma in x = 1,234 could mark decimals or thousands"),
        ("x,y\n1,5,2,5\n", "line 2 has more values"),
        ("x,y\n\n1,\n", "line 3: y is empty"),
        ("a,b\n1,2\n", "no header row with the columns x, y"),
        ("x,y,X\n1,2,3\n", "two columns named x"),
        ("x,y\n1,2\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_what_is_ambiguous_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)
