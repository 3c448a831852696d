"""Follows the README and the guide with a real binary, and checks all links and generated pages."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import reference

# These wait for a person, so only their arguments are checked.
WAITS = re.compile(r"skillhost (serve|chat|answer)\b[^#]*")
# A page shows these being refused, the first time that it has them.
REFUSED = ("-- ~/.bashrc", '-- "$PWD/commits.txt"')
# Output that depends on a terminal, on the machine or on an edit by the reader.
NOT_SEEN = ("Install, with", "ok       sandbox", "warning: the skill has no file")


def blocks(text: str, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def follow(page: Path, binary: Path, home: Path) -> Iterator[str]:
    """What went wrong, in a new account that has a copy of the examples."""
    checkout = home / "checkout"
    shutil.copytree("examples", checkout / "examples")
    (home / ".bashrc").touch()
    env = {
        "HOME": str(home),
        "PATH": f"{binary.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "HF_HUB_OFFLINE": "1",
    }
    text, seen, to_be_refused = page.read_text(), "", set(REFUSED)
    for line in "".join(blocks(text, "sh")).replace("|\n", "|").splitlines():
        if line.startswith("cargo "):
            continue
        refusal = {it for it in to_be_refused if line.endswith(it)}
        to_be_refused -= refusal
        waits = WAITS.match(line)
        ran = subprocess.run(
            ["bash", "-c", f"{waits[0]} --help" if waits else line],
            input="made-up-key-0123456789\n",
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            cwd=checkout,
            env=env,
            # Without a terminal, nothing is asked.
            start_new_session=True,
            check=False,
        )
        seen += ran.stdout
        if (ran.returncode != 0) != bool(refusal):
            yield f"`{line}` ended with status {ran.returncode}:\n{ran.stdout}"
    for shown in blocks(text, "text"):
        pattern = re.escape(shown).replace("…", ".*")
        if not shown.startswith(NOT_SEEN) and not re.search(pattern, seen):
            yield f"no command printed this:\n{shown}"


def prose(page: Path) -> str:
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings}


def broken_links(page: Path) -> Iterator[str]:
    for link in re.findall(r"\]\(([^):\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or anchor and anchor not in anchors(target):
            yield f"the link {link} leads nowhere"


def stale_pages(binary: Path) -> Iterator[str]:
    for page, text in reference.pages(binary).items():
        if not page.exists() or page.read_text(encoding="utf-8") != text:
            yield f"{page} differs from what the program says. To regenerate it: {reference.REGENERATE}"


def faults(binary: Path) -> Iterator[str]:
    yield from stale_pages(binary)
    for page in [*Path().glob("*.md"), *Path("docs").rglob("*.md")]:
        yield from (f"{page}: {it}" for it in broken_links(page))
    for page in [Path("README.md"), *Path("docs/guide").glob("*.md")]:
        with tempfile.TemporaryDirectory() as home:
            yield from (f"{page}: {it}" for it in follow(page, binary, Path(home)))


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]).resolve())) or None)
