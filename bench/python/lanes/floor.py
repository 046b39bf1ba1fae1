"""Sends only the prompt and reads the model's bytes: what httpx costs, with nothing on top."""

import ssl
from collections import defaultdict
from contextlib import asynccontextmanager

import httpx


@asynccontextmanager
async def start(settings, _lookup):
    # One pool for 100 sessions, or certificates for each client, would cost more than the reading.
    no_certificates = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    clients = defaultdict(lambda: httpx.AsyncClient(verify=no_certificates, timeout=None))

    async def ask(session, prompt, requests):
        for _ in range(requests):
            async with clients[session].stream("POST", settings.origin, content=prompt) as response:
                chunks = [chunk async for chunk in response.aiter_bytes()]
            if not chunks[-1].startswith(b"event: message_stop"):
                raise RuntimeError("a reply did not end with a chunk of its last event")
        yield ""

    yield ask
    for client in clients.values():
        await client.aclose()
