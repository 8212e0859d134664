"""Serial input on a pseudo-terminal, and MQTT on a real Mosquitto on loopback."""

import getpass
import json
import os
import pty
import queue
import shutil
import socket
import subprocess
import time
import tty
from contextlib import contextmanager
from pathlib import Path

import pytest
from helpers import Process, csv_text, fails, needs, signal, until, write
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

import tsedge
from tsedge.runtime.service import Service
from tsedge.runtime.source import Chunk, Outage, Source
from tsedge_plugins.sources import mqtt


def rows(label, count):
    return csv_text(signal(label, count), rate=0, header="")


@contextmanager
def plugged_in(link, running):
    """A device at `link`, from the moment that the process has opened it."""
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    link.symlink_to(name := os.ttyname(theirs))
    opened = Path(f"/proc/{running.process.pid}/fd")
    until(lambda: name in map(os.path.realpath, opened.iterdir()))
    time.sleep(0.5)
    try:
        yield lambda text: os.write(ours, text)
    finally:
        link.unlink()
        os.close(ours)
        os.close(theirs)


def test_serial_survives_boot_noise_and_an_unplugged_port(model_file, tmp_path):
    link = tmp_path / "ttyUSB0"
    with Process("stream", model_file, f"serial://{link}?baud=9600") as running:
        running.says("trying again")
        with plugged_in(link, running) as send:
            send(b"\xff\x00ets Jun  8 2016 00:22:57\r\nrst:0x1 (POWERON_RESET),boot:0x13\r\n")
            text = rows("slow", 38).replace("\n", "\r\n").encode()
            send(text[:101])
            send(text[101:] + b"0.1,5.0,-3")  # its end never comes
            assert [(one["index"], one["label"]) for one in running.results(2)] == [(32, "slow"), (36, "slow")]
        with plugged_in(link, running) as send:
            send(b"booting\n" + rows("fast", 32).encode())
            assert [(one["index"], one["label"]) for one in running.results()] == [(70, "fast")]
            running.process.terminate()
            assert running.process.wait(30) == 0
            assert "outages" in running.says("in all")


def test_a_port_that_never_appears_is_an_error(model_file, tmp_path):
    assert "No such file" in fails("stream", model_file, f"serial://{tmp_path}/absent", "--timeout", "0.3")
    assert "unknown source option 'bad'" in fails("stream", model_file, "serial://x?bad=1")
    assert "unknown source 'udp'" in fails("stream", model_file, "udp://x")


class Broker:
    def __init__(self, folder, settings=""):
        self.program = needs(shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin"), "mosquitto")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.log = folder / "mosquitto.log"
        common = f"user {getpass.getuser()}\nlog_type all\nlog_dest file {self.log}\nlistener {self.port} 127.0.0.1\n"
        self.config = write(folder / "mosquitto.conf", common + (settings or "allow_anonymous true\n"))

    def __enter__(self):
        write(self.log, "")
        self.process = subprocess.Popen([self.program, "-c", self.config])
        self.logs(" running")
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()

    def logs(self, text, count=1):
        until(lambda: self.log.read_text().count(text) >= count)

    @contextmanager
    def client(self, cafile=None, password=None):
        client = Client(CallbackAPIVersion.VERSION2, userdata=queue.Queue())
        client.on_message = lambda _, inbox, message: inbox.put((message.topic, json.loads(message.payload)))
        if cafile:
            client.tls_set(cafile)
            client.username_pw_set("ann", password)
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        yield client
        client.disconnect()
        client.loop_stop()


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
        monkeypatch.setenv(mqtt.PASSWORD, secret + "x")
        refused, inline = (
            fails("stream", model_file, trusting),
            fails("stream", model_file, address.replace("ann", f"ann:{secret}")),
        )
        assert "refuses the connection" in refused and mqtt.PASSWORD in inline and secret not in refused + inline
        file = write(tmp_path / "password", f"{secret}\n")
        for count, (source, env) in enumerate(
            [(trusting, {mqtt.PASSWORD: secret}), (f"{trusting}&password_file={file}", {})], 1
        ):
            with Process("stream", model_file, source, env=env) as running:
                broker.logs("Sending SUBACK", count)
                client.publish("in", rows("slow", 32))
                assert running.results()[0]["label"] == "slow"


def test_a_full_queue_drops_and_says_so(monkeypatch):
    monkeypatch.setattr(mqtt, "QUEUE", 1000)
    source, message = mqtt.MqttSource("mqtt://127.0.0.1/in"), MQTTMessage(topic=b"in")
    message.payload = b"1,2,3"
    for _ in range(1001):
        source._received(None, None, message)
    assert len(source._queue) <= 5
    assert "dropped" in source._queue[0].reason


@pytest.mark.parametrize("size", [1, 7])
def test_an_outage_resets_the_stream_and_closes_its_event(model_file, size):
    class Script(Source):
        def read(self):
            for label in ("slow", "fast"):
                data = rows(label, 50).encode()
                yield from (Chunk(data[at : at + size]) for at in range(0, len(data), size))
                yield Outage("dropped")

    found = []
    Service(tsedge.load(model_file), Script("script"), lambda _, __, events: found.extend(events), events=True).run()
    assert [(one.kind, one.label, one.index) for one in found] == [
        ("start", "slow", 32),
        ("end", "slow", 48),
        ("start", "fast", 82),
        ("end", "fast", 98),
    ]
    assert all(one.time[:2] == "20" for one in found)
