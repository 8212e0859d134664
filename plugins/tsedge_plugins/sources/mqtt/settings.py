"""From an mqtt:// or mqtts:// address to checked settings."""

import os
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

from tsedge.errors import TsedgeError
from tsedge_plugins.sources.address import split_options
from tsedge_plugins.sources.mqtt.topics import has_wildcard, publish_problem, subscribe_problem

PASSWORD_VARIABLE = "TSEDGE_MQTT_PASSWORD"
PLAIN_PORT = 1883
TLS_PORT = 8883
DEFAULT_OPTIONS = {"publish": "", "password_file": "", "cafile": "", "certfile": "", "keyfile": "", "qos": "0"}
QOS_LEVELS = ("0", "1", "2")
USAGE = "write the address as mqtt://[user@]host[:port]/topic[?qos=0], with + or # as whole levels"


@dataclass(frozen=True)
class MqttSettings:
    host: str
    port: int
    topic: str  # of the samples; may hold wildcards
    qos: int  # of the subscription
    result_topic: str  # empty if results are not published
    username: str | None
    password: str | None = field(repr=False)
    tls: ssl.SSLContext | None

    @property
    def name(self) -> str:
        return f"{self.host}:{self.port}/{self.topic}"


def parse_address(address: str) -> MqttSettings:
    _refuse_password(address)
    place, options = split_options(address, DEFAULT_OPTIONS)
    authority, _, quoted_topic = place.partition("/")
    topic = unquote(quoted_topic)
    server = _parse_server(authority)
    if not server.hostname or not topic or options["qos"] not in QOS_LEVELS:
        raise TsedgeError(USAGE)
    problem = subscribe_problem(topic)
    if problem:
        raise TsedgeError(f"the topic {problem}; {USAGE}")
    _check_result_topic(options["publish"], topic)

    secure = address.startswith("mqtts")
    if not secure and (options["cafile"] or options["certfile"]):
        raise TsedgeError("certificates need TLS: start the address with mqtts://")
    default_port = TLS_PORT if secure else PLAIN_PORT
    return MqttSettings(
        host=server.hostname,
        port=server.port or default_port,
        topic=topic,
        qos=int(options["qos"]),
        result_topic=options["publish"],
        username=unquote(server.username) if server.username else None,
        password=_password(options["password_file"]) if server.username else None,
        tls=_tls_context(options) if secure else None,
    )


def _refuse_password(address: str) -> None:
    """This comes before any parsing, since a password may hold / or ?, and must not show in another message."""
    after_scheme = address.partition("://")[2]
    before_last_at = after_scheme.rpartition("@")[0]
    user = before_last_at.partition("/")[0]
    if ":" in user:
        raise TsedgeError(
            f"a password in the address would show in process lists; set {PASSWORD_VARIABLE}, or give "
            "?password_file=. Write an @ in a topic as %40"
        )


def _parse_server(authority: str) -> SplitResult:
    """The parts of [user@]host[:port]."""
    try:
        server = urlsplit(f"//{authority}")
        _ = server.port  # it is checked only when it is read
    except ValueError:
        raise TsedgeError(USAGE) from None
    return server


def _check_result_topic(result_topic: str, topic: str) -> None:
    if not result_topic:
        return
    problem = publish_problem(result_topic)
    if problem:
        raise TsedgeError(f"nothing can be published to the topic of ?publish=, as it {problem}")
    # Under a wildcard, all messages below the result topic are taken for results, and ignored.
    hides_the_samples = has_wildcard(topic) and topic.startswith(f"{result_topic}/")
    if result_topic == topic or hides_the_samples:
        raise TsedgeError("?publish= needs a topic of its own, apart from that of the samples")


def _password(file: str) -> str | None:
    if not file:
        return os.environ.get(PASSWORD_VARIABLE)
    try:
        return Path(file).read_text(encoding="utf-8-sig").rstrip("\r\n")
    except OSError as error:
        raise TsedgeError(f"{file}: {error.strerror}") from None


def _tls_context(options: Mapping[str, str]) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=options["cafile"] or None)
        if options["certfile"]:
            context.load_cert_chain(options["certfile"], options["keyfile"] or None)
    except OSError as error:
        raise TsedgeError(f"cannot load cafile, certfile or keyfile: {error}") from None
    # Python 3.13 also demands the optional extensions of RFC 5280, which certificates made as in mosquitto-tls(7)
    # lack. Signatures, dates and the host name are verified without this flag, as on earlier Pythons.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
