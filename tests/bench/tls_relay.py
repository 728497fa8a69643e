#!/usr/bin/python3
"""tls_relay.py JOIN_FILE SOCKET: gives each caller of a Unix socket a TLS connection to the master.

A worker's side of a handshake costs more than the master's, so a load generator on one core
could never press the master as a thousand nodes can. With OpenSSL that side is by far the cheaper
one."""

import asyncio
import contextlib
import resource
import ssl
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from nodes import MASTER_NAME, address_in, trust_of  # noqa: E402


async def copy(source, sink):
    with contextlib.suppress(OSError), contextlib.closing(sink):
        while piece := await source.read(1 << 20):
            sink.write(piece)


async def serve(join, path):
    address, trust = address_in(join), trust_of(join)
    trust.maximum_version = ssl.TLSVersion.TLSv1_2

    async def relay(requests, answers):
        with contextlib.suppress(OSError), contextlib.closing(answers):
            reader, writer = await asyncio.open_connection(*address, ssl=trust,
                                                           server_hostname=MASTER_NAME)
            await asyncio.gather(copy(requests, writer), copy(reader, answers))

    server = await asyncio.start_unix_server(relay, path, backlog=4096)
    await server.serve_forever()


if __name__ == "__main__":
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    asyncio.run(serve(Path(sys.argv[1]), sys.argv[2]))
