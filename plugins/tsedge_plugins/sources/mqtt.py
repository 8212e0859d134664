"""MQTT messages, each a sample or several, as CSV or JSON."""

import os
import ssl
import threading
from collections import deque
from collections.abc import Generator
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage, topic_matches_sub
from paho.mqtt.enums import CallbackAPIVersion

from tsedge.errors import TsedgeError
from tsedge.runtime.source import Chunk, Outage, Source
from tsedge_plugins.sources.address import LONGEST_WAIT, split_options

PASSWORD = "TSEDGE_MQTT_PASSWORD"
QUEUE = 1 << 23  # bytes that may wait for the model
_OVERHEAD = 200  # bytes that a waiting message takes besides its payload
_OPTIONS = dict.fromkeys(["publish", "password_file", "cafile", "certfile", "keyfile"], "") | {"qos": "0"}


class MqttSource(Source):
    """paho's thread receives and reconnects; this one classifies."""

    def __init__(self, address: str) -> None:
        if "@" in address and ":" in address.partition("://")[2].rpartition("@")[0].partition("/")[0]:
            raise TsedgeError(
                f"a password in the address would show in process lists; set {PASSWORD}, or give ?password_file=. "
                "Write an @ in a topic as %40"
            )
        place, options = split_options(address, _OPTIONS)
        authority, _, self._topic = place.partition("/")
        self._topic, secure = unquote(self._topic), address.startswith("mqtts")
        try:
            server = urlsplit(f"//{authority}")
            self._server = server.hostname or "", server.port or (8883 if secure else 1883)
            self._qos = ["0", "1", "2"].index(options["qos"])
            levels = self._topic.split("/")
            if (
                not (server.hostname and self._topic)
                or "#" in levels[:-1]
                or any(len(level) > 1 and {"+", "#"} & set(level) for level in levels)
            ):
                raise ValueError
        except ValueError:
            raise TsedgeError(
                "write the address as mqtt://[user@]host[:port]/topic[?qos=0], with + or # as whole levels"
            ) from None
        self.name = f"{self._server[0]}:{self._server[1]}/{self._topic}"
        self._results, self._wildcard = options["publish"], bool({"+", "#"} & set(levels))
        if {"+", "#"} & set(self._results) or self._results == self._topic:
            raise TsedgeError("?publish= needs a topic of its own, without wildcards")
        self._queue: deque[Chunk | Outage | TsedgeError] = deque()
        self._ready, self._waiting, self._worked = threading.Condition(), 0, False
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        if server.username:
            file = options["password_file"]
            password = Path(file).read_text(encoding="utf-8-sig").rstrip("\r\n") if file else os.environ.get(PASSWORD)
            client.username_pw_set(unquote(server.username), password)
        if secure:
            try:
                context = ssl.create_default_context(cafile=options["cafile"] or None)
                if options["certfile"]:
                    context.load_cert_chain(options["certfile"], options["keyfile"] or None)
            except OSError as error:
                raise TsedgeError(f"cannot load cafile, certfile or keyfile: {error}") from None
            client.tls_set_context(context)
        elif options["cafile"] or options["certfile"]:
            raise TsedgeError("certificates need TLS: start the address with mqtts://")
        client.reconnect_delay_set(1, int(LONGEST_WAIT))
        client.on_connect, client.on_subscribe, client.on_message = (self._connected, self._subscribed, self._received)
        client.on_disconnect = lambda *_: self._put(Outage(f"{self.name}: the connection is lost; trying again"))
        client.on_connect_fail = lambda *_: self._put(Outage(f"{self.name}: cannot connect; trying again"))

    def read(self) -> Generator[Chunk | Outage, None, None]:
        try:
            self._client.connect(*self._server, keepalive=15)
        except ssl.SSLCertVerificationError as error:
            raise TsedgeError(
                f"{self.name}: the broker's certificate is not trusted ({error.verify_message}); see ?cafile="
            ) from None
        except OSError as error:
            yield Outage(f"{self.name}: cannot connect ({error}); trying again")
            self._client.connect_async(*self._server, keepalive=15)
        self._client.loop_start()
        while True:
            with self._ready:
                self._ready.wait_for(lambda: self._queue, timeout=0.5)
                items, self._queue, self._waiting = self._queue, deque(), 0
            yield from _joined(items)
            yield Chunk()

    def close(self) -> None:
        self._client.disconnect()  # goes out after what is still to be published
        self._client.loop_stop()

    def publish(self, sensor: str | None, line: str) -> None:
        if self._results:
            self._client.publish(f"{self._results}/{sensor}" if sensor else self._results, line)

    def _connected(self, client: Client, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            self._refuse(f"the broker refuses the connection: {reason}")
        else:
            client.subscribe(self._topic, self._qos)

    def _subscribed(self, _client: Client, _data: Any, _id: int, reasons: list[Any], _properties: Any) -> None:
        if reasons[0].is_failure:
            self._refuse("the broker refuses the subscription")
        self._worked = True

    def _refuse(self, why: str) -> None:
        """A mistake at the start ends the command. Later, it is an outage like any other."""
        self._put((Outage if self._worked else TsedgeError)(f"{self.name}: {why}"))

    def _received(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        # A retained message is from the past, and a wildcard may bring back what was published here.
        if message.retain or (
            self._results and topic_matches_sub(f"{self._results}/#", message.topic) and self._wildcard
        ):
            return
        payload = bytes(message.payload).strip()
        if payload.startswith((b"{", b"[")) and b"}\n{" not in payload:
            payload = b" ".join(payload.splitlines())
        self._put(Chunk(payload + b"\n", message.topic if self._wildcard else None))

    def _put(self, item: Chunk | Outage | TsedgeError) -> None:
        size = _OVERHEAD + (len(item.data) if isinstance(item, Chunk) else 0)
        with self._ready:
            if self._waiting + size > QUEUE:
                dropped = Outage(f"{self.name}: dropped {len(self._queue) + 1} messages, as the model cannot keep up")
                self._queue, self._waiting, item = deque(), 0, dropped
            else:
                self._waiting += size
            self._queue.append(item)
            self._ready.notify()


def _joined(items: deque[Chunk | Outage | TsedgeError]) -> Generator[Chunk | Outage, None, None]:
    """Each sensor's waiting messages as one chunk, which is far cheaper to parse than many."""
    payloads: dict[str | None, list[bytes]] = {}
    for item in [*items, None]:
        if isinstance(item, Chunk):
            payloads.setdefault(item.sensor, []).append(item.data)
            continue
        yield from (Chunk(b"".join(parts), sensor) for sensor, parts in payloads.items())
        payloads = {}
        if isinstance(item, TsedgeError):
            raise item
        if item:
            yield item
