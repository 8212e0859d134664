"""MQTT messages, each a sample or several, as CSV or JSON."""

import contextlib
import logging
import socket
import ssl
import threading
import time
from collections.abc import Callable, Generator

from tsedge.errors import TsedgeError
from tsedge.runtime.source import Chunk, Outage, Source
from tsedge_plugins.sources.backoff import FIRST_WAIT_SECONDS, backoff
from tsedge_plugins.sources.inbox import Inbox
from tsedge_plugins.sources.mqtt.connection import Connection
from tsedge_plugins.sources.mqtt.outbox import UNPUBLISHED, Message, Outbox, shorten
from tsedge_plugins.sources.mqtt.settings import parse_address
from tsedge_plugins.sources.mqtt.topics import publish_problem

log = logging.getLogger(__name__)

DELIVERY_SECONDS = 5.0  # for the last events, at shutdown; Docker kills a process after 10
GOODBYE_SECONDS = 1.0  # for the connection's thread to end
REPEAT_SECONDS = 60.0  # between two reports of the same failure

# OpenSSL's codes for why a certificate fails, from x509_vfy.h.
WRONG_DATE_CODES = (9, 10)
WRONG_HOST_CODES = (62, 64)


class MqttSource(Source):
    """A thread of its own connects, receives and sends, while the caller's runs the model."""

    def __init__(self, address: str) -> None:
        self._settings = parse_address(address)
        self.name = self._settings.name
        self._inbox = Inbox(self)
        self._outbox = Outbox(self)
        self._thread: threading.Thread | None = None
        self._connection: Connection | None = None
        self._is_binary = False
        self._has_worked = False  # whether a subscription was ever granted
        self._last_failure = ""
        self._last_failure_time = 0.0
        self._closing = threading.Event()  # only the last events are left to send
        self._closed = False
        self._wake_reader, self._wake_writer = socket.socketpair()
        self._wake_writer.setblocking(False)

    def expect_binary(self, find_start: Callable[[bytes], int | None]) -> None:
        """Each message holds whole samples, so there is never a start to find."""
        self._is_binary = True

    def read(self) -> Generator[Chunk | Outage, None, None]:
        self._thread = self._inbox.fill_in_background(self._keep_connected)
        yield from self._inbox.read()

    def publish(self, sensor: str | None, line: str) -> None:
        topic = self._result_topic(sensor)
        connection = self._connection
        if topic and connection and connection.ready:
            self._outbox.add_decision(Message(topic, line))
            self._wake()

    def publish_event(self, sensor: str | None, line: str) -> None:
        topic = self._result_topic(sensor)
        if topic:
            self._outbox.add_event(Message(topic, line))
            self._wake()

    def close(self) -> None:
        self._closing.set()
        try:
            if self._thread and self._thread.is_alive():
                self._outbox.wait_until_delivered(DELIVERY_SECONDS)
        finally:
            self._closed = True
            self._wake()
            if self._thread:
                self._thread.join(GOODBYE_SECONDS)
            else:  # the thread closes its own end
                self._wake_reader.close()
            undelivered = self._outbox.undelivered_events
            if undelivered:
                log.warning("%s: stopping with events that the broker has not received: %d", self.name, undelivered)
            self._wake_writer.close()

    def _result_topic(self, sensor: str | None) -> str | None:
        """Where a sensor's results go, if anywhere. Its name comes from the data, and may be any text."""
        base = self._settings.result_topic
        if not base:
            return None
        if not sensor:
            return base
        topic = f"{base}/{sensor}"
        problem = "is that of the samples" if topic == self._settings.topic else publish_problem(topic)
        if problem:
            self.problems.add(UNPUBLISHED, f"a result is not published, as its topic {shorten(topic)} {problem}")
            return None
        return topic

    def _wake(self) -> None:
        """End the connection's wait for the broker."""
        with contextlib.suppress(OSError):  # the socket is full of earlier calls, or the thread has ended
            self._wake_writer.send(b"\0")

    def _keep_connected(self) -> None:
        waits = backoff()
        with self._wake_reader:
            while not self._closed:
                connection = Connection(
                    source=self,
                    settings=self._settings,
                    inbox=self._inbox,
                    outbox=self._outbox,
                    on_refusal=self._refuse,
                    is_binary=self._is_binary,
                )
                self._connection = connection
                self._attempt(connection)
                if connection.subscribed:
                    waits = backoff()
                if not self._closing.is_set():
                    self._closing.wait(next(waits))
                elif not self._closed:  # the last events have little time, so the waits do not grow
                    time.sleep(FIRST_WAIT_SECONDS)

    def _attempt(self, connection: Connection) -> None:
        """Run one connection to its end, and report why it ended."""
        try:
            with contextlib.closing(connection):
                connection.open()
                while not self._closed and connection.turn(self._wake_reader):
                    if connection.subscribed:
                        self._has_worked = True
                        self._last_failure = ""
        except TsedgeError:
            raise
        except ssl.SSLCertVerificationError as error:
            self._refuse(_explain_certificate(error))
        except Exception as error:  # besides OSError, paho raises whatever a malformed packet leads to
            self._report("the connection is lost" if connection.subscribed else f"cannot connect ({error})")
        else:
            if connection.subscribed:
                self._report("the connection is lost")
            elif not connection.refused:
                self._report("cannot connect (the broker hangs up, or does not answer)")

    def _refuse(self, cause: str) -> None:
        """Until the address has worked once, a refusal means a mistake in it, and ends the command."""
        if not self._has_worked:
            raise TsedgeError(f"{self.name}: {cause}")
        self._report(cause)

    def _report(self, cause: str) -> None:
        """Repeats are held back, or they would crowd a new cause out of the log."""
        now = time.monotonic()
        if cause != self._last_failure or now - self._last_failure_time > REPEAT_SECONDS:
            self._last_failure = cause
            self._last_failure_time = now
            self._inbox.put(Outage(f"{self.name}: {cause}; trying again"))


def _explain_certificate(error: ssl.SSLCertVerificationError) -> str:
    if error.verify_code in WRONG_HOST_CODES:
        advice = "use the host name that it was made for"
    elif error.verify_code in WRONG_DATE_CODES:
        advice = "check this machine's clock, or renew the certificate"
    else:
        advice = "give the certificate of the authority that signed it, as in ?cafile=ca.crt"
    return f"the broker's certificate is not trusted ({error.verify_message.rstrip('.')}); {advice}"
