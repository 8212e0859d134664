"""One connection to the broker, from the handshake until it is lost.

Each has a paho client of its own, driven from one thread. paho's own reconnection would hide why an attempt failed,
and could send a new event ahead of those that were waiting.
"""

import math
import select
import socket
import ssl
import time
from collections.abc import Callable
from typing import Any, cast

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from tsedge.runtime.source import Chunk, Outage, Source
from tsedge_plugins.sources.backoff import backoff
from tsedge_plugins.sources.inbox import Inbox
from tsedge_plugins.sources.mqtt.losses import Backlog, SkippedIdentifiers
from tsedge_plugins.sources.mqtt.outbox import Outbox
from tsedge_plugins.sources.mqtt.settings import MqttSettings
from tsedge_plugins.sources.mqtt.topics import has_wildcard

KEEPALIVE_SECONDS = 15  # without traffic, after which the broker is asked whether it is still there
TURN_SECONDS = 0.25  # the longest wait for the socket, after which timers are looked at
WAKE_BYTES = 4096  # read at a time from the socket through which another thread wakes this one


class Connection:
    def __init__(
        self,
        *,
        source: Source,
        settings: MqttSettings,
        inbox: Inbox,
        outbox: Outbox,
        on_refusal: Callable[[str], None],
        is_binary: bool,
    ) -> None:
        """`on_refusal` is told what the broker has refused, and may raise."""
        self._settings = settings
        self._inbox = inbox
        self._outbox = outbox
        self._problems = source.problems
        self._on_refusal = on_refusal
        self._is_binary = is_binary
        self._wildcard = has_wildcard(settings.topic)
        self._skipped = SkippedIdentifiers()
        self._backlog = Backlog()
        self._subscribe_at = math.inf  # when the next subscription is due; none is before the handshake
        self._subscribe_waits = backoff()
        self.refused = False  # whether the broker turned the connection down
        self.ready = False  # whether the broker has answered the subscription, in either way
        self.subscribed = False  # whether the broker has granted the subscription

        self._client = Client(CallbackAPIVersion.VERSION2)
        if settings.username:
            self._client.username_pw_set(settings.username, settings.password)
        if settings.tls:
            self._client.tls_set_context(settings.tls)
        self._client.on_connect = self._on_connect
        self._client.on_subscribe = self._on_subscribe
        self._client.on_message = self._on_message
        self._client.on_publish = self._on_publish

    def open(self) -> None:
        self._client.connect(self._settings.host, self._settings.port, KEEPALIVE_SECONDS)

    def turn(self, wake: socket.socket) -> bool:
        """Send what is due, then wait for the broker or for `wake`. Returns whether the connection still stands."""
        client = self._client
        if time.monotonic() >= self._subscribe_at:
            self._subscribe_at = math.inf
            client.subscribe(self._settings.topic, self._settings.qos)
        if self.ready:
            self._outbox.send(client)
        link = self._socket()
        if link is None:
            return False
        decrypted = isinstance(link, ssl.SSLSocket) and link.pending() > 0  # select cannot see such bytes
        to_write = [link] if client.want_write() else []
        timeout = 0 if decrypted else TURN_SECONDS
        readable, writable, _ = select.select([link, wake], to_write, [], timeout)
        if wake in readable:
            wake.recv(WAKE_BYTES)
        if decrypted or link in readable:
            client.loop_read()
        if writable:
            client.loop_write()
        client.loop_misc()
        return True

    def close(self) -> None:
        if self.ready and self._socket():
            self._outbox.send(self._client)
        self.ready = False
        self._client.disconnect()
        link = self._socket()
        if link:  # still open if the goodbye could not be written
            link.close()
        self._outbox.connection_lost()

    def _socket(self) -> socket.socket | None:
        return cast("socket.socket | None", self._client.socket())

    def _on_connect(self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        if not reason.is_failure:
            self._subscribe_at = time.monotonic()
        elif reason != "Server unavailable":  # which is no refusal, but a broker that is still starting
            self.refused = True
            self._on_refusal(f"the broker refuses the connection: {reason}")

    def _on_subscribe(self, _client: Client, _data: Any, _id: int, reasons: list[ReasonCode], _properties: Any) -> None:
        self.ready = True
        if reasons[0].is_failure:
            self._subscribe_at = time.monotonic() + next(self._subscribe_waits)
            self._on_refusal("the broker refuses the subscription")
        else:
            self.subscribed = True

    def _on_publish(self, _client: Client, _data: Any, identifier: int, _reason: ReasonCode, _properties: Any) -> None:
        self._outbox.acknowledge(identifier)

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        self._look_for_losses(message)
        if message.retain:  # from the past
            return
        sensor = message.topic if self._wildcard else None
        if sensor and self._is_own_result(sensor):
            return
        data = bytes(message.payload) if self._is_binary else _as_lines(message.payload)
        self._inbox.put(Chunk(data, sensor))

    def _is_own_result(self, topic: str) -> bool:
        """Whether a wildcard has brought back what was published: at the result topic, or below it."""
        results = self._settings.result_topic
        return bool(results) and (topic == results or topic.startswith(f"{results}/"))

    def _look_for_losses(self, message: MQTTMessage) -> None:
        dropped = self._skipped.before(message.mid) if message.qos else 0  # at QoS 0, messages have no identifier
        if dropped:
            reason = f"the broker dropped {dropped:,} messages, as tsedge fell behind"
            self._inbox.put(Outage(f"{self._settings.name}: {reason}"))
        link = self._socket()
        if link and self._backlog.is_long(link):
            self._problems.add(
                "backlogs",
                f"{self._settings.name}: tsedge is behind the broker, which drops messages when too many wait; "
                "send several samples in each message",
            )


def _as_lines(payload: bytes | bytearray) -> bytes:
    """A message's samples, with a JSON document that spans several lines put on one."""
    text = bytes(payload).strip()
    is_json = text.startswith((b"{", b"["))
    has_an_object_on_each_line = b"}\n{" in text
    if is_json and not has_an_object_on_each_line:
        text = b" ".join(text.splitlines())
    return text + b"\n"
