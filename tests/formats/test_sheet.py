from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from keystate.errors import InvalidInput, KeystateError
from keystate.formats.sheet import read_sheet
from tests.support import HEADER

CLEAN = f"{HEADER}\n0,10,1,1200,50,a\n2,0,0,5,50,tie\n1,7,2,9,20,b\n"
FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "bare cr": CLEAN.replace("\n", "\r"),
    "capitals": CLEAN.upper(),
    "spaces": CLEAN.replace(",", " , ").replace("_", " "),
    "quoted": "\n".join(",".join(f'"{cell}"' for cell in line.split(",")) for line in CLEAN.splitlines()),
    "floats": CLEAN.replace("50", "50.0").replace("1200", "1200.000").replace(",20,", ",2.0E+01,"),
    "decimal commas": CLEAN.replace(",", ";").replace("50", "50,00").replace("1200", "1\u00a0200"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n"),
    "title": "Door labels; second round\nlength, in steps\n\n" + CLEAN,
    "excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "more columns": "\n".join(f'x,{line},"a note,\nof two lines"' for line in CLEAN.splitlines()),
    "another order": "\n".join(",".join(reversed(line.split(","))) for line in CLEAN.splitlines()),
    "pasted together": CLEAN.replace("tie\n", f"tie\n{HEADER}\n"),
}


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "sheet.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_sheet(tmp_path / "sheet.csv")

    return read


@pytest.mark.parametrize("form", FORMS)
def test_every_way_of_saving_gives_the_same_labels(read, form):
    labels = read(FORMS[form])
    assert labels.episodes.tolist() == [[0, 1], [2, 0], [1, 2]]
    assert labels.starts.tolist() == [[10, 1200], [0, 5], [7, 9]]
    assert (labels.lengths.tolist(), labels.preference.tolist()) == ([50, 50, 20], [1, 0.5, 0])


def test_annotators_are_kept_as_text(read):
    labels = read(f"{HEADER},annotator\n0,0,1,1,5,a,=1+1\n0,0,1,1,5,b,<b>é\n0,0,1,2,5,b,=1+1\n")
    assert [labels.annotator_names[index] for index in labels.annotators] == ["=1+1", "<b>é", "=1+1"]


def test_the_real_sheet(real_data):
    labels = read_sheet(real_data / "labels/door-human.csv")
    assert (len(labels.preference), (labels.preference == 0.5).sum()) == (1339, 113)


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
        (CLEAN.encode("utf-16"), "Save it as CSV UTF-8"),
    ],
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
