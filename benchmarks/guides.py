"""Run the commands of the manual's guides on the real sets, and renew the output that they show.

    python benchmarks/guides.py DATA WORK [--guides words icons]

Each guide runs in WORK/NAME, where `guide_pictures.py` then finds its files. The tests use the same
functions to hold the pages to what the commands print.

In a `console` block, a line that starts with `$ ` is a command, and what follows is its output. A
last line of `...` says that only the beginning is shown.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple
from urllib.request import ProxyHandler, build_opener

ROOT = Path(__file__).resolve().parent.parent
GUIDES = {page.stem.removeprefix("guide-"): page for page in sorted(ROOT.glob("docs/guide-*.md"))}
CUT = "..."
BLOCK = re.compile(r"(?<=```console\n).*?(?=```)", re.S)
STEP = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.M)
PASSING = re.compile(r"Compiling for this processor.*|[A-Z][\w ,'-]+: [\d,]+ of [\d,]+")
DURATION = re.compile(r" \([\d.]+ s\)$", re.M)
ADDRESS = re.compile(r"http://127\.0\.0\.1:\d+/")
USUAL_ADDRESS = "http://127.0.0.1:8000/"


class Step(NamedTuple):
    """A command of a guide, and the lines that the page shows under it."""

    command: str
    shown: list[str]

    @property
    def arguments(self):
        program, *arguments = shlex.split(self.command)
        if program != "shapemover":
            raise ValueError(f"a guide runs only shapemover, not {program}")
        return arguments

    def excerpt(self, output):
        """As much of a command's output as the page shows, without progress and durations."""
        printed = DURATION.sub("", output).splitlines()
        lines = [line.rstrip() for line in printed if not PASSING.fullmatch(line)]
        if self.shown[-1:] == [CUT]:
            return [*lines[: len(self.shown) - 1], CUT]
        return lines if self.shown else []


class Program:
    """The command line, as a process: that of this checkout, or an installed `executable`."""

    def __init__(self, executable=None):
        self.words = [executable] if executable else [sys.executable, "-m", "retrieval.cli"]
        self.environment = os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONPATH": str(ROOT)}
        if executable:
            del self.environment["PYTHONPATH"]

    def run(self, arguments, folder):
        """What a command prints on both streams. It must succeed."""
        return (self.serve if arguments[0] == "serve" else self.finish)(arguments, folder)

    def finish(self, arguments, folder):
        with self.start(arguments, folder) as process:
            output = process.stdout.read()
        if process.returncode:
            raise RuntimeError(f"shapemover {shlex.join(arguments)} failed:\n{output}")
        return output

    def serve(self, arguments, folder):
        """Start the server on a free port, fetch its page, and stop it."""
        output = ""
        with self.start([*arguments, "--port", "0"], folder) as process:
            try:
                while not (address := ADDRESS.search(output)):
                    if not (line := process.stdout.readline()):
                        raise RuntimeError(f"shapemover serve failed:\n{output}")
                    output += line
                with build_opener(ProxyHandler({})).open(address[0]) as page:
                    page.read()
            finally:
                process.terminate()
        return ADDRESS.sub(USUAL_ADDRESS, output)

    def start(self, arguments, folder):
        return subprocess.Popen(
            [*self.words, *arguments],
            cwd=folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )


def steps_of(page):
    """The steps of a guide, in order."""
    found = STEP.findall("".join(BLOCK.findall(page.read_text("utf-8"))))
    return [Step(command, shown.splitlines()) for command, shown in found]


def link_sets(data, folder):
    """Make every set in `data` appear in `folder`, as the guides expect."""
    for one in data.iterdir():
        (folder / one.name).symlink_to(one.resolve(), target_is_directory=True)


def renew(page, folder):
    """Run a guide in `folder`, and write what its commands print into the page."""
    program = Program()

    def renewed(found):
        step = Step(found[1], found[2].splitlines())
        lines = [f"$ {step.command}", *step.excerpt(program.run(step.arguments, folder))]
        print(*lines, sep="\n", flush=True)
        return "".join(f"{line}\n" for line in lines)

    text = BLOCK.sub(lambda block: STEP.sub(renewed, block[0]), page.read_text("utf-8"))
    page.write_text(text, "utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--guides", nargs="+", choices=GUIDES, default=list(GUIDES))
    asked = parser.parse_args()
    for name in asked.guides:
        folder = asked.work / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        link_sets(asked.data, folder)
        renew(GUIDES[name], folder)


if __name__ == "__main__":
    main()
