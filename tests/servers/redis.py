"""A real Redis that a test can stop, freeze and start again."""

import contextlib
import signal

from tests.servers.programs import free_port, program, running, server_folder

PASSWORD = "redis-p4ssword"


class Redis:
    def __init__(self, folder):
        self._folder, self._port = folder, free_port()
        self._running = contextlib.ExitStack()
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self._port}"

    def start(self):
        options = ["--port", self._port, "--bind", "127.0.0.1", "--requirepass", PASSWORD, "--save", ""]
        command = [program("redis-server"), *options]
        self._process = self._running.enter_context(running(command, self._folder, ready=self._port))

    def stop(self):
        self._running.close()

    @contextlib.contextmanager
    def frozen(self):
        """Connections stay open and nothing answers, as when the network drops packets."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def running_redis():
    with server_folder() as folder:
        redis = Redis(folder)
        redis.start()
        try:
            yield redis
        finally:
            redis.stop()
