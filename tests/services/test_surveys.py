"""Surveys and active queries, through the client."""

import time
import uuid
from collections import Counter

import numpy as np
import pytest

from keystate import Client
from keystate.core.queries import is_test_pair
from keystate.errors import InvalidInput, NotFound, NotPossible
from keystate.specs.requests import ScoreDataset
from keystate.specs.results import Span
from keystate.specs.surveys import Question
from keystate.storage.collection import collect
from keystate.storage.preferences import read_preferences
from keystate_services.orchestrator.ledger import Ledger
from keystate_services.orchestrator.upkeep import Upkeep
from tests.support import artifacts_of, planted_columns, run_keystate

QUICK = {"steps": 100, "lambda1": 0, "lambda2": 0, "decay": 0.6}


@pytest.fixture(scope="module")
def smooth(client):
    """The rewards of the dataset `smooth`, by episode and step."""
    columns = planted_columns()
    columns["rewards"] = 5 * columns["observations"] @ np.array([1, -2, 0.5, 0], np.float32)
    client.import_dataset(columns, name="smooth")
    return columns["rewards"].reshape(40, 100)


@pytest.fixture
def survey(client, smooth):
    return client.surveys.open("smooth", name=uuid.uuid4().hex, length=10).name


def margin(rewards, clips):
    left, right = (rewards[clip.episode, clip.start :][: clip.length].sum() for clip in clips)
    return left - right


def answer_truly(client, survey, rewards, person, count, **options):
    return [
        client.surveys.answer(survey, person, each, "left" if margin(rewards, each.clips) > 0 else "right")
        for each in client.surveys.ask(survey, person, count, **options).questions
    ]


@pytest.fixture
def seeded(client, survey):
    """A survey whose first 200 pairs are random, but the same in every run."""
    client.surveys.offer(survey, client.select_queries(survey, count=200, length=10))
    return survey


def test_questions_stay_until_they_are_answered_and_two_people_get_different_ones(client, survey):
    first = client.surveys.ask(survey, "one", 50).questions
    assert client.surveys.ask(survey, "One", 3).questions == first[:3]
    later = client.surveys.ask(survey, "one", 50, held=first).questions
    others = client.surveys.ask(survey, "two", 50).questions
    assert len({each.id for each in (*first, *later, *others)}) == 150


def test_each_person_gets_the_offered_pairs_in_order_and_their_sides_at_random(client, survey):
    client.surveys.offer(survey, queries := client.select_queries(survey, count=100, length=10))
    asked = [each for person in "ab" for each in client.surveys.ask(survey, person, 50).questions]
    assert [set(each.clips) for each in asked] == [{each.first, each.second} for each in queries.queries]
    assert (
        25
        < sum(each.clips[0] == query.first for each, query in zip(asked, queries.queries, strict=True))
        < 75
    )
    assert 25 < sum(each.clips[0].episode < each.clips[1].episode for each in asked) < 75


def test_undo_takes_the_label_back_and_asks_again(client, survey, smooth):
    first, second = answer_truly(client, survey, smooth, "one", 2)
    client.surveys.undo(survey, second)
    client.surveys.answer(survey, "one", second.question, second.choice)  # A copy that came late.
    asked = client.surveys.ask(survey, "one", recent=True)
    assert (asked.answered, asked.recent, client.preferences(survey).labels) == (1, (first,), 1)
    assert asked.questions[0].clips == second.question.clips
    client.surveys.answer(survey, "one", asked.questions[0], "tie", "alike")
    assert [(each.choice, each.note) for each in client.surveys.answers(survey)] == [
        (first.choice, ""),
        ("tie", "alike"),
    ]


def test_some_pairs_go_to_a_second_person_and_agreement_is_reported(client, home, survey, smooth):
    theirs = {each.question.id for each in answer_truly(client, survey, smooth, "one", 30)}
    asked = client.surveys.ask(survey, "=two", 20).questions
    shared = [each for each in asked if each.id in theirs]
    assert len(shared) == 4
    for question, truly in zip(shared, [True, True, True, False], strict=True):
        client.surveys.answer(
            survey, "=two", question, "left" if (margin(smooth, question.clips) > 0) == truly else "right"
        )
    client.surveys.answer(survey, "=two", asked[0], "skip")
    report = client.surveys.report(survey)
    assert (report.labels, report.pairs, report.skips, report.shared_pairs, report.agreement) == (
        34,
        30,
        1,
        4,
        0.75,
    )
    assert [tuple(dict(each).values()) for each in report.people] == [
        ("one", 30, 0, 0.75),
        ("=two", 4, 1, 0.75),
    ]
    assert "two people agree 75%" in run_keystate(home, "prefs", "report", survey).stdout
    assert not theirs & {each.id for each in client.surveys.ask(survey, "three", 20, overlap=0).questions}


def test_training_takes_a_snapshot_that_is_the_same_as_the_labels_imported(client, seeded, smooth, tmp_path):
    with pytest.raises(InvalidInput, match="No pair has been answered yet"):
        client.train(seeded, name="m")
    answer_truly(client, seeded, smooth, "=1+1", 100)
    model, snapshot = (
        client.train(seeded, name="m", **QUICK),
        client.export_preferences(seeded, tmp_path / "a.csv"),
    )
    assert (model.preferences, model.held_out_accuracy > 0.75) == (snapshot.digest, True)
    assert client.import_preferences(tmp_path / "a.csv", dataset="smooth", name="p").digest == snapshot.digest
    answer_truly(client, seeded, smooth, "two", 1)
    assert (client.preferences(snapshot.digest).labels, client.preferences(seeded).labels) == (100, 101)


def test_chosen_pairs_are_close_calls_and_the_curve_is_measured_on_the_others(client, seeded, smooth):
    answer_truly(client, seeded, smooth, "one", 30)
    earlier = client.select_queries(seeded)
    answer_truly(client, seeded, smooth, "one", 70)
    found = client.select_queries(seeded, count=100, earlier=earlier.digest)
    pairs = [(each.first, each.second) for each in found.queries]
    tests = is_test_pair(np.array([[100 * clip.episode + clip.start for clip in pair] for pair in pairs]))
    gaps = np.abs([margin(smooth, pair) for pair in pairs])
    assert tests.sum() == 20
    assert gaps[~tests].mean() < gaps[tests].mean() / 2
    before, after = found.curve
    assert (before.labels, after.labels, before.true_accuracy) == (30, 100, earlier.curve[0].true_accuracy)
    assert before.test_pairs == after.test_pairs > earlier.curve[0].test_pairs
    assert after.true_accuracy > 0.8


def test_a_teachers_active_labels_beat_random_ones_and_are_judged_on_the_test_pairs(client, home, smooth):
    def trained(sampling):
        options = {"queries": 80, "labels_per_pair": 1, "length": 10, "episodes": 25}
        assert client.generate_preferences("smooth", name="p", sampling=sampling, **options).pairs == 80
        return client.train("p", name="m", **QUICK)

    at_random, model = trained("paper"), trained("active")
    assert model.unseen_accuracy > at_random.unseen_accuracy
    assert model.unseen_episodes >= 15
    assert (
        model.held_out_pairs
        == read_preferences(artifacts_of(home), model.preferences).are_tests().sum()
        == 16
    )


def test_a_small_dataset_runs_out_of_pairs_and_a_constant_reward_is_refused(client, add):
    add("tiny", episodes=2, length=3, rewards=np.arange(6.0))
    assert client.generate_preferences("tiny", name="p", sampling="active", queries=25, length=2).pairs == 6
    survey = client.surveys.open("tiny", name=uuid.uuid4().hex, length=2).name
    assert len(answer_truly(client, survey, np.arange(6).reshape(2, 3), "one", 10)) == 6
    assert client.surveys.ask(survey, "one").questions == ()
    assert len(client.surveys.ask(survey, "two", 10).questions) == 6
    add("flat", episodes=2, length=30, rewards=np.ones(60))
    with pytest.raises(NotPossible, match="same return"):
        client.generate_preferences("flat", name="p", sampling="active", queries=10, length=2)


def test_the_blind_check_tells_a_judge_who_sees_the_events_from_one_who_does_not(client, planted):
    scores, events = (
        client.result(client.runs.complete(ScoreDataset(model="planted", dataset="planted"))),
        planted["rewards"].reshape(40, 100),
    )

    def check(judge):
        survey = client.surveys.open("planted", name=uuid.uuid4().hex, length=10).name
        client.surveys.offer(survey, scores)
        for person in ("one", "two"):
            for each in client.surveys.ask(survey, person, 100, topic="moments").questions:
                client.surveys.answer(survey, person, each, "yes" if judge(each) else "no")
        assert client.surveys.ask(survey, "one", topic="moments").questions == ()
        assert client.preferences(survey).labels == 0
        return client.surveys.report(survey).checks[0]

    seeing, blind = check(lambda each: events[each.clips[0].episode, each.step]), check(lambda each: True)
    assert (seeing.model, seeing.top_moments, seeing.random_moments, seeing.top_rate) == (
        scores.model,
        8,
        8,
        1,
    )
    assert seeing.random_rate < 0.8
    assert blind.low < 0 < blind.high


def test_a_surveys_name_never_moves_and_takes_no_other(client, survey, planted):
    assert client.surveys.open("smooth", name=survey).length == 10
    assert Counter(each.name for each in client.list_preferences())[survey] == 1
    for call, message in [
        (lambda: client.generate_preferences("smooth", name=survey), "holds answers from"),
        (lambda: client.surveys.open("planted", name=survey), "on other data"),
        (lambda: client.surveys.open("smooth", name=survey, length=20), "clips of 10 steps"),
        (lambda: client.surveys.open("planted", name="planted"), "imported or generated"),
        (lambda: client.surveys.report("planted"), "imported or generated"),
    ]:
        with pytest.raises(NotPossible, match=message):
            call()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"annotator": " "}, "give a name"),
        ({"annotator": "a\x1b[2J"}, "no control characters"),
        ({"choice": "yes"}, "one of: left, right, tie"),
        ({"note": "x" * 1001}, "at most 1000"),
        ({"clips": [(0, 0), (40, 0)]}, "no episode 40"),
        ({"clips": [(0, 0), (1, 91)]}, "outside episode 1"),
    ],
)
def test_bad_answers(client, survey, changes, message):
    fields = {"annotator": "one", "choice": "left", "clips": [(0, 0), (1, 0)]} | changes
    clips = [Span(episode=episode, start=start, length=10) for episode, start in fields.pop("clips")]
    with pytest.raises(InvalidInput, match=message):
        client.surveys.answer(survey, question=Question(clips=clips), **fields)
    assert list(client.surveys.answers(survey)) == []


def test_a_moment_whose_scores_have_gone_is_refused_for_good(client, survey):
    """The page sends again after any other kind of error, and its later answers would wait behind this."""
    moment = Question(clips=[Span(episode=0, start=0, length=9)], step=4, scores="sha256:" + "0" * 64)
    with pytest.raises(InvalidInput, match="no longer stored"):
        client.surveys.answer(survey, "one", moment, "yes")


def test_collection_keeps_a_survey_with_its_data_until_it_is_deleted(own_home):
    store = artifacts_of(own_home).store

    def collect_now():
        time.sleep(0.02)
        collect(store, Upkeep(store, Ledger(store)), keep_seconds=0)

    with Client(home=own_home) as client:
        client.import_dataset(planted_columns(), name="data")
        survey = client.surveys.open("data", name="people").digest
        (question,) = client.surveys.ask(survey, "one").questions
        client.surveys.answer(survey, "one", question, "left")
        client.delete_dataset("data")
        collect_now()
        assert client.preferences("people").labels == 1
        client.delete_preferences("people")
        with pytest.raises(NotFound, match="has been deleted"):
            client.surveys.answer(survey, "two", question, "left")
        assert len(store.listing("answers")) == 1
        collect_now()
        assert store.listing("answers") == store.listing("manifests") == {}
