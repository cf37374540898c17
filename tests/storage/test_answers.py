import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keystate import limits
from keystate.errors import AlreadyExists, TooLarge
from keystate.specs.results import Span
from keystate.specs.surveys import Answer, Question
from keystate.storage.answers import AnswerLog, Record
from keystate.storage.folder import FolderStore
from keystate.storage.surveys import labels_of

SURVEY = "sha256:" + "a" * 64


def record(choice, pair=0, revision=0, annotator="one", *, swapped=False):
    clips = [Span(episode=episode, start=pair, length=5) for episode in (2, 10)]
    question = Question(clips=clips[::-1] if swapped else clips, revision=revision)
    return Record(answer=Answer(annotator=annotator, question=question, choice=choice))


def test_an_answer_is_stored_once_whichever_replica_gets_it_and_however_often(store):
    replicas = [AnswerLog(store, SURVEY) for _ in range(2)]
    first = replicas[0].add(record("left"))
    with ThreadPoolExecutor(8) as threads:
        again = threads.map(
            lambda n: replicas[n % 2].add(record("right", annotator=" ONE ", swapped=True)), range(8)
        )
    assert set(again) == {first}
    with pytest.raises(AlreadyExists, match="another window"):
        replicas[1].add(record("right"))
    assert len(store.listing("answers")) == 1
    assert [each.answer for each in AnswerLog(store, SURVEY).standing()] == [first]


@given(
    st.lists(
        st.lists(st.sampled_from(["left", "right", "tie", "skip", "undo"]), min_size=1, max_size=4),
        max_size=4,
    ),
    st.randoms(),
)
def test_the_last_revision_stands_in_whatever_order_and_however_often_they_arrive(
    tmp_path_factory, pairs, rng
):
    folder = tmp_path_factory.mktemp("answers")
    log = AnswerLog(store := FolderStore(folder / "store", folder), SURVEY)
    sent = [
        record(choice, pair, revision)
        for pair, own in enumerate(pairs)
        for revision, choice in enumerate(own)
    ]
    for each in rng.sample(2 * sent, 2 * len(sent)):
        log.add(each)
    meanings = {"left": 1, "right": 0, "tie": 0.5}
    for reader in (log, AnswerLog(store, SURVEY)):
        labels = labels_of([each.answer for each in reader.standing()])
        found = sorted(zip(labels.starts[:, 0], labels.preference, strict=True))
        assert found == [(pair, meanings[own[-1]]) for pair, own in enumerate(pairs) if own[-1] in meanings]


def test_nobody_is_served_from_a_log_that_another_caller_is_still_reading(artifacts):
    AnswerLog(artifacts.store, SURVEY).add(record("left"))
    reading, read = Event(), artifacts.store.read

    def slowly(key):
        reading.set()
        time.sleep(0.1)
        return read(key)

    artifacts.store.read, log = slowly, AnswerLog(artifacts.store, SURVEY)
    with ThreadPoolExecutor(1) as threads:
        threads.submit(log.refresh_if_due)
        reading.wait()
        log.refresh_if_due()
        assert len(log.by_question) == 1


def test_a_label_is_for_the_clip_that_was_chosen_on_whichever_side():
    labels = labels_of([record("left").answer, record("left", annotator="two", swapped=True).answer])
    assert (labels.episodes.tolist(), labels.preference.tolist()) == ([[2, 10]] * 2, [1, 0])


def test_a_full_survey_refuses_new_answers_and_still_acknowledges_old_ones(artifacts, monkeypatch):
    monkeypatch.setattr(limits, "SURVEY_ANSWERS", 1)
    first = (log := AnswerLog(artifacts.store, SURVEY)).add(record("tie"))
    with pytest.raises(TooLarge, match="another name"):
        log.add(record("tie", pair=1))
    assert log.add(record("tie")) == first
