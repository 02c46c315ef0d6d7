"""Keeps the web server and the workers running, and stops them all together."""

import subprocess
from contextlib import suppress

import psutil

SECONDS_TO_STOP = 4


class ProcessGroup:
    def __init__(self, commands: list[list[str]]) -> None:
        self.commands = commands
        self.children = [self.start(command) for command in commands]

    @staticmethod
    def start(command: list[str]) -> subprocess.Popen[bytes]:
        return subprocess.Popen(command, stdin=subprocess.DEVNULL)

    def restart_ended(self) -> None:
        for index, child in enumerate(self.children):
            if child.poll() is not None:
                self.children[index] = self.start(self.commands[index])

    def stop(self) -> None:
        everyone = [process for child in self.children for process in family(child.pid)]
        for process in everyone:
            with suppress(psutil.Error):
                process.terminate()
        for process in psutil.wait_procs(everyone, SECONDS_TO_STOP)[1]:
            with suppress(psutil.Error):
                process.kill()


def family(pid: int) -> list[psutil.Process]:
    try:
        parent = psutil.Process(pid)
        return [parent, *parent.children(recursive=True)]
    except psutil.Error:
        return []
