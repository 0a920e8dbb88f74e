import numpy as np
import pandas as pd
import pytest

from cellkind import CellkindError
from cellkind.study.selection import select

OBS = pd.DataFrame(
    {"type": ["T", "T, CD4+", "B", "a=b", None], "dose": [1, 1, 2, 2, 1]},
    index=[f"AAAC-{number}" for number in range(5)],
)


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        (["type=T"], [0]),
        (["type=T, CD4+"], [1]),
        (["type = T, T, CD4+,B"], [0, 1, 2]),
        (["type=a=b"], [3]),
        (["dose=1", "type=T,B"], [0]),
    ],
)
def test_conditions(conditions, expected):
    assert np.flatnonzero(select(OBS, conditions)).tolist() == expected


@pytest.mark.parametrize(
    "text",
    ["AAAC-1\nAAAC-3\n", "x,cell\n1,AAAC-1\n2,AAAC-3\n", '"","x"\n"1","AAAC-1"\n"2","AAAC-3"\n'],
)
def test_a_file_of_names(tmp_path, text):
    (tmp_path / "cells.csv").write_text(text)
    assert np.flatnonzero(select(OBS, [str(tmp_path / "cells.csv")])).tolist() == [1, 3]


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        (["T"], "COLUMN=VALUE"),
        (["kind=T"], "The columns are: type, dose"),
        (["type=T,NK"], "no value 'NK'. Its values are: B, T"),
        (["type=T", "type=B"], "No cell has type=T and type=B"),
    ],
)
def test_refusals(conditions, message):
    with pytest.raises(CellkindError, match=message):
        select(OBS, conditions)
