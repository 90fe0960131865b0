"""What to do about each finding, in words and as a line for the shell."""

import glob
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from indexer.drawing.printable import printable
from indexer.pipeline.open_index import OpenIndex
from indexer.store.records import ID_LIMIT, Member
from retrieval.audit.dismissals import DISMISSIBLE
from retrieval.audit.findings import Audit, Duplicates, Finding, Outlier, WrongLabel

UNCONFIRMED = "Only their stored ink could be compared: one may have a speck or a frame of its own."

Action = tuple[str, str | None]


def advised(audit: Audit, index: OpenIndex) -> Audit:
    """The same findings, each with its advice and its commands for `index`."""
    ids = [i.id for finding in audit.findings for i in finding.subjects if 0 < i.id < ID_LIMIT]
    with index.folder.read() as catalogue:
        items = catalogue.items("id", ids)
    files = {n for n, item in items.items() if item.stamp is not None and not any(item.region)}
    source = index.source
    return audit.with_each(_Adviser(index.directory, source, files if source else set()).advise)


def quoted(word: object) -> str:
    """One word for the shell. Bytes that a terminal would obey are spelled out."""
    text = str(word)
    if printable(text) == text:
        return shlex.quote(text)
    return f"$'{''.join(map(_spelled, text))}'"


def _spelled(character: str) -> str:
    if printable(character) == character and character not in "\\'!":
        return character
    return "".join(f"\\x{byte:02x}" for byte in character.encode(errors="surrogateescape"))


def command(name: str, directory: Path, *words: object) -> str:
    """A line that runs a command on the index in `directory`."""
    return " ".join(map(quoted, ("shapemover", name, "--index", directory, *words)))


def label_command(directory: Path, label: str, images: Sequence[Member]) -> str:
    """A line that gives some images a label."""
    guard = ["--"] * label.startswith("-")  # or it would be read as an option
    return command("label", directory, *guard, label, *(image.id for image in images))


@dataclass(frozen=True)
class _Adviser:
    """`files` are the ids of the items that are a whole file of the source, and can be excluded."""

    directory: Path
    source: Path | None
    files: set[int]

    def advise(self, finding: Finding) -> Finding:
        if isinstance(finding, WrongLabel):
            advice, line = self._for_label(finding)
        elif isinstance(finding, Duplicates):
            advice, line = self._for_duplicates(finding)
            advice = advice if finding.confirmed else f"{UNCONFIRMED} {advice}"
        elif isinstance(finding, Outlier):
            advice, line = self._for_outlier(finding)
        else:
            advice, line = self._for_shared(finding.subjects)
        ids = (image.id for image in finding.subjects)
        dismissal = command("dismiss", self.directory, finding.check, *ids)
        return replace(
            finding,
            advice=advice,
            command=line,
            dismiss_command=dismissal if finding.check in DISMISSIBLE else None,
        )

    def _for_label(self, wrong: WrongLabel) -> Action:
        line = label_command(self.directory, wrong.suggested, [wrong])
        return f"If it is {wrong.suggested}, give it that label.", line

    def _for_duplicates(self, group: Duplicates) -> Action:
        kept = next((image for image in group.images if image.label), group.images[0])
        rest = [image for image in group.images if image is not kept]
        if line := self._excluding(rest):
            doubt = f"Make sure that {kept.label} is the right label. " * group.labels_differ
            return f"{doubt}Keep {kept.name}, and leave the rest out of the index.", line
        if kept.label and (others := [image for image in rest if image.label != kept.label]):
            line = label_command(self.directory, kept.label, others)
            return f"If they are all {kept.label}, give them that label.", line
        if self.source is None and not any(image.box or image.page for image in rest):
            return "With no source folder in place, `Index.remove` takes out a copy.", None
        return "Only whole files of the source can be left out: dismiss this if it is meant.", None

    def _for_outlier(self, odd: Outlier) -> Action:
        if line := self._excluding([odd]):
            return "If it does not belong here, leave it out of the index.", line
        if odd.label:
            line = label_command(self.directory, "", [odd])
            return f"If it is no true {odd.label}, take its label away.", line
        return "If it was cut out badly, see why with `shapemover inspect`; or dismiss this.", None

    def _for_shared(self, copies: Sequence[Member]) -> Action:
        if line := self._excluding(copies):
            return "To keep the two sets apart, leave the copy out of the index.", line
        return "To keep the two sets apart, take the image out of the other folder.", None

    def _excluding(self, images: Sequence[Member]) -> str | None:
        if any(image.id not in self.files for image in images):
            return None
        # Without a slash, a pattern would match that name in every folder.
        patterns = ("/" * ("/" not in image.path) + glob.escape(image.path) for image in images)
        words = (word for pattern in patterns for word in ("--also-exclude", pattern))
        return command("index", self.directory, self.source, *words)
