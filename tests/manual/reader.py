"""Follows a page of the manual in the current folder, as its reader would."""

import io
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

from tests.manual.pages import blocks_of
from tests.servers import free_port

# Each test supplies what these would install, build or download.
_LEFT_OUT = re.compile(r"make (install|demo|notebook)$|source |curl |.*jupyter lab")
_LOCAL_TOOLS = {"cat", "cut", "for", "mkdir"}
_DEFAULT_PORT = ":8000"


class Reader(ExitStack):
    def __init__(self, cli, monkeypatch):
        super().__init__()
        self.names, self.printed, self.port = {}, "", free_port()
        self._cli, self._monkeypatch = cli, monkeypatch

    def follow(self, page, *, compares_output=True):
        """Saves the page's files and runs its code. Any other text is what the code must print."""
        for block in blocks_of(page.replace(_DEFAULT_PORT, f":{self.port}")):
            if block.label == "no-run":
                continue
            if block.label:
                Path(block.label).write_text(block.text)
            elif block.language == "python":
                self.run_python(block.text)
            elif block.language == "sh":
                self.printed += "".join(map(self._run_command, block.commands))
            elif compares_output:
                self._compare(block.text)

    def run_python(self, code):
        with redirect_stdout(io.StringIO()) as out:
            exec(code, self.names)
        self.printed += out.getvalue()

    def _run_command(self, command):
        program, *arguments = shlex.split(command.replace("make run CONFIG=", "citelake run "))
        if _LEFT_OUT.match(command):
            return ""
        if program == "export":
            self._monkeypatch.setenv(*arguments[0].split("="))
            return ""
        if program in _LOCAL_TOOLS:
            return subprocess.check_output(command, shell=True, text=True)
        assert program == "citelake", f"the tests do not know how to run: {command}"
        if arguments[-1] == "&":
            return self._start_server(arguments[:-1])
        outcome = self._cli(*arguments)
        # The list that the guide verifies has faults.
        assert outcome.code == (arguments[0] == "verify"), outcome.err
        return outcome.out

    def _start_server(self, arguments):
        command = [sys.executable, "-m", "citelake", *arguments, "--port", str(self.port)]
        server = self.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        self.callback(server.terminate)
        return server.stdout.readline()

    def _compare(self, shown):
        """Widths vary with the port, so spaces and rules do not count."""
        printed = _lines(self.printed)
        assert [line for line in _lines(shown) if line not in printed] == [], self.printed
        self.printed = ""


def _lines(text):
    return [line.split() for line in text.splitlines() if line.strip("…─ ")]
