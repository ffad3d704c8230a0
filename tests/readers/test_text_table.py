import numpy as np
import pytest

from stochnet.core import limits
from stochnet.core.errors import StochnetError
from stochnet.readers.table.text_cells import read_cells
from stochnet.readers.table.text_layout import find_layout

CLEAN = "frame,id,x,y\n1,007,1200.5,-2.25\n2,b c,3.5,4\n"


def read(tmp_path, text):
    path = tmp_path / "table.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    layout = find_layout(path)
    table = read_cells(layout, texts=[1])
    codes, labels = table.labels(1)
    columns = table.whole_numbers(0), np.array(labels)[codes], table.numbers(2), table.numbers(3)
    return list(zip(*(column.tolist() for column in columns), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\n\n \t\n,,,\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1\u00a0200"),
        CLEAN.replace("1200.5", '"1,200.5"'),
        CLEAN.replace("-", "\u2212"),
        'Export of the 5" camera, 2024\n\n# 1 2 3 4\n' + CLEAN,
        "sep=,\n" + CLEAN.replace("y\n", "y\n,,m,m\n"),
        '"1","007","1200,5","-2,25"\n"2","b c","3,5","4"\n',
        '  1.0  007   1.2005e3 -2.25\n2\t"b c" 3.5 4 \n',
    ],
)
def test_ordinary_spellings_give_the_same_cells(tmp_path, text):
    assert read(tmp_path, text) == [(1, "007", 1200.5, -2.25), (2, "b c", 3.5, 4.0)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("frame,id,x,y\n", "no rows of numbers"),
        (bytes(range(256)), "not a table"),
        (CLEAN + "3,a,5\n", "line 4: the row is incomplete, with 3 of"),
        (CLEAN + "\n3,a,5,5,6\n", "line 5: the row has more cells"),
        (CLEAN + "3,a,5,5,6,5,7\n", "line 4: the row has more cells"),
        (CLEAN + "3,a,about 5,6\n", "line 4: 'about 5' in column 3 is not a number"),
        (CLEAN + "3,a,inf,6\n", "line 4: .* not a finite number"),
        (CLEAN + "3.5,a,5,6\n", "line 4: '3.5' in column 1 is not a whole number"),
        (CLEAN + ",a,5,6\n", "line 4: column 1 has no value"),
        (CLEAN + '3,"a,5,6\n4,a",5,6\n', "line 4: a quote is left open"),
        (CLEAN + '3,"a,5,6\n', "line 4: a quote is left open"),
        ("1,a,True,2\n2,a,False,3\n", "line 1: 'True'"),
        ("1 a 2\n2 a 3 4\n3 a 4 5\n", "line 1: the row is incomplete"),
        ("#REF!,a,1,2\n2,a,3,4\n", "line 1: '#REF!'"),
        ("1;a;987;2\n2;a;1,012;3\n", "line 2: .* thousands mark"),
        ("1;a;987;2\n2;a;1.012;3\n", "line 2: .* thousands mark"),
        ("1\ta\t1,200\t1,300\n2\ta\t1,210\t1,310\n", "line 1: '1,200' .* none for thousands"),
        ("1;a;1,5;2,5\n2;a;1.5;3,5\n", "line 2: '1.5' .* ',' as its decimal mark"),
        (CLEAN + "3,a,5,6\n" * 300 + "\0\0\0\n", "line 304: zero bytes"),
    ],
)
def test_faults_are_named_with_their_line(tmp_path, text, message):
    with pytest.raises(StochnetError, match=f"table.csv.*{message}"):
        read(tmp_path, text)


def test_one_odd_number_far_down_leaves_the_others_as_they_are(tmp_path):
    rows = read(tmp_path, "1;a;1,5;2\n" * 140_000 + "2;a;\u22121.200,5;3\n")
    assert (rows[0], rows[-1]) == ((1, "a", 1.5, 2), (2, "a", -1200.5, 3))


def test_too_many_rows_are_refused_before_parsing(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 1000)
    monkeypatch.setattr("pandas.read_csv", None)
    with pytest.raises(StochnetError, match="more than 1,000 rows"):
        read(tmp_path, "1,a,2,3\n" * 1001)


@pytest.mark.parametrize("title", ["", "Exported today\n", '"An open quote\n'])
def test_a_file_large_enough_for_several_threads_keeps_its_ids_and_lines(tmp_path, title):
    rows = [f"{frame},007,{frame}.5,123456789.25\n" for frame in range(200_000)]
    assert read(tmp_path, title + "frame,id,x,y\n" + "".join(rows))[::199_999] == [
        (frame, "007", frame + 0.5, 123456789.25) for frame in (0, 199_999)
    ]
    for faulty in ("1,007,word,2\n", "1,007,1,2,3,4\n"):
        with pytest.raises(StochnetError, match=f"line {200_002 + bool(title)}:"):
            read(tmp_path, title + "frame,id,x,y\n" + "".join(rows) + faulty)
