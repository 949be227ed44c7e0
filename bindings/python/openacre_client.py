"""Streams an Openacre world from a daemon, for tools and load tests. It needs only Python 3.10 or later.

with Client("127.0.0.1:7420") as client:
    client.set_observer("me", (100, 0, 250))
    client.settle()
    for cell in client.active.values():
        print(cell.id, len(cell.props()))
"""

import base64
import json
import socket
import struct
import time
import uuid
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal, NamedTuple

__all__ = ["Cell", "Client", "Event", "Geometry", "Message", "Prop", "StreamError"]

Message = dict[str, Any]
"""One object of the JSON wire."""
Point = tuple[float, float, float]


class StreamError(Exception):
    """The daemon refused a request or went away, or a cell cannot be read."""

    def __init__(self, message: str = "", code: str = "unknown") -> None:
        super().__init__(message)
        self.code = code
        """One of the protocol's error codes, such as `no_such_prop`."""


class Geometry(NamedTuple):
    """Triangles, counter-clockwise from the front."""

    positions: list[Point]
    triangles: list[tuple[int, int, int]]


class Prop(NamedTuple):
    """A placed model. `axes` are where its x, y and z go, and `position` is in world space."""

    name: str
    mesh: str | None
    """The hash of its mesh or stand-in, for `Client.mesh`."""
    engine_asset: str | None
    axes: tuple[Point, ...]
    position: Point


@dataclass(frozen=True)
class Cell:
    """One revision of a cell. Its geometry is decoded only when asked for."""

    id: str
    hash: str
    data: bytes

    def __repr__(self) -> str:
        return f"Cell({self.id}, {self.hash})"

    @property
    def origin(self) -> Point:
        """The world position that its sections count from."""
        return struct.unpack_from("<3d", self.data, 56)

    @property
    def bounds(self) -> tuple[Point, Point]:
        """The lowest and the highest corner of its content."""
        return struct.unpack_from("<3d", self.data, 80), struct.unpack_from("<3d", self.data, 104)

    def section(self, tag: str) -> bytes | None:
        """The decoded bytes of a section, your own included."""
        if self.data[:8] != b"OACL\1\0\0\0":
            raise StreamError(f"cell {self.id} is not of version 1", "unsupported")
        assets, channels, sections = struct.unpack_from("<3I", self.data, 12)
        table = self.data[128 + 40 * assets + 28 * channels :][: 20 * sections]
        for found, _, codec, _, offset, length, size in struct.iter_unpack("<4sHBB3I", table):
            if found == tag.encode():
                return _decode(self.data[offset : offset + length], codec, size)
        return None

    def terrain(self) -> Geometry | None:
        """Its ground, in world space."""
        if not (section := self.section("TERR")):
            return None
        columns = _columns(section, b"TERR")
        xs, zs, ys = (array("f", columns[number]) for number in (1, 2, 5))
        width, holes = len(xs), columns[7]
        local = [(xs[at % width], y, zs[at // width]) for at, y in enumerate(ys)]
        triangles = []
        for square in range((width - 1) * (len(zs) - 1)):
            if not (holes and holes[square // 8] >> square % 8 & 1):
                n = square + square // (width - 1)
                triangles += [(n, n + width, n + 1), (n + 1, n + width, n + width + 1)]
        return Geometry(
            self._in_world([*local, *struct.iter_unpack("<3f", columns[11])]),
            [*triangles, *struct.iter_unpack("<3I", columns[13])],
        )

    def props(self) -> list[Prop]:
        """Its placed models."""
        if not (section := self.section("PROP")):
            return []
        records, _, text, *_ = _columns(section, b"PROP")
        props = []
        for transform, mesh, name, asset, flags in struct.iter_unpack("<48s16s24x8s8s20xI", records):
            *axes, position = struct.iter_unpack("<3f", transform)
            mesh_hash, engine_asset = mesh.hex() if flags & 4 else None, _text(text, asset) if flags & 2 else None
            props.append(Prop(_text(text, name), mesh_hash, engine_asset, tuple(axes), *self._in_world([position])))
        return props

    def _in_world(self, points: Sequence[Point]) -> list[Point]:
        x0, y0, z0 = self.origin
        return [(x0 + x, y0 + y, z0 + z) for x, y, z in points]


class Event(NamedTuple):
    """A message from the daemon. A load, activation, deactivation or unload comes with its cell."""

    type: str
    message: Message
    cell: Cell | None = None


class Client:
    """One session with a daemon. It does not reconnect, and is for one thread.

    `options` are further fields of `hello`, such as `token`, `resident_bytes` or `channels`.
    `mapped` delivery reads the daemon's folder, so it works only on the same machine, and only
    for a world that is not compressed.
    """

    def __init__(
        self,
        address: str = "127.0.0.1:7420",
        *,
        delivery: Literal["inline", "mapped"] = "inline",
        timeout: float = 30,
        **options: Any,
    ) -> None:
        self.timeout = timeout
        """How many seconds an answer, or `settle`, may take."""
        self.loaded: dict[tuple[str, str], Cell] = {}
        """By id and hash, since two revisions of a cell may be held at once."""
        self.active: dict[str, Cell] = {}
        self.assets: dict[str, bytes] = {}
        self._owners: dict[str, str] = {}  # Of each finer level, in the order that they came.
        self.errors: list[Message] = []
        """What the daemon has reported, such as a damaged cell. The caller may clear it."""
        self._received = bytearray()
        self._socket = _connect(address, timeout)
        try:
            self.welcome = self._ask("welcome", "hello", version=1, delivery=delivery, **options)
            """The world's hash, grids, layers and bounds."""
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the session, which frees all that it held."""
        self._socket.close()

    def fileno(self) -> int:
        """For `selectors`, so that one thread can drive many clients. Drain `poll` after each wake."""
        return self._socket.fileno()

    def send(self, kind: str, /, **fields: Any) -> None:
        """Sends any message of the protocol."""
        line = json.dumps({"type": kind, **fields}, allow_nan=False, default=list) + "\n"
        self._socket.settimeout(self.timeout)
        try:
            self._socket.sendall(line.encode())
        except OSError as cause:
            raise StreamError(f"the connection was lost: {cause}", "disconnected") from cause

    def set_observer(self, name: str, position: Sequence[float], **settings: Any) -> None:
        """Adds or moves an observer. `settings` are such as `velocity` or `range_scale`."""
        self.send("observer", id=name, position=position, **settings)

    def remove_observer(self, name: str) -> None:
        """Its cells go once `unload_delay` has passed."""
        self.send("remove_observer", id=name)

    def set_layer(self, name: str, state: Literal["unloaded", "loaded", "active"]) -> None:
        """Sets a data layer's state, for this client."""
        self.send("layer", name=name, state=state)

    def poll(self, wait: float = 0) -> Iterator[Event]:
        """Yields what has arrived, waiting up to `wait` seconds for the first.

        Each step is acked when the loop's body for it has run, or has been left.
        """
        while (message := self._receive(wait)) is not None:
            event, wait = self._apply(message), 0
            try:
                yield event
            finally:
                self._ack(message)

    def sync(self) -> Message:
        """Takes in all that the daemon has decided so far, and returns its `synced`."""
        return self._ask("synced", "sync", refusable=False)

    def settle(self) -> Message:
        """Takes in cells until nothing more will come. The `synced` that it returns says if all is `ready`."""
        deadline = time.monotonic() + self.timeout
        while not (status := self.sync())["idle"]:
            if time.monotonic() > deadline:
                raise TimeoutError(f"the stream did not settle in {self.timeout} s: {status}")
            for _ in self.poll(0.02):
                pass
        return status

    def find_entity(self, name: str) -> Message | None:
        """The entity with this id, whether or not its cell is loaded."""
        found: Message | None = self._ask("entity", "find_entity", id=name).get("found")
        return found and {**found, "properties": json.loads(found["properties"])}

    def edit(self, op: str, **fields: Any) -> Message:
        """Makes an edit, and returns once it is durable: `edit("subtract", shape={"sphere": {...}})`."""
        return self._ask("edited", "edit", **{"id": uuid.uuid4().hex, "op": op, **fields})

    def mesh(self, asset: str) -> Geometry:
        """The mesh with this hash, in its own space, at the finest LOD that has come.

        It is there while a cell that uses it is loaded.
        """
        finer = [level for level, owner in self._owners.items() if owner == asset]
        columns = _columns(self.assets[finer[-1] if finer else asset], b"MESH")
        return Geometry(list(struct.iter_unpack("<3f", columns[1])), list(struct.iter_unpack("<3I", columns[6])))

    def _ask(self, answer: str, kind: str, /, refusable: bool = True, **fields: Any) -> Message:
        if refusable and kind != "hello":
            self.sync()  # So that an earlier message's error is not taken for this one's.
        self.send(kind, **fields)
        deadline = time.monotonic() + self.timeout
        while (left := deadline - time.monotonic()) > 0 and (message := self._receive(left)):
            self._apply(message)
            self._ack(message)
            if message["type"] == answer:
                return message
            if refusable and message["type"] == "error" and "cell" not in message:
                raise _error_of(self.errors.pop())
        raise TimeoutError(f"the daemon did not answer {kind} in {self.timeout} s")

    def _receive(self, wait: float) -> Message | None:
        deadline, searched = time.monotonic() + wait, 0
        while (end := self._received.find(b"\n", searched)) < 0:
            searched = len(self._received)
            self._socket.settimeout(max(deadline - time.monotonic(), 0))
            try:
                piece = self._socket.recv(1 << 18)
            except (BlockingIOError, TimeoutError):
                return None
            except OSError as cause:
                raise StreamError(f"the connection was lost: {cause}", "disconnected") from cause
            if not piece:
                raise StreamError("the daemon closed the connection", "disconnected")
            self._received += piece
        line = self._received[:end]
        del self._received[: end + 1]
        try:
            message: Message = json.loads(line)
        except ValueError as cause:
            raise StreamError(f"this is no Openacre daemon: it sent {bytes(line[:60])!r}", "bad_message") from cause
        return message

    def _apply(self, message: Message) -> Event:
        revision, cell = (message.get("cell", ""), message.get("hash", "")), None
        match message["type"]:
            case "load":
                cell = self.loaded[revision] = Cell(*revision, self._bytes_of(message))
            case "activate":
                cell = self.active[revision[0]] = self.loaded[revision]
            case "deactivate":
                cell = self.active.pop(revision[0])
            case "unload":
                cell = self.loaded.pop(revision)
            case "asset":
                self.assets[message["hash"]] = self._bytes_of(message)
                if owner := message.get("of"):
                    self._owners[message["hash"]] = owner
            case "drop_asset":
                del self.assets[message["hash"]]
                self._owners.pop(message["hash"], None)
            case "world":
                self.welcome = message
            case "error" if message.get("fatal"):
                raise _error_of(message)
            case "error":
                self.errors.append(message)
        return Event(message["type"], message, cell)

    def _ack(self, message: Message) -> None:
        if "ticket" in message and self.fileno() >= 0:
            self.send("ack", ticket=message["ticket"])

    def _bytes_of(self, message: Message) -> bytes:
        if "data" in message:
            return base64.b64decode(message.pop("data"))
        path = Path(self.welcome["folder"], message["file"])
        try:
            with path.open("rb") as file:
                file.seek(message["offset"])
                data = file.read(message["length"])
        except OSError as cause:
            raise StreamError(f"{path}: {cause.strerror}; from another machine, use inline delivery", "io") from cause
        if len(data) < message["length"]:
            raise StreamError(f"{path} has been cut short", "damaged")
        return data


def _error_of(message: Message) -> StreamError:
    return StreamError(message["message"], message.get("code", "unknown"))


def _connect(address: str, timeout: float) -> socket.socket:
    host, _, port = address.rpartition(":")
    try:
        if address.startswith("local:"):
            link = socket.socket(socket.AF_UNIX)
            try:
                link.connect(address.removeprefix("local:"))
            except OSError:
                link.close()
                raise
        elif host and port.isdecimal():
            link = socket.create_connection((host.strip("[]"), int(port)), timeout)
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        else:
            raise ValueError(f"{address!r} is not an address; write HOST:PORT or local:PATH")
    except OSError as cause:
        raise StreamError(f"cannot connect to {address}: {cause}", "disconnected") from cause
    return link


def _columns(form: bytes, tag: bytes) -> list[bytes]:
    if form[:4] == b"OACA":
        raise StreamError("this client does not decode assets; with inline delivery the daemon does", "unsupported")
    found, version, number = struct.unpack_from("<4s2I", form)
    if (found, version) != (tag, 1):
        raise StreamError(f"expected {tag!r} of version 1, but found {found!r} of version {version}", "unsupported")
    return [form[start : start + size] for start, size in struct.iter_unpack("<2I", form[16 : 16 + 8 * number])]


def _text(column: bytes, span: bytes) -> str:
    start, length = struct.unpack("<2I", span)
    return column[start : start + length].decode()


def _decode(stored: bytes, codec: int, size: int) -> bytes:
    if codec == 0:
        return stored
    if codec > 2:
        raise StreamError(f"codec {codec} is not decoded here; with inline delivery the daemon does it", "unsupported")
    planes = _expand_lz4(stored, size)
    if codec == 1:
        return planes
    words, data = size // 4, bytearray(planes)
    for plane in range(4):
        data[plane : 4 * words : 4] = bytes(total & 255 for total in accumulate(planes[plane * words :][:words]))
    return bytes(data)


def _expand_lz4(block: bytes, size: int) -> bytes:
    """A block is runs of literal bytes, each but the last followed by a copy of earlier output."""
    data, at = bytearray(), 0

    def length(nibble: int) -> int:
        nonlocal at
        total, goes_on = nibble, nibble == 15
        while goes_on and at < len(block):
            total, goes_on, at = total + block[at], block[at] == 255, at + 1
        return total

    while at < len(block):
        token, at = block[at], at + 1
        literals = length(token >> 4)
        data += block[at : at + literals]
        back, at = int.from_bytes(block[at + literals : at + literals + 2], "little"), at + literals + 2
        copied = length(token & 15) + 4
        if not 0 < back <= len(data) or len(data) + copied > size:
            break
        pattern = data[len(data) - back : len(data) - back + copied]
        data += (pattern * (copied // back + 1))[:copied]
    if len(data) != size:
        raise StreamError("a compressed section is damaged", "damaged")
    return bytes(data)
