"""NumPy, pandas and the readers load behind the first page, which needs none of them."""

import asyncio
from functools import cache
from importlib import import_module


async def libraries() -> None:
    await asyncio.shield(_loading())


@cache
def _loading() -> asyncio.Future[object]:
    """Once, since two threads that import pandas can each see half of it."""
    return asyncio.ensure_future(asyncio.to_thread(import_module, "inoculum.web.pages.data"))
