"""MQTT brokers on loopback: a real Mosquitto, a link to it that can be cut, and one that follows a script."""

import getpass
import json
import os
import queue
import select
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress

from helpers import needs, until, write
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion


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


class Server:
    """Serves each connection in a thread."""

    def __enter__(self):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.links = []
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        self.hang_up()

    def hang_up(self):
        for link in list(self.links):
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while True:
                self.links.append(self.listener.accept()[0])
                threading.Thread(target=self._run, args=(self.links[-1],), daemon=True).start()

    def _run(self, link):
        with link, suppress(OSError):
            self.serve(link)


class Link(Server):
    """The network between a client and a broker. It can go down, or silently swallow what the client sends."""

    def __init__(self, broker):
        self.broker = broker
        self.up = True
        self.swallowed = None

    def cut(self):
        self.up = False
        self.hang_up()

    def serve(self, client):
        if not self.up:
            return
        with socket.create_connection(("127.0.0.1", self.broker.port)) as broker:
            while True:
                for sender in select.select([client, broker], [], [])[0]:
                    if not (data := sender.recv(65536)):
                        return
                    if sender is broker:
                        client.sendall(data)
                    elif self.swallowed is None:
                        broker.sendall(data)
                    else:
                        self.swallowed += data


class ScriptedBroker(Server):
    """As much of MQTT 3.1.1 as tsedge uses, for what Mosquitto does not do."""

    CONNECT, PUBLISH, SUBSCRIBE = 1, 3, 8

    def __init__(self, grants=(), hangs_up_on=None):
        self.grants = list(grants)  # the answers to the first subscriptions; later ones are granted
        self.hangs_up_on = hangs_up_on  # a topic
        self.granted = 0
        self.published = []

    def deliver(self, topic, text):
        body = len(topic).to_bytes(2, "big") + topic.encode() + text.encode()
        self.links[-1].sendall(bytes([0x30, len(body) % 128 | 128, len(body) // 128]) + body)

    def serve(self, link):
        while header := link.recv(2, socket.MSG_WAITALL):
            kind, length = header[0] >> 4, header[1]
            if length >= 128:
                length += 128 * link.recv(1)[0] - 128
            body = link.recv(length, socket.MSG_WAITALL) if length else b""
            if kind == self.CONNECT:
                link.sendall(bytes([0x20, 2, 0, 0]))
            elif kind == self.SUBSCRIBE:
                granted = self.grants.pop(0) if self.grants else True
                link.sendall(bytes([0x90, 3, *body[:2], 0 if granted else 0x80]))
                self.granted += granted
            elif kind == self.PUBLISH:
                end = 2 + int.from_bytes(body[:2], "big")
                topic, identifier, text = body[2:end].decode(), body[end : end + 2], body[end + 2 :].decode()
                if topic == self.hangs_up_on:
                    return
                self.published.append((topic, text))
                link.sendall(bytes([0x40, 2]) + identifier)
