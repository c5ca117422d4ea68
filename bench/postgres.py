"""A private PostgreSQL server for a benchmark, with the server's default settings."""

import os
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Server:
    uri: str
    psql: list[str]  # a command that prints bare values, to which `-c SQL` may be added

    def run(self, sql: str) -> str:
        return subprocess.check_output([*self.psql, "-c", sql], text=True)


def programs() -> Path:
    """Those that `use_database_servers` has installed."""
    if prefix := os.environ.get("TENON_TEST_SERVERS"):
        return Path(prefix) / "bin"
    return max(Path("/usr/lib/postgresql").glob("*/bin"))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def server(folder: Path) -> Iterator[Server]:
    """Listens on a free loopback port. Its data lie under `folder`, and are deleted at the end."""
    # It will not run as root, to whom a user namespace gives another number.
    as_user = ["unshare", "--user"] if os.geteuid() == 0 else []
    port = free_port()
    uri = f"postgresql://bench@127.0.0.1:{port}/postgres"
    with tempfile.TemporaryDirectory(dir=folder) as data:

        def call(program: str, *arguments: str) -> None:
            command = [*as_user, str(programs() / program), "-D", data, *arguments]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

        call("initdb", "-U", "bench", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        call("pg_ctl", "start", "-l", f"{data}/log", "-o", f"-h 127.0.0.1 -p {port} -k ''")
        try:
            yield Server(uri, [str(programs() / "psql"), "-XAtq", "-v", "ON_ERROR_STOP=1", uri])
        finally:
            call("pg_ctl", "stop", "-m", "immediate")
