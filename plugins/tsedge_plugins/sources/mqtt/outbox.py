"""Results on their way to the broker. An event stays here until the broker has acknowledged it."""

import threading
import time
from collections import deque
from dataclasses import dataclass

from paho.mqtt.client import Client

from tsedge.runtime.source import Source

MAX_EVENTS = 10_000  # that may wait; beyond that the oldest go, so that the latest state gets through
MAX_BYTES = 8 * 2**20  # of the events that wait, since a sensor's name may be long
MAX_DECISIONS = 100_000  # that may wait for a slow link
MAX_IN_FLIGHT = 20  # events that are sent and not yet acknowledged
MAX_ATTEMPTS = 5  # connections in a row that may end on one event, before its topic is taken for the cause
BAN_SECONDS = 600.0  # for which a topic that ends connections is skipped
SHOWN_CHARACTERS = 60  # of a topic in a message
UNPUBLISHED = "unpublished results"  # the kind of problem


@dataclass
class Message:
    topic: str
    line: str
    attempts: int = 0  # connections that ended while this was the oldest event in flight

    @property
    def size(self) -> int:
        return len(self.topic) + len(self.line)


class Outbox:
    """The model's thread adds results, and the connection's thread sends them."""

    def __init__(self, source: Source) -> None:
        self._name = source.name
        self._problems = source.problems
        self._changed = threading.Condition()
        self._decisions: deque[Message] = deque()
        self._events: deque[Message] = deque()
        self._event_bytes = 0
        self._in_flight: dict[int, Message] = {}  # by packet identifier, oldest first
        self._banned_until: dict[str, float] = {}

    def add_decision(self, message: Message) -> None:
        if len(self._decisions) < MAX_DECISIONS:
            self._decisions.append(message)
        else:
            self._problems.add(UNPUBLISHED, f"{self._name}: a decision is dropped, as the link is too slow for them")

    def add_event(self, message: Message) -> None:
        dropped = 0
        with self._changed:
            self._events.append(message)
            self._event_bytes += message.size
            while len(self._events) > MAX_EVENTS or self._event_bytes > MAX_BYTES:
                self._take_oldest_event()
                dropped += 1
        if dropped:
            detail = f"{self._name}: too many events wait for the broker, so the oldest are dropped"
            self._problems.add(UNPUBLISHED, detail, dropped)

    def send(self, client: Client) -> None:
        """Hand the client as much as the link takes."""
        while self._decisions and not client.want_write():
            decision = self._decisions.popleft()
            client.publish(decision.topic, decision.line, qos=0)
        if not self._events:
            return
        with self._changed:
            while self._events and self._has_room_in_flight():
                event = self._take_oldest_event()
                if time.monotonic() < self._banned_until.get(event.topic, 0):
                    detail = f"{self._name}: an event is skipped, as the broker hangs up on {shorten(event.topic)}"
                    self._problems.add(UNPUBLISHED, detail)
                else:
                    identifier = client.publish(event.topic, event.line, qos=1).mid
                    self._in_flight[identifier] = event
            self._changed.notify_all()

    def acknowledge(self, identifier: int) -> None:
        with self._changed:
            self._in_flight.pop(identifier, None)
            self._changed.notify_all()

    def connection_lost(self) -> None:
        """Events in flight go back to the front. Decisions would be stale by the next connection."""
        self._decisions.clear()
        with self._changed:
            unacknowledged = list(self._in_flight.values())
            self._in_flight.clear()
            self._events.extendleft(reversed(unacknowledged))
            self._event_bytes += sum(event.size for event in unacknowledged)
        if not unacknowledged:
            return
        # Some brokers refuse a topic by hanging up. Sending it again for ever would cut off every sensor.
        oldest = unacknowledged[0]
        oldest.attempts += 1
        if oldest.attempts >= MAX_ATTEMPTS:
            self._banned_until[oldest.topic] = time.monotonic() + BAN_SECONDS

    @property
    def undelivered_events(self) -> int:
        with self._changed:
            return len(self._events) + len(self._in_flight)

    def wait_until_delivered(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self.undelivered_events, seconds)

    def _take_oldest_event(self) -> Message:
        event = self._events.popleft()
        self._event_bytes -= event.size
        return event

    def _has_room_in_flight(self) -> bool:
        """An event that has failed before travels alone, so that it is not blamed for another one's topic."""
        retrying = any(event.attempts for event in self._in_flight.values())
        return not retrying and len(self._in_flight) < MAX_IN_FLIGHT


def shorten(topic: str) -> str:
    """As much of a topic as belongs in a message."""
    return topic if len(topic) <= SHOWN_CHARACTERS else f"{topic[:SHOWN_CHARACTERS]}..."
