"""The engine and its model. The gateway listens before they are ready."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from toolwire.engines.base import Engine
from toolwire.engines.connect import open_engine
from toolwire.engines.errors import EngineError
from toolwire.errors import ToolwireError
from toolwire.gateway.failures import Failure, FailureCode, as_failure, log
from toolwire.gateway.settings import Settings
from toolwire.model.model import Model

RETRY_WAIT = 0.5  # Seconds between tries to reach an upstream that is not up yet.


@dataclass(frozen=True, slots=True)
class Backend:
    name: str  # What clients are told that the model is called.
    engine: Engine
    model: Model


class BackendLoader:
    """It waits for the upstream without limit. `refuse` is told of an error that waiting cannot mend."""

    def __init__(self, settings: Settings, refuse: Callable[[ToolwireError], None]) -> None:
        self._settings = settings
        self._refuse = refuse
        self._waiting_for = "The model is loading."
        self.backend: Backend | None = None

    def require(self) -> Backend:
        if self.backend is None:
            raise Failure(FailureCode.NOT_READY, f"The gateway is not ready. {self._waiting_for}")
        return self.backend

    @asynccontextmanager
    async def lifespan(self, app: object) -> AsyncIterator[None]:
        loading = asyncio.create_task(self._load())
        try:
            yield
        finally:
            loading.cancel()
            await asyncio.wait((loading,))
            if self.backend:
                await self.backend.engine.close()

    async def _load(self) -> None:
        try:
            engine, model = await self._open_when_up()
        except Exception as error:
            self._refuse(error if isinstance(error, ToolwireError) else as_failure(error))
            return
        self.backend = Backend(self._settings.served_model_name or model.name, engine, model)
        log.info("Serving %r in the format %s, on the engine %s", self.backend.name, model.format.name, engine.name)

    async def _open_when_up(self) -> tuple[Engine, Model]:
        while True:
            try:
                return await open_engine(self._settings.engine)
            except EngineError as error:
                if str(error) != self._waiting_for:
                    log.info("Waiting for the upstream: %r", str(error))
                self._waiting_for = str(error)
            await asyncio.sleep(RETRY_WAIT)
