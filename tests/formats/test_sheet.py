import io
import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from keystate import limits
from keystate.errors import InvalidInput, KeystateError, TooLarge
from keystate.formats.labels.sheet import read_sheet
from keystate.specs.options import LabelOptions
from tests.formats.samples import cells_of, workbook
from tests.support import HEADER

CLEAN = f"{HEADER}\n0,10,1,1200,50,a\n2,0,0,5,50,tie\n1,7,2,9,20,b\n"
FORMS = {
    "clean": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "bare cr": lambda text: text.replace("\n", "\r"),
    "capitals": str.upper,
    "spaces": lambda text: text.replace(",", " , ").replace("_", " "),
    "quoted": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "floats": lambda text: re.sub(r"\d+", r"\g<0>.0", text).replace("1200.0", "1200.000"),
    "exponents": lambda text: text.replace(",50,", ",5.0E+01,"),
    "decimal commas": lambda text: (
        text.replace(",", ";").replace(";50;", ";50,00;").replace("1200", "1\u00a0200")
    ),
    "empty rows": lambda text: text.replace("\n", "\n\n,,,,,\n"),
    "title": lambda text: "Door labels; second round\nlength, in steps\n\n" + text,
    "excel's separator line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "more columns": lambda text: "\n".join(f'x,{line},"a note,\nof two lines"' for line in text.splitlines()),
    "another order": lambda text: "\n".join(
        ",".join(reversed(line.split(","))) for line in text.splitlines()
    ),
    "pasted together": lambda text: text.replace("tie\n", f"tie\n{HEADER}\n"),
    "xlsx": lambda text: xlsx(labels=cells_of(text)),
    "xlsx as text": lambda text: xlsx(labels=[line.split(",") for line in text.splitlines()]),
    "untidy xlsx": lambda text: xlsx(
        notes=[["Round two"]],
        labels=[["Door"], [], *(each for row in cells_of(text.upper()) for each in ([None, *row, "x"], []))],
    ),
}


def xlsx(**tabs):
    return workbook(io.BytesIO(), **tabs).getvalue()


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "sheet.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_sheet(tmp_path / "sheet.csv", LabelOptions(**options))

    return read


@pytest.mark.parametrize("form", FORMS)
def test_every_way_of_saving_gives_the_same_labels(read, form):
    labels = read(FORMS[form](CLEAN))
    assert labels.episodes.tolist() == [[0, 1], [2, 0], [1, 2]]
    assert labels.starts.tolist() == [[10, 1200], [0, 5], [7, 9]]
    assert (labels.lengths.tolist(), labels.preference.tolist()) == (
        [[50, 50], [50, 50], [20, 20]],
        [1, 0.5, 0],
    )


def test_annotators_are_kept_as_text(read):
    labels = read(f"{HEADER},annotator\n0,0,1,1,5,a,=1+1\n0,0,1,1,5,b,<b>é\n0,0,1,2,5,b,=1+1\n")
    assert [labels.annotator_names[index] for index in labels.annotators] == ["=1+1", "<b>é", "=1+1"]


@pytest.mark.parametrize("form", FORMS)
def test_the_real_sheet_in_every_form(read, real_data, form):
    text = (real_data / "labels/door-human.csv").read_text()
    labels, clean = read(FORMS[form](text)), read(text)
    assert (len(labels.preference), (labels.preference == 0.5).sum()) == (1339, 113)
    np.testing.assert_equal(*((each.episodes, each.starts, each.preference) for each in (labels, clean)))


@pytest.mark.parametrize(
    ("first_wins", "cells"), [(0, "0 -1 1"), (0, "0.0 0,5 1,0"), (1, "1 .5 0"), (1, "a tie 0")]
)
def test_numbers_are_winners_once_the_convention_is_stated(read, first_wins, cells):
    text = "\n".join([HEADER.replace(",", ";"), *(f"0;0;1;1;5;{cell}" for cell in cells.split())])
    assert read(text, first_wins=first_wins).preference.tolist() == [1, 0.5, 0]
    with pytest.raises(InvalidInput, match=r"Row \d: .*ambiguous.*--first-wins 0.*--first-wins 1"):
        read(text)


def test_minus_one_is_no_tie_where_one_is_the_first(read):
    with pytest.raises(InvalidInput, match="Row 3: preferred is '-1'"):
        read(CLEAN.replace("tie", "-1"), first_wins=1)


def test_lengths_for_each_side_or_for_the_whole_sheet(read):
    assert read(HEADER.replace("length", "Length A,Length B") + "\n0,0,1,1,5,7,a").lengths.tolist() == [
        [5, 7]
    ]
    assert read(HEADER.replace("length,", "") + "\n0,0,1,1,a", length=9).lengths.tolist() == [[9, 9]]
    with pytest.raises(InvalidInput, match="Leave out --length"):
        read(CLEAN, length=50)


def test_a_workbook_that_unpacks_beyond_the_limit(read, monkeypatch):
    monkeypatch.setattr(limits, "SHEET_BYTES", 50_000)
    data = xlsx(labels=cells_of(CLEAN * 200))
    assert len(data) < 50_000
    with pytest.raises(TooLarge, match="unpacked"):
        read(data)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (HEADER, "no labels"),
        (CLEAN.replace("length", "steps"), "no column length"),
        (CLEAN.replace("preferred", "preferred,Length"), "more than one column length"),
        (CLEAN.replace("tie", "1"), "Row 3: preferred is '1', which is ambiguous"),
        ("Title\n\n" + CLEAN.replace("tie", "left"), "Row 5: preferred is 'left'"),
        (CLEAN[:-6], "Row 4: length is ''"),
        (CLEAN.replace("1200", "-1"), "Row 2: start_b is '-1'"),
        (CLEAN.replace("1200", "12.5"), "Row 2: start_b is '12.5'"),
        (CLEAN.replace("1200", "1.000"), "Row 2: start_b is '1.000'"),
        (CLEAN.replace("1200", "1,200"), "Row 2 has more cells"),
        (CLEAN.replace("1200", "nan"), "Row 2: start_b is 'nan'"),
        (CLEAN.replace("1200", "9" * 5000), "Row 2: start_b"),
        (CLEAN.replace(",20,", ",0,"), "Row 4: length is 0"),
        (f'{HEADER},note\n0,0,1,1,5,a,"open\n0,0,1,2,5,b,x\n', "Row 2 has a quote"),
        (CLEAN + HEADER.replace("_a", "_c").replace("_b", "_a").replace("_c", "_b"), "Row 5 is a header"),
        (f"{HEADER},crossing\n0,0,1,1,5,a,d4rl\n0,0,1,2,5,b,\n", "Row 3: crossing is ''"),
        (xlsx(labels=[["Title"], [], *cells_of(CLEAN.replace("1200", "x"))]), "Row 4: start_b is 'x'"),
        (xlsx(labels=cells_of(CLEAN.replace("tie", "1"))), "Row 3: preferred is '1', which is ambiguous"),
        (xlsx(one=cells_of(CLEAN), two=cells_of(CLEAN)), "The tabs one, two all hold labels"),
        (xlsx(labels=cells_of(CLEAN))[:-99], "cut off"),
        (CLEAN.encode("utf-16"), "Save it as CSV UTF-8"),
    ],
    ids=lambda value: repr(value[:30]) if isinstance(value, str) else "bytes",
)
def test_errors_name_the_row_and_the_cause(read, text, message):
    with pytest.raises(InvalidInput, match=message):
        read(text)


def test_a_segment_may_end_on_its_episodes_last_step_and_no_later(read):
    labels = read(CLEAN)
    labels.check_inside(np.array([60, 1250, 50]))
    with pytest.raises(InvalidInput, match=r"Row 2: segment b \(steps 1200 to 1249\) is outside episode 1"):
        labels.check_inside(np.array([60, 1249, 50]))
    with pytest.raises(InvalidInput, match="Row 3: episode_a is 2, but the dataset's episodes are 0 to 1"):
        labels.check_inside(np.array([60, 1250]))


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, len(CLEAN)), st.integers(0, 9), st.text('019,;."\n\r\0 e-²٣ab\t', max_size=6))
def test_a_mangled_sheet_gives_labels_or_a_clear_error(read, place, removed, inserted):
    with suppress(KeystateError):
        labels = read(CLEAN[:place] + inserted + CLEAN[place + removed :])
        assert labels.starts.min() >= 0
        assert labels.lengths.min() >= 1
