"""Signs that the broker drops messages because they are not fetched in time. MQTT itself never says so."""

import socket

PACKET_IDENTIFIERS = 65_535  # they count from 1, and wrap round
MIN_IN_SEQUENCE = 100  # identifiers in a row that show that the broker numbers its messages

BROKER_QUEUE_MESSAGES = 1000  # what Mosquitto holds for a slow client, by default
BACKLOG_BYTES = 4096  # unread in the socket: more than a moment's worth
MESSAGES_PER_LOOK = 53  # looking costs a system call; a prime does not fall in step with a sender's bursts


class SkippedIdentifiers:
    """At QoS 1 and 2, Mosquitto numbers each message before it queues or drops it, so a loss leaves a gap.

    The standard lets a broker choose identifiers freely. A gap counts only where they have come in sequence.
    """

    def __init__(self) -> None:
        self._last = 0
        self._in_sequence = 0

    def before(self, identifier: int) -> int:
        """The number of messages that were dropped just before this one."""
        skipped = (identifier - self._last - 1) % PACKET_IDENTIFIERS
        self._last = identifier
        if skipped == 0:
            self._in_sequence += 1
            return 0
        went_back = skipped > PACKET_IDENTIFIERS // 2
        if went_back or self._in_sequence < MIN_IN_SEQUENCE:
            self._in_sequence = 0
            return 0
        return skipped


class Backlog:
    """At QoS 0 a loss leaves no trace, but its cause does: a socket that stays full, however much is read."""

    def __init__(self) -> None:
        self._messages = 0  # since the socket was last found nearly empty

    def is_long(self, link: socket.socket) -> bool:
        """Call this for each message. It is true once for each queue's length that is read without catching up."""
        self._messages += 1
        if self._messages % MESSAGES_PER_LOOK:
            return False
        if _unread_bytes(link) < BACKLOG_BYTES:
            self._messages = 0
        if self._messages < BROKER_QUEUE_MESSAGES:
            return False
        self._messages = 0
        return True


def _unread_bytes(link: socket.socket) -> int:
    """Up to BACKLOG_BYTES. The base class's `recv` looks beneath TLS, which has no way to peek."""
    try:
        return len(socket.socket.recv(link, BACKLOG_BYTES, socket.MSG_PEEK))
    except OSError:
        return 0
