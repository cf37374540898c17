"""Choose new pairs in the background as answers arrive. Nothing ever waits for this."""

import asyncio

from keystate.client.aio import AsyncClient
from keystate.errors import KeystateError
from keystate.limits import QUERIES_AT_ONCE
from keystate.specs.options import next_round
from keystate.specs.surveys import SurveyInfo

# People go on answering during a fit, so it chooses more than one round takes.
ROUNDS_AHEAD = 5
RETRY_SECONDS = 15


class Refits:
    def __init__(self, client: AsyncClient, survey: SurveyInfo, *, actions: bool) -> None:
        self._client, self._survey, self._actions = client, survey, actions
        self._answered, self._missing = asyncio.Event(), 0
        self.running = False
        self.error: str | None = None

    def count_answer(self) -> None:
        self._missing -= 1
        self._answered.set()

    async def _refit_if_due(self) -> None:
        self._missing, report = 0, await self._client.surveys.report(self._survey.digest)
        fitted = report.curve[-1].labels if report.curve else 0
        if (short := next_round(fitted) - abs(report.labels - fitted)) > 0:
            self._missing += short
            return
        self._missing += (size := next_round(report.labels))
        self.running = True
        queries = await self._client.select_queries(
            self._survey.title,
            count=min(ROUNDS_AHEAD * size, QUERIES_AT_ONCE),
            length=self._survey.length,
            actions=self._actions,
            earlier=report.queries,
        )
        await self._client.surveys.offer(self._survey.digest, queries)
        if not queries.curve:
            # Too few had a winner for a fit, and the next may make up the number.
            self._missing = min(self._missing, 1)

    async def run(self) -> None:
        while True:
            try:
                await self._refit_if_due()
                self.error = None
            except KeystateError as error:
                self.error, self._missing = str(error), 0
            self.running = False
            if self.error:
                await asyncio.sleep(RETRY_SECONDS)
            while self._missing > 0:
                self._answered.clear()
                await self._answered.wait()
