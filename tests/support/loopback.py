"""What the test servers share: a port, a certificate, and a process that is ended afterwards."""

import contextlib
import socket
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

import trustme
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)

HOST = "127.0.0.1"
_START_SECONDS = 180


class Certificates(NamedTuple):
    """Paths of PEM files. The server's certificate names 127.0.0.1, and not localhost."""

    ca: str
    certificate: str
    key: str


def certificates(folder):
    files = Certificates(*(str(folder / f"{name}.pem") for name in Certificates._fields))
    authority = trustme.CA()
    issued = authority.issue_cert(HOST)
    authority.cert_pem.write_to_path(files.ca)
    issued.cert_chain_pems[0].write_to_path(files.certificate)
    key = load_pem_private_key(issued.private_key_pem.bytes(), password=None)
    # Java reads a PEM key only as PKCS #8.
    Path(files.key).write_bytes(
        key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    )
    return files


def free_ports(count):
    with contextlib.ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


@contextlib.contextmanager
def closed_port():
    """A port that is ours, and refuses every connection."""
    with socket.socket() as holder:
        holder.bind((HOST, 0))
        yield holder.getsockname()[1]


def prepare(command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")


@contextlib.contextmanager
def serving(command, folder, address):
    """Runs `command` in `folder`, and enters once it listens on `address`: a port or a path."""
    log = folder / "server.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + _START_SECONDS
        while not listens(address):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-6000:]}")
            time.sleep(0.05)
        yield
    finally:
        process.kill()  # its data is thrown away, so an orderly stop would only cost time
        process.wait()


def listens(address):
    is_port = isinstance(address, int)
    with socket.socket(socket.AF_INET if is_port else socket.AF_UNIX) as probe:
        return probe.connect_ex((HOST, address) if is_port else address) == 0
