import asyncio
import json

from debategraph.models.backend import Request
from debategraph.models.catalog import Access, Catalog


def user(text, **more):
    return {"role": "user", "content": text, **more}


def assistant(text, **more):
    return {"role": "assistant", "content": text, **more}


def system(text):
    return {"role": "system", "content": text}


def ask(text="What is 6 * 7?", **settings):
    return Request([user(text)], **settings)


def served(server, **access):
    return Catalog(Access(base_url=server.url, **access)).backend("stub")


def catalog_of(folder, aliases, **access):
    path = folder / "models.json"
    path.write_text(json.dumps(aliases))
    return Catalog(Access(models_file=path, **access))


async def many(backend, count, at_once=None):
    """The reply to each of `count` different questions, or its error."""
    places = asyncio.Semaphore(at_once or count)

    async def one(number):
        async with places:
            return await backend.complete(ask(f"Question {number}"))

    return await asyncio.gather(*map(one, range(count)), return_exceptions=True)
