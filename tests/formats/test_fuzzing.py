import json
import subprocess
import sys

from tests.support import ROOT


def test_every_reader_answers_damaged_files_with_a_result_or_a_clear_error():
    command = [sys.executable, "-m", "tests.formats.fuzzing", "60"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]
    outcomes = {
        kind: counts for line in result.stdout.splitlines() for kind, counts in json.loads(line).items()
    }
    assert len(outcomes) == 19
    assert all(counts["refused"] for counts in outcomes.values())
