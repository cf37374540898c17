"""What the page's scripts call. Each route is a call or two to the services, as JSON."""

import asyncio
import json
from typing import Any

from aiohttp import web

from keystate import limits, wording
from keystate.client.aio import AsyncClient
from keystate.core.agreement import wilson_interval
from keystate.errors import InvalidInput, NotFound
from keystate.specs.base import Spec
from keystate.specs.results import STEPS_A_SECOND, Span
from keystate.specs.surveys import Answer, Asking, PageOptions, SurveyInfo
from keystate_services.page.findings import Findings
from keystate_services.page.refits import Refits

# More would only queue at the workers, and hold threads that answers need.
CLIPS_AT_ONCE = 32


def _reply(spec: Spec) -> web.Response:
    return web.json_response(text=spec.model_dump_json(exclude_none=True))


class Api:
    def __init__(self, client: AsyncClient, survey: SurveyInfo, episodes: int, options: PageOptions) -> None:
        self._client, self._survey, self._episodes, self._options = client, survey, episodes, options
        self.refits = Refits(client, survey, actions=options.actions)
        self.findings = Findings(client, survey, options)
        self._drawing = asyncio.Semaphore(CLIPS_AT_ONCE)

    def routes(self) -> list[web.RouteDef]:
        return [
            *(
                web.get(f"/api/{each.__name__}", each)
                for each in (self.survey, self.clip, self.report, self.episode)
            ),
            *(web.post(f"/api/{each.__name__}", each) for each in (self.questions, self.answers, self.model)),
        ]

    async def _fields(self, request: web.Request) -> dict[str, Any]:
        try:
            fields = json.loads(await request.read())
        except (ValueError, RecursionError):
            fields = None
        if not isinstance(fields, dict):
            raise InvalidInput("Send a JSON object.")
        # A window may have been left open while another survey took this address.
        if fields.pop("survey", self._survey.digest) != self._survey.digest:
            raise NotFound("This address now serves another survey. Start the earlier one again, or reload.")
        return fields

    async def survey(self, request: web.Request) -> web.Response:
        return web.json_response(
            {
                "digest": self._survey.digest,
                "name": self._survey.title,
                "episodes": self._episodes,
                "steps_a_second": STEPS_A_SECOND,
                "person_letters": limits.PERSON_LETTERS,
                "note_letters": limits.NOTE_LETTERS,
            }
        )

    async def questions(self, request: web.Request) -> web.Response:
        own = {"survey": self._survey.digest, "overlap": self._options.overlap}
        return _reply(
            await self._client.surveys.ask(**dict(Asking.checked(**await self._fields(request) | own)))
        )

    async def answers(self, request: web.Request) -> web.Response:
        given = Answer.checked(**await self._fields(request))
        stored = await self._client.surveys.answer(
            self._survey.digest, given.annotator, given.question, given.choice, given.note
        )
        self.refits.count_answer()
        return _reply(stored)

    async def clip(self, request: web.Request) -> web.Response:
        async with self._drawing:
            video = await self._client.clip(
                self._survey.dataset, Span.checked(**request.query), env=self._options.env
            )
        return web.Response(body=video, content_type="video/mp4")

    async def report(self, request: web.Request) -> web.Response:
        report = await self._client.surveys.report(self._survey.digest)
        fields = report.model_dump(mode="json")
        for point, shown in zip(report.curve, fields["curve"], strict=True):
            shown["interval"] = (
                None if point.accuracy is None else wilson_interval(point.accuracy, point.test_pairs)
            )
        for check, shown in zip(report.checks, fields["checks"], strict=True):
            shown["verdict"] = wording.blind_check(check)
        fields |= {
            "summary": wording.survey(report),
            "refit": {"running": self.refits.running, "error": self.refits.error},
        }
        return web.json_response(fields | self.findings.state())

    async def model(self, request: web.Request) -> web.Response:
        await self._fields(request)
        self.findings.update()
        return web.json_response(self.findings.state())

    async def episode(self, request: web.Request) -> web.Response:
        step = Span.checked(**{**request.query, "length": 1})
        return web.json_response(await asyncio.to_thread(self.findings.episode, step.episode, step.start))
