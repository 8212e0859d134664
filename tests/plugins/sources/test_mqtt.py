"""MQTT, on brokers on loopback."""

import json
import signal as signals
import socket
import ssl
import subprocess
from contextlib import closing, contextmanager
from functools import partial

import pytest
from brokers import Broker, Link, ScriptedBroker
from helpers import Process, csv_text, fails, signal, until, write

from tsedge.errors import TsedgeError
from tsedge.runtime.source import Outage
from tsedge.testing import check_source
from tsedge_plugins.sources.mqtt import outbox
from tsedge_plugins.sources.mqtt.losses import BROKER_QUEUE_MESSAGES, Backlog, SkippedIdentifiers
from tsedge_plugins.sources.mqtt.settings import PASSWORD_VARIABLE, parse_address
from tsedge_plugins.sources.mqtt.source import MqttSource


def rows(label, count):
    return csv_text(signal(label, count), rate=0, header="")


@contextmanager
def reading(address):
    """A source in this process, with its items."""
    with closing(MqttSource(address)) as source:
        items = source.read()
        next(items)
        yield source, items


def next_event(client):
    event = client.user_data_get().get(timeout=60)[1]
    return event["event"], event["label"]


@pytest.mark.parametrize("topic", ["in/a", "in/+"])
def test_the_mqtt_source_passes_the_conformance_check(topic, tmp_path):
    with Broker(tmp_path) as broker, broker.client() as client:
        server = f"127.0.0.1:{broker.port}"
        bad = [f"mqtt://{server}", f"mqtt://{server}/a+", f"mqtt://ann@{server}/in?password_file={tmp_path}/absent"]
        check_source(f"mqtt://{server}/{topic}?publish=out", partial(client.publish, "in/a"), bad_addresses=bad)


def test_binary_messages_arrive_unchanged(tmp_path):
    payload = b" \n{\x00\xff\n"
    with Broker(tmp_path) as broker, broker.client() as client:
        source = MqttSource(f"mqtt://127.0.0.1:{broker.port}/in")
        with closing(source):
            source.expect_binary(lambda _: None)
            items = source.read()
            next(items)
            broker.logs("Sending SUBACK")
            client.publish("in", payload)
            assert next(item.data for item in items if item.data) == payload


def test_mqtt_gives_each_sensor_a_stream_publishes_back_and_outlives_its_broker(model_file, tmp_path):
    broker = Broker(tmp_path)
    with Process("stream", model_file, f"mqtt://127.0.0.1:{broker.port}/#?publish=out", "--max-sensors", 3) as running:
        with broker, broker.client() as client:
            client.subscribe("out/#")
            broker.logs("Sending SUBACK", 2)
            client.publish("in/noise", b"\xff{")
            for line, (x, y, z) in zip(rows("slow", 34).splitlines(), signal("fast", 34).tolist(), strict=True):
                client.publish("in/csv", line)
                client.publish("in/json", json.dumps({"z": z, "id": "k7", "X": x, "y": y}, indent=1))
            found = running.results(2)
            assert {one["sensor"]: (one["index"], one["label"]) for one in found} == {
                "in/csv": (32, "slow"),
                "in/json": (32, "fast"),
            }
            assert dict(client.user_data_get().get(timeout=30) for _ in found) == {
                f"out/{one['sensor']}": one for one in found
            }
            client.publish("in/fourth", "1,2,3")
            running.says("--max-sensors is 3")
        with broker, broker.client() as client:
            broker.logs("Sending SUBACK")
            client.publish("in/csv", json.dumps(signal("still", 32).tolist()))
            assert [(one["index"], one["label"]) for one in running.results()] == [(66, "still")]


def test_mqtt_verifies_tls_and_keeps_the_password_to_itself(model_file, tmp_path, monkeypatch):
    key, certificate, passwords, secret = (
        tmp_path / "key.pem",
        tmp_path / "cert.pem",
        tmp_path / "passwords",
        "hunter2-secret",
    )
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    broker = Broker(tmp_path, f"certfile {certificate}\nkeyfile {key}\npassword_file {passwords}\n")
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate, *subject],
        check=True,
        capture_output=True,
    )
    subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, "ann", secret], check=True)
    address = f"mqtts://ann@127.0.0.1:{broker.port}/in"
    trusting = f"{address}?cafile={certificate}"
    with broker, broker.client(str(certificate), secret) as client:
        assert "certificate is not trusted" in fails("stream", model_file, address)
        monkeypatch.setenv(PASSWORD_VARIABLE, secret + "x")
        refused, inline = (
            fails("stream", model_file, trusting),
            fails("stream", model_file, address.replace("ann", f"ann:{secret}")),
        )
        assert "refuses the connection" in refused and PASSWORD_VARIABLE in inline and secret not in refused + inline
        file = write(tmp_path / "password", f"{secret}\n")
        for count, (source, env) in enumerate(
            [(trusting, {PASSWORD_VARIABLE: secret}), (f"{trusting}&password_file={file}", {})], 1
        ):
            with Process("stream", model_file, source, env=env) as running:
                broker.logs("Sending SUBACK", count)
                client.publish("in", rows("slow", 32))
                assert running.results()[0]["label"] == "slow"


@contextmanager
def event_under_way(model_file, folder):
    """tsedge behind a link, with an open event that a subscriber has seen start."""
    with Broker(folder) as broker, broker.client() as client, Link(broker) as link:
        client.subscribe("out", qos=1)
        with Process("stream", model_file, f"mqtt://127.0.0.1:{link.port}/in?publish=out", "--events") as running:
            broker.logs("Sending SUBACK", 2)
            client.publish("in", rows("slow", 100))
            assert next_event(client) == ("start", "slow")
            yield running, link, client


def test_the_end_of_an_event_is_delivered_after_an_outage(model_file, tmp_path):
    with event_under_way(model_file, tmp_path) as (running, link, client):
        link.cut()
        assert [one["event"] for one in running.results(2)] == ["start", "end"]
        link.up = True
        while (event := next_event(client)) == ("start", "slow"):  # sent again, if the cut came before its receipt
            pass
        assert event == ("end", "slow")


def test_events_that_a_dead_link_swallows_are_sent_again_in_order(model_file, tmp_path):
    with event_under_way(model_file, tmp_path) as (_, link, client):
        link.swallowed = b""
        client.publish("in", rows("fast", 100))
        until(lambda: b'"start", "label": "fast"' in link.swallowed)
        link.cut()
        link.swallowed, link.up = None, True
        events = [next_event(client)]
        while events[-1] != ("end", "fast"):
            events.append(next_event(client))
        assert events.index(("end", "slow")) < events.index(("start", "fast"))


@pytest.mark.parametrize("link_is", ["up", "back in time", "gone"])
def test_the_end_at_shutdown_is_delivered_or_reported(link_is, model_file, tmp_path):
    with event_under_way(model_file, tmp_path) as (running, link, client):
        if link_is != "up":
            link.swallowed = b""
        running.process.terminate()
        if link_is != "up":
            until(lambda: b'"end"' in link.swallowed)
            link.cut()
            link.swallowed, link.up = None, link_is == "back in time"
        if link_is == "gone":
            running.says("events that the broker has not received")
        else:
            while next_event(client) != ("end", "slow"):
                pass
        assert running.process.wait(60) == 0


def test_when_too_many_events_wait_the_oldest_are_dropped_and_counted(monkeypatch, caplog):
    monkeypatch.setattr(outbox, "MAX_EVENTS", 50)
    with ScriptedBroker() as broker, closing(MqttSource(f"mqtt://127.0.0.1:{broker.port}/in?publish=out")) as source:
        source.publish(None, "a decision, which does not wait")
        for number in range(57):
            source.publish_event(None, str(number))
        next(source.read())
    assert broker.published == [("out", str(number)) for number in range(7, 57)]
    assert "oldest are dropped" in caplog.text and source.problems.counts["unpublished results"] == 7


@pytest.mark.parametrize("wildcard", ["in", "in/#"])
def test_a_sensor_whose_name_makes_no_topic_is_skipped(wildcard, tmp_path, caplog):
    bad = ["x" * 65_532, "é" * 40_000, "a+b", "#", "a\0b", "\x1b[2J", "\x85", "\udcff", "\uffff", "/" * 300]
    good = ["x" * 65_531, "歩く\u3000速い", "a b/c"]
    with Broker(tmp_path) as broker, broker.client() as client:
        client.subscribe("out/#", qos=1)
        broker.logs("Sending SUBACK")
        with reading(f"mqtt://127.0.0.1:{broker.port}/{wildcard}?publish=out") as (source, items):
            for sensor in bad:
                source.publish(sensor, "0")
            for sensor in bad + good:
                source.publish_event(sensor, "1")
            assert [client.user_data_get().get(timeout=60) for _ in good] == [(f"out/{name}", 1) for name in good]
            assert not isinstance(next(items), Outage)
    assert "is longer than 65,535 bytes" in caplog.text and source.problems.counts["unpublished results"] == 2 * len(
        bad
    )
    assert len(caplog.text) < 2000


def test_a_group_that_makes_no_topic_is_still_printed_and_stops_no_other(model_file, tmp_path):
    broker = Broker(tmp_path)
    address = f"mqtt://127.0.0.1:{broker.port}/in?publish=out"
    with broker, broker.client() as client, Process("stream", model_file, address, "--group", "id") as running:
        client.subscribe("out/#")
        broker.logs("Sending SUBACK", 2)
        groups = ["a+b", "no#1", "a\x1bb", "good"]
        for x, y, z in signal("slow", 32).tolist():
            for group in groups:
                client.publish("in", json.dumps({"id": group, "x": x, "y": y, "z": z}))
        assert {one["sensor"] for one in running.results(4)} == set(groups)
        assert client.user_data_get().get(timeout=60)[0] == "out/good"
        running.says("its topic out/a+b holds + or #")


def test_results_are_not_published_into_the_samples(caplog):
    with closing(MqttSource("mqtt://127.0.0.1/plant/in?publish=plant")) as source:
        source.publish_event("in", "1")
    assert "is that of the samples" in caplog.text


def test_a_topic_that_the_broker_hangs_up_on_does_not_hold_up_the_others(caplog):
    broker = ScriptedBroker(hangs_up_on="out/forbidden")
    with broker, reading(f"mqtt://127.0.0.1:{broker.port}/in/+?publish=out") as (source, _):
        for sensor in ("a", "forbidden", "b", "forbidden", "c"):
            source.publish_event(sensor, "1")
        until(lambda: ("out/c", "1") in broker.published)
    assert list(dict(broker.published)) == ["out/a", "out/b", "out/c"]
    assert "hangs up on out/forbidden" in caplog.text


@pytest.mark.parametrize(
    ("rest", "said"),
    [
        ("a/#/b", "# before its last level"),
        ("a+", "not a whole level"),
        ("a%00", "U\\+0000"),
        ("in?publish=out/#", "holds \\+ or #"),
        ("in?publish=in", "a topic of its own"),
        ("plant/+?publish=plant", "a topic of its own"),
    ],
)
def test_a_bad_topic_in_the_address_is_refused(rest, said):
    with pytest.raises(TsedgeError, match=said):
        parse_address(f"mqtt://127.0.0.1/{rest}")


def test_a_refused_subscription_is_an_error_at_first_and_is_retried_later(model_file):
    with ScriptedBroker(grants=[False, True, False, False]) as broker:
        address = f"mqtt://127.0.0.1:{broker.port}/in"
        assert "refuses the subscription" in fails("stream", model_file, address)
        with Process("stream", model_file, address) as running:
            until(lambda: broker.granted == 1)
            broker.deliver("in", rows("slow", 32))
            assert running.results()[0]["label"] == "slow"
            broker.hang_up()
            running.says("refuses the subscription; trying again")
            until(lambda: broker.granted == 2)
            broker.deliver("in", rows("fast", 32))
            assert running.results()[0]["label"] == "fast"


@pytest.fixture
def private_ca(tmp_path):
    """A broker whose certificate is made by the steps of mosquitto-tls(7), so without any extensions."""
    for line in [
        "req -new -x509 -days 2 -extensions v3_ca -nodes -keyout ca.key -out ca.crt -subj /CN=authority",
        "req -new -x509 -days 2 -extensions v3_ca -nodes -keyout other.key -out other.crt -subj /CN=authority",
        "genrsa -out server.key 2048",
        "req -out server.csr -key server.key -new -subj /CN=localhost",
        "x509 -req -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -out server.crt -days 2",
    ]:
        subprocess.run(["openssl", *line.split()], cwd=tmp_path, check=True, capture_output=True)
    return Broker(tmp_path, f"allow_anonymous true\ncertfile {tmp_path}/server.crt\nkeyfile {tmp_path}/server.key\n")


def test_a_private_ca_works_with_the_defaults_of_python_3_13_and_is_verified(private_ca, tmp_path, monkeypatch):
    def strict_context(create=ssl.create_default_context, **options):
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    def connect(host, authority):
        with reading(f"mqtts://{host}:{private_ca.port}/in?cafile={tmp_path / authority}") as (_, items):
            until(lambda: next(items) and "Sending SUBACK" in private_ca.log.read_text())

    monkeypatch.setattr(ssl, "create_default_context", strict_context)
    with private_ca:
        with pytest.raises(TsedgeError, match=r"not trusted.*cafile"):
            connect("localhost", "other.crt")
        with pytest.raises(TsedgeError, match=r"mismatch.*host name"):
            connect("127.0.0.1", "ca.crt")
        connect("localhost", "ca.crt")


def test_a_bad_certificate_is_named_when_the_broker_starts_late(private_ca, model_file):
    with Process("stream", model_file, f"mqtts://localhost:{private_ca.port}/in", "--timeout", 0) as running:
        running.says("cannot connect")
        with private_ca:
            assert running.says("certificate is not trusted").startswith("Error")


@pytest.mark.parametrize(("qos", "count", "said"), [(0, 5000, "behind the broker"), (1, 1500, "the broker dropped")])
def test_falling_behind_the_broker_is_reported(qos, count, said, model_file, tmp_path):
    broker = Broker(tmp_path)
    address = f"mqtt://127.0.0.1:{broker.port}/in?qos={qos}"
    with broker, broker.client() as client, Process("stream", model_file, address) as running:
        broker.logs("Sending SUBACK")
        running.process.send_signal(signals.SIGSTOP)
        for line in rows("slow", count).splitlines():
            client.publish("in", line, qos)
        broker.logs("Received PUBLISH", count)
        running.process.send_signal(signals.SIGCONT)
        running.results(10)
        until(lambda: not qos or broker.log.read_text().count("Received PUBACK") > 100)
        client.publish("in", "0,5,-3", qos)  # the gap shows at the next message that gets through
        assert said in running.says("tsedge")


@pytest.mark.parametrize(
    ("identifiers", "dropped"),
    [
        ([*range(1, 200), *range(250, 260), 262], 52),
        ([*range(65_000, 65_536), *range(1, 10)], 0),
        ([*range(65_000, 65_535), 2], 2),
        ([*range(1, 200), 1, 2, 5, 1, 9], 0),  # a broker that takes the lowest free one
        ([7, 912, 15_000, 15_001, 20_000], 0),
    ],
)
def test_only_a_gap_in_a_sequence_of_identifiers_is_a_loss(identifiers, dropped):
    assert sum(map(SkippedIdentifiers().before, identifiers)) == dropped


def test_bursts_that_are_caught_up_with_are_no_backlog():
    backlog, (sender, link) = Backlog(), socket.socketpair()
    with sender, link:
        link.setblocking(False)
        for burst, is_long in [(BROKER_QUEUE_MESSAGES // 2, False)] * 10 + [(2 * BROKER_QUEUE_MESSAGES, True)]:
            sender.sendall(bytes(30 * burst))
            found = [link.recv(30) and backlog.is_long(link) for _ in range(burst)]
            assert any(found) == is_long
