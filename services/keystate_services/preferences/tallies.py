"""What a survey's answers add up to: who gave them, how far they agree, and the blind check."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from keystate.core.agreement import agreement, difference_interval
from keystate.specs.results import QueriesInfo
from keystate.specs.surveys import Answer, BlindCheck, SurveyReport, Tally
from keystate.storage.answers import Record, person_of

NOTES = 50


def _tallies(answers: Sequence[Answer], by_pair: dict[str, list[Answer]]) -> Iterator[Tally]:
    by_person = defaultdict(list)
    for answer in answers:
        by_person[person_of(answer.annotator)].append(answer)
    for own in by_person.values():
        labels = [each for each in own if each.preference is not None]
        matches = [
            other.preference == each.preference
            for each in labels
            for other in by_pair[each.question.id]
            if other is not each
        ]
        yield Tally(
            annotator=own[0].annotator,
            labels=len(labels),
            skips=len(own) - len(labels),
            agreement=fmean(matches) if matches else None,
        )


def _checks(records: Sequence[Record]) -> Iterator[BlindCheck]:
    """The latest model first. A moment counts once, by its share of votes, however many judged it."""
    votes: dict[str, dict[tuple[bool, str], list[bool]]] = defaultdict(lambda: defaultdict(list))
    for record in reversed(records):
        if record.model and record.answer.choice != "skip":
            votes[record.model][bool(record.top), record.answer.question.id].append(
                record.answer.choice == "yes"
            )
    for model, moments in votes.items():
        top, others = (
            [fmean(each) for (is_top, _), each in moments.items() if is_top == kind] for kind in (True, False)
        )
        low, high = (
            difference_interval(fmean(top), len(top), fmean(others), len(others))
            if top and others
            else (None, None)
        )
        yield BlindCheck(
            model=model,
            top_moments=len(top),
            random_moments=len(others),
            top_rate=fmean(top) if top else None,
            random_rate=fmean(others) if others else None,
            low=low,
            high=high,
        )


def report_of(records: Sequence[Record], queries: QueriesInfo | None) -> SurveyReport:
    answers = [each.answer for each in records if each.answer.question.topic == "pairs"]
    by_pair = defaultdict(list)
    for answer in answers:
        if answer.preference is not None:
            by_pair[answer.question.id].append(answer)
    shared = [[each.preference for each in given] for given in by_pair.values() if len(given) > 1]
    matching, alpha = agreement(shared)
    people = tuple(_tallies(answers, by_pair))
    return SurveyReport(
        labels=sum(each.labels for each in people),
        pairs=len(by_pair),
        skips=sum(each.skips for each in people),
        people=people,
        shared_pairs=len(shared),
        agreement=matching,
        alpha=alpha,
        curve=queries.curve if queries else (),
        queries=queries.digest if queries else None,
        checks=tuple(_checks(records)),
        notes=tuple([each.answer for each in records if each.answer.note][-NOTES:]),
    )
