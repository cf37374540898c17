import json
import logging

from keystate_services.runtime.logs import JsonLines, about


def test_a_line_names_its_run_and_hides_secrets_even_in_a_traceback():
    error = ValueError('redis://:a%2F%22b@host and a/"b')
    record = logging.makeLogRecord(
        {"levelname": "ERROR", "msg": "failed", "exc_info": (ValueError, error, None)}
    )
    formatter = JsonLines("worker", ['a/"b', ""])
    with about(run="one"), about(job="two"):
        line = json.loads(formatter.format(record))
    assert (line["run"], line["job"], line["level"]) == ("one", "two", "error")
    assert line["message"] == "failed\nValueError: redis://:[secret]@host and [secret]"
    assert "run" not in json.loads(formatter.format(record))
