"""Real processes for tests and benchmarks: terminals, their network halves, and Mosquitto."""

import json
import os
import queue
import shutil
import socket
import subprocess
import threading
import time

import yaml
from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion

from tests.helpers import PROGRAM, REPOSITORY

PATIENCE_S = 60  # only ever reached by a failing test
MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
PASSWORD = "open sesame"


def until(condition, every_s=0.02):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(every_s)
    return result


class Program:
    """`veingate`, running. Both of its outputs are kept."""

    def __init__(self, state, *arguments, settings=None):
        words = [*PROGRAM, "--state", state.path]
        if settings:
            config = state.path.with_suffix(".yaml")
            config.write_text(yaml.safe_dump(settings))
            words += ["--config", config]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen([*words, *arguments], cwd=REPOSITORY, **pipes)
        self.events, self.messages = queue.Queue(), []
        for pipe, keep in (
            (self.process.stdout, lambda line: self.events.put(json.loads(line))),
            (self.process.stderr, self.messages.append),
        ):
            threading.Thread(target=self._listen, args=(pipe, keep), daemon=True).start()

    def _listen(self, pipe, keep):
        with pipe:
            for line in pipe:
                keep(line)

    def expect(self, *names, **fields):
        deadline = time.monotonic() + PATIENCE_S
        while True:
            event = self.events.get(timeout=max(deadline - time.monotonic(), 0))
            if event["event"] in names and fields.items() <= event.items():
                return event

    def said(self, words):
        return sum(words in line for line in self.messages)

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE_S)


class Mosquitto:
    """On loopback, with TLS and a login. It keeps nothing through a restart."""

    def __init__(self, folder):
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        (folder / "password").write_text(f"{PASSWORD}\n")
        for words in (
            f"mosquitto_passwd -c -b logins door '{PASSWORD}'",
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key "
            "-out certificate -subj /CN=broker -addext subjectAltName=IP:127.0.0.1",
        ):
            subprocess.run(words, shell=True, cwd=folder, check=True, capture_output=True)
        (folder / "conf").write_text(
            f"user root\nlistener {self.port} 127.0.0.1\nset_tcp_nodelay true\n"
            "password_file logins\ncertfile certificate\nkeyfile key\n"
        )
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            [MOSQUITTO, "-c", "conf"], cwd=self.folder, stderr=subprocess.DEVNULL
        )

        def listens():
            with socket.socket() as probe:
                return not probe.connect_ex(("127.0.0.1", self.port))

        until(listens)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def settings(self, **more):
        files = {
            "ca_file": str(self.folder / "certificate"),
            "password_file": str(self.folder / "password"),
        }
        return {"host": "127.0.0.1", "port": self.port, "username": "door", **files, **more}


class Listener:
    """Another client of the broker, which hears everything."""

    def __init__(self, broker):
        self.heard = []
        subscribed = threading.Event()
        self.client = client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5)
        client.tls_set(broker.folder / "certificate")
        client.username_pw_set("door", PASSWORD)
        client.on_connect = lambda *_: client.subscribe("#", qos=1)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _, __, message: self.heard.append(message)
        client.connect("127.0.0.1", broker.port)
        client.loop_start()
        assert subscribed.wait(PATIENCE_S)

    def payloads(self, ending):
        return [message.payload for message in self.heard if message.topic.endswith(ending)]

    def publish(self, topic, payload, retain=False):
        self.client.publish(topic, payload, qos=1, retain=retain).wait_for_publish(PATIENCE_S)

    def stop(self):
        self.client.disconnect()
        self.client.loop_stop()
