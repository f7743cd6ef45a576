"""The prediction service: loaded models, the rules in force, and the queues between them."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from app import metrics
from app.errors import BrokenModelError, InvalidInputError, NotFoundError, UnavailableError
from app.history.audit import read_revision
from app.history.database import Database
from app.history.writing import OutdatedRulesError, first_reply
from app.models.model import Model
from app.models.result import Reply, Result, decode_reply
from app.models.store import ModelStore
from app.prediction.batching import Batcher
from app.prediction.catalogue import Catalogue, RecordedStore
from app.prediction.lane import Lane
from app.prediction.pipeline import Job, conclude_cube, prepare
from app.prediction.recorder import DatabaseThread, Recorder
from app.prediction.routing import Routed, prepare_routed, rows_by_task
from app.prediction.rules import Rules, load_rules
from app.prediction.submission import Submission, admit, make_entry
from app.spectra.spectrum import Spectrum

if TYPE_CHECKING:
    from app.prediction.cube_submission import CubeUpload

WATCH_SECONDS = 0.5
ATTEMPTS = 5
# A request of more spectra, or of more points to resample, is worked on off the event loop.
MOST_INLINE_SPECTRA = 256
MOST_INLINE_RESAMPLED = 20_000
MOST_INLINE_ROUTED = 16

Value = TypeVar("Value")
log = logging.getLogger(__name__)


@dataclass(slots=True)
class Answer:
    """A stored reply as JSON. `fresh` is None where it is the first answer to a retried request."""

    body: bytes
    fresh: Reply | None

    @property
    def reply(self) -> Reply:
        return self.fresh or decode_reply(self.body)


class Service:
    """A server preloads every task's model. A command loads only the one that it asks for."""

    def __init__(self, store: ModelStore, database: Database, *, preload: bool = True) -> None:
        # The rules first: a promotion in between then leaves them outdated, which a commit notices.
        with database.read() as connection:
            self.rules = load_rules(connection)
        self.store = RecordedStore(store, database)
        self.database = database
        self.catalogue = Catalogue(self.store)
        self.recorder = Recorder(database)
        self._checks: Batcher[None, None] = Batcher(self._check, capacity=10_000)
        self._checking = DatabaseThread("rules")
        self._bulk = ThreadPoolExecutor(2, "bulk")
        # Threads of their own, so that a slow cube holds up no file of spectra.
        self._cubes = ThreadPoolExecutor(2, "cubes")
        if preload:
            self.catalogue.refresh()

    async def predict(self, submission: Submission) -> Answer:
        """The one path from a measurement to its stored result.

        Raises `OutdatedRulesError`, having stored nothing, if the rules changed meanwhile.
        """
        rules = self.rules  # Before the model: a promotion loads its model, then sets the rules.
        many = _is_long(submission.spectra)
        routed: Sequence[Routed] = ()
        try:
            lane = await self.lane(submission.task, submission.version)
            arguments = (submission, lane.model, rules)
            if submission.cube is None:
                job = await self.work(many, _prepare, *arguments)
                spectra, results = job.spectra, await lane.submit(job)
                if job.rules.routes:
                    routed = await self._quantify(lane.model, job, results, rules)
            elif body := await self._first_reply(submission):
                return Answer(body, None)  # An analysis is too long to repeat for a retry.
            else:
                analysis = self._cubes.submit(_analyse, submission.cube, *arguments)
                spectra, results = await asyncio.wrap_future(analysis)
        except (InvalidInputError, NotFoundError, BrokenModelError):
            # A retry gets its first answer even if the model that gave it has since gone.
            if body := await self._first_reply(submission):
                return Answer(body, None)
            raise
        reply, entry = await self.work(many, make_entry, *arguments, spectra, results, routed)
        body = await self.recorder.store(entry)
        if body is not entry.reply:
            return Answer(body, None)
        _count(submission.task, results)
        for each in routed:
            _count(each.model.identity.task, each.results)
        return Answer(body, reply)

    async def predict_anew(self, submission: Callable[[], Submission]) -> Answer:
        """`predict`, repeated while the rules change. `submission` checks the caller each time."""
        for _ in range(ATTEMPTS - 1):
            try:
                return await self.predict(submission())
            except OutdatedRulesError:
                await self.refresh_rules()
        return await self.predict(submission())

    async def _first_reply(self, submission: Submission) -> bytes | None:
        """The answer that was already given under the request's idempotency key, if any."""
        if submission.idempotency_key is None:
            return None
        key = await asyncio.to_thread(submission.claim)  # A cube's waits for its files' hashes.
        return await self._checking.run(first_reply, self.database, key)

    async def lane(self, task: str, version: int | None = None) -> Lane:
        lane = self.catalogue.serving.get(task)
        if lane is None or (version is not None and str(version) != lane.model.identity.version):
            return await asyncio.to_thread(self.catalogue.lane, task, version)
        return lane

    def model(self, task: str, version: int | None = None) -> Model:
        """The serving version, or another. This may load it, so call it off the event loop."""
        serving = self.catalogue.serving.get(task) if version is None else None
        return (serving or self.catalogue.lane(task, version)).model

    async def in_bulk(self, call: Callable[..., Value], *arguments: object) -> Value:
        """Run long work on the few threads that are kept for it."""
        return await asyncio.get_running_loop().run_in_executor(self._bulk, call, *arguments)

    async def work(self, long: bool, call: Callable[..., Value], *arguments: object) -> Value:
        """Short work is done on the spot, since changing threads would cost more than it does."""
        return await self.in_bulk(call, *arguments) if long else call(*arguments)

    async def refresh_rules(self) -> None:
        """Return once every change that was committed before this call is in force here."""
        await self._checks.submit(None)

    async def watch(self) -> None:
        """Notice new models and settings while no request does."""
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            try:
                await asyncio.to_thread(self.catalogue.refresh)
                with suppress(UnavailableError):
                    await self.refresh_rules()
            except Exception:
                log.exception("models or settings could not be refreshed")

    async def _quantify(
        self, library: Model, job: Job, results: Sequence[Result], rules: Rules
    ) -> list[Routed]:
        routed = []
        for task, rows in rows_by_task(job.rules.routes, results).items():
            lane = await self.lane(task)
            arguments = (library, lane.model, rules.for_task(task), job.spectra, rows)
            own = await self.work(len(rows) > MOST_INLINE_ROUTED, prepare_routed, *arguments)
            routed.append(Routed(lane.model, rows, own.spectra, await lane.submit(own)))
        return routed

    async def _check(self, waiting: list[None]) -> list[None]:
        if rules := await self._checking.run(self._newer_rules):
            await asyncio.to_thread(self.catalogue.refresh, changed=True)
            self.rules = rules
        return waiting

    def _newer_rules(self) -> Rules | None:
        with self.database.read() as connection:
            if read_revision(connection) == self.rules.revision:
                return None
            return load_rules(connection)


def _is_long(spectra: Sequence[Spectrum]) -> bool:
    resampled = sum([len(each.values) for each in spectra if each.axis is not None])
    return len(spectra) > MOST_INLINE_SPECTRA or resampled > MOST_INLINE_RESAMPLED


def _prepare(submission: Submission, model: Model, rules: Rules) -> Job:
    return prepare(model, admit(submission, model), rules.for_task(submission.task))


def _analyse(
    cube: "CubeUpload", submission: Submission, model: Model, rules: Rules
) -> tuple[Sequence[Spectrum], list[Result]]:
    spectra, result = admit(submission, model), cube.analyse(model)
    conclude_cube(model, rules.for_task(submission.task), spectra[0], result)
    return spectra, [result]


def _count(task: str, results: Sequence[Result]) -> None:
    if len(results) == 1:
        metrics.predictions(task, results[0].status).inc()
    else:
        for status, count in Counter(result.status for result in results).items():
            metrics.predictions(task, status).inc(count)
