"""The service's operations, each a call to the API. Nothing is kept between requests."""

import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Annotated, Any

from anyio.to_thread import current_default_thread_limiter
from fastapi import APIRouter, Body, Depends, FastAPI, Query, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.exceptions import HTTPException
from starlette.routing import Match, Route
from starlette.types import Scope

from es_dedup.errors import DedupError, InputError
from es_dedup.files.limits import TOO_DEEP, too_deep
from es_dedup.index.api import DedupIndex
from es_dedup.index.changes import Change
from es_dedup.index.querying import MAX_TOP, parse_filters
from es_dedup.passages.checking import MIN_LENGTH, Checker, searches_in_place
from es_dedup.results import verdict_json
from es_dedup.service import models
from es_dedup.service.answers import answer, explain
from es_dedup.service.guard import Guard, Limits, Searches
from es_dedup.service.health import Health
from es_dedup.service.metrics import Meter, Metrics
from es_dedup.service.search import Relay

Records = Annotated[models.Records, Body(description="A record, or a list of them.")]

_PAGE_THREADS = 8
_IDS = "_id", "uuid", "编号"  # not a file's `doc_id` and the like, which many chunks may share
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": models.Problem, "description": "The request is refused, and nothing changed."},
    "503": {"model": models.Problem, "description": "The cluster is away. Send it again."},
}


class _AnyId(PathConvertor):
    regex = "(?s:.*)"  # `path` stops at a line break, which an id may hold


register_url_convertor("any", _AnyId())


class _Relayed(Route):
    """Every path of the cluster's, under any method."""

    def __init__(self, relay: Relay) -> None:
        super().__init__("/{path:any}", relay.answer, name="search", include_in_schema=False)
        self.methods, self._takes = None, relay.takes

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        if not self._takes(scope["path"]):
            return Match.NONE, {}
        return Match.FULL, {"route": self}


def create_app(index: DedupIndex, limits: Limits, relay: Relay | None = None) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # A thread for each request in hand, as those that wait together share a batch.
        current_default_thread_limiter().total_tokens = limits.queue + _PAGE_THREADS
        yield

    app: FastAPI = FastAPIOffline(
        title="es-dedup",
        version=version("es-dedup"),
        lifespan=lifespan,
        responses=_PROBLEMS,
        redoc_url=None,
        static_url="/static",
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
    )
    metrics, readiness = Metrics(), Health(index.ping)
    # The guard checks the token. This puts it on the page.
    guarded = APIRouter(
        dependencies=[Depends(HTTPBearer(auto_error=False))] if limits.token else []
    )
    _route_documents(guarded, index, metrics)
    _route_questions(guarded, index)
    _route_decisions(guarded, index)

    @guarded.get("/metrics", response_class=Response, name="metrics")
    async def show_metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/health", response_model=models.Health)
    async def health() -> Response:
        """200 if every shard of the index answers at once, else 503."""
        await readiness.check()
        return answer({"status": "ok"})

    @app.get("/live", response_model=models.Health)
    async def live() -> Response:
        """200 while the service runs, whatever the state of the cluster."""
        return answer({"status": "ok"})

    if relay:
        app.router.routes.insert(0, _Relayed(relay))
    app.include_router(guarded)
    for kind in (DedupError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, explain)
    searches = Searches(relay.takes, relay.needs_login) if relay else None
    app.add_middleware(Guard, limits=limits, searches=searches)
    app.add_middleware(Meter, metrics=metrics)
    return app


def _route_documents(router: APIRouter, index: DedupIndex, metrics: Metrics) -> None:
    id_field = index.settings.id_field

    def named(record: dict[str, Any]) -> dict[str, Any]:
        """An id made from the content would take a second copy for the first, sent again."""
        if id_field or record.get("id") not in (None, ""):
            return record
        given = (v for name in _IDS if type(v := record.get(name)) in (str, int) and v != "")
        return {**record, "id": next(given, uuid.uuid4().hex)}

    @router.post("/documents", response_model=models.Standing | list[models.Standing])
    def add(
        records: Records,
        skip_duplicates: Annotated[bool, Query(description="Store only keepers.")] = False,
    ) -> Response:
        """Store documents, and say which are duplicates. A stored id's document is replaced."""

        def standings(some: list[dict[str, Any]]) -> list[Any]:
            found = index.submit(list(map(named, some)), skip_duplicates=skip_duplicates)
            metrics.count(found)
            return found

        return _one_for_each(records, standings)

    @router.get("/documents/{id:any}", response_model=models.Stored)
    def get(id: str) -> Response:
        """A stored record, with its group and verdict."""
        standing = index.standing(id)
        return answer({**standing.as_json(), "record": standing.document.record})

    @router.delete("/documents/{id:any}", response_model=models.Deleted)
    def delete(id: str) -> Response:
        """Delete a document. A keeper's duplicates are decided again."""
        changes: list[Change] = []
        index.delete(id, on_change=changes.extend)
        return answer({"id": id, "moved": {c.id: c.after.group for c in changes if c.has_moved}})

    @router.get("/groups/{id:any}", response_model=models.Group)
    def group(id: str) -> Response:
        """The group that a document is in."""
        return answer(index.group(id).as_json())


def _route_questions(router: APIRouter, index: DedupIndex) -> None:
    @router.post("/query", response_model=models.Matches | list[models.Matches])
    def query(
        records: Records,
        top: Annotated[int, Query(ge=1, le=MAX_TOP, description="The most matches.")] = 10,
        filter: Annotated[list[str], Query(description="FIELD=VALUE that matches have.")] = [],  # noqa: B006
    ) -> Response:
        """The stored documents that a record copies or contains. Nothing is stored."""
        where = parse_filters(filter)
        return _one_for_each(
            records, lambda some: list(index.query_many(some, top=top, where=where, nearest=True))
        )

    @router.post("/check", response_model=models.Checked | list[models.Checked])
    def check(
        records: Records,
        min_length: Annotated[
            int, Query(ge=12, le=10**6, description="In characters.")
        ] = MIN_LENGTH,
    ) -> Response:
        """The passages that a record copies from stored documents. Nothing is stored."""
        if not searches_in_place(index):
            raise InputError(
                "only an overlap or news index has keys for passages. For this one, which has to "
                "be read whole, use es-dedup check"
            )
        checker = Checker(index=index, min_length=min_length)
        return _one_for_each(records, lambda some: list(checker.check_many(some)))

    @router.post("/compare", response_model=models.Verdict)
    def compare(pair: models.Comparison) -> Response:
        """The verdict on two texts or records, under the index's settings."""
        verdict = index.compare(pair.first, pair.second).verdict
        flags = {"duplicate": verdict.duplicate, "variant": verdict.variant}
        return answer({**flags, **verdict_json(verdict)})


def _route_decisions(router: APIRouter, index: DedupIndex) -> None:
    @router.post("/decisions", response_model=dict[str, str])
    def decide(decisions: list[models.Decision]) -> Response:
        """Overrule the method. Answers with the new group of each document that moved."""
        return answer(index.decide([each.model_dump() for each in decisions]))

    @router.get("/decisions", response_model=list[models.Decision])
    def decisions() -> Response:
        """The decisions that the index remembers."""
        return answer(index.decisions())


def _one_for_each(
    records: models.Records, work: Callable[[list[dict[str, Any]]], list[Any]]
) -> Response:
    """A list is answered with a list, and one record with one object."""
    listed = records if isinstance(records, list) else [records]
    if too_deep(*listed):
        raise InputError(TOO_DEEP)
    answers = [each.as_json() for each in work(listed)]
    return answer(answers if listed is records else answers[0])
