"""Writes the pages of the reference that come from the program: its help and its HTTP routes.

Run it from the repository's root, with the path of a skillhost binary.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

REGENERATE = "cargo build && python3 .ci/reference.py target/debug/skillhost"
# These sections of a help text are a command's own. Any other is a group that commands may share.
OWN_SECTIONS = ("Commands", "Arguments", "Options")
# Every command has these.
LEFT_OUT = ("help", "-h, --help")
# A flag, a quoted value, a JSON object, or a word with a character that Markdown would take for markup.
LITERAL = re.compile(r"""`[^`]*`|(?<![\w-])--[a-z-]*|\{.*?\}|".*?"|(?<!\w)'.*?'|[^\s`]*[*<][^\s`,;]*""")

Rows = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Help:
    command: str
    about: str
    usage: str
    sections: dict[str, Rows]


def environment(home: str) -> dict[str, str]:
    """A new account, with no model to contact and a screen so wide that no line is wrapped."""
    return {
        "HOME": home,
        "SKILLHOST_HOME": home,
        "PATH": os.defpath,
        "COLUMNS": "10000",
        "HF_HUB_OFFLINE": "1",
        "OLLAMA_HOST": "none://",
        "LMSTUDIO_HOST": "none://",
    }


def entries(section: str) -> Iterator[tuple[str, str]]:
    """Each name with its text, which clap puts either beside it or ten columns in below it."""
    for entry in re.split(r"\n(?= {2,6}\S)", section)[1:]:
        name, *parts = re.split(r"\s{2,}", re.sub(r": +", ": ", entry.strip()))
        if name not in LEFT_OUT:
            yield name, " ".join(parts)


def walk(binary: Path, home: str, words: tuple[str, ...] = ()) -> Iterator[Help]:
    text = subprocess.run(
        ["skillhost", *words, "--help"],
        executable=binary,
        # With no terminal on any stream, clap takes its width from COLUMNS.
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        env=environment(home),
        check=True,
    ).stdout
    command = " ".join(words)
    about, rest = text.split("\n\nUsage: ")
    usage, *blocks = re.split(r"\n\n(?=\S)", rest)
    sections = {}
    for block in blocks:
        heading = block.partition("\n")[0]
        if not heading.endswith(":"):
            sys.exit(f"The help of `skillhost {command}` has text outside a section: {heading}")
        sections[heading.removesuffix(":")] = tuple(entries(block))
    yield Help(command, about, re.sub(r"\n +", "\n", usage), sections)
    for name, _ in sections.get("Commands", ()):
        yield from walk(binary, home, (*words, name))


def prose(text: str) -> str:
    """A help text as Markdown, with clap's notes on defaults and values as sentences."""
    text = text.replace("[default: .]", "[default: `.`]")
    text = re.sub(r" \[default: ((?:[^\[\]]|\[\w+\])*)\]", r". Default: \1", text)
    text = re.sub(r" \[possible values: (.*?)\]", lambda it: f". Values: {code(it[1].split(', '))}", text)
    text = re.sub(r" - ([\w-]+): ", r". Value `\1`: ", text.replace(" Possible values:", ""))
    return LITERAL.sub(lambda it: it[0] if it[0].startswith("`") else f"`{it[0]}`", text)


def code(names: Iterable[str]) -> str:
    return ", ".join(f"`{it}`" for it in names)


def link(text: str, heading: str) -> str:
    anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
    return f"[{text}](#{anchor})"


def table(head: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (head, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(head), *lines[1:]])


def flag_table(rows: Rows) -> str:
    return table(("Argument", "Meaning"), ((f"`{name}`", prose(text)) for name, text in rows))


def command_page(binary: Path, home: str) -> Iterator[str]:
    root, *commands = walk(binary, home)
    every = root.sections["Global options"]
    groups: dict[str, Rows] = {}
    for it in commands:
        for heading, rows in it.sections.items():
            if heading not in OWN_SECTIONS and groups.setdefault(heading, rows) != rows:
                sys.exit(
                    f"The flags under `{heading}` in `skillhost {it.command}` differ from an earlier command's."
                )
    del groups["Global options"]
    takers = {heading: [it.command for it in commands if heading in it.sections] for heading in groups}
    shared = [heading for heading in groups if len(takers[heading]) > 1]

    yield "# Commands and flags"
    yield (
        "This page is generated from `skillhost --help` by `.ci/reference.py`. "
        "[Using the command](commands.md) describes its output, its questions and `config.toml`."
    )
    yield table(
        ("Command", "What it does"),
        ((link(f"`{name}`", name), prose(text)) for name, text in root.sections["Commands"]),
    )
    yield "## Shared flags"
    yield "### Global options"
    yield f"Every command takes these, and `--help`. `skillhost` alone also takes {code(dict(root.sections['Options']))}."
    yield flag_table(every)
    for heading in shared:
        yield f"### {heading}"
        yield f"These flags belong to {', '.join(link(f'`{it}`', it) for it in takers[heading])}."
        yield flag_table(groups[heading])
    for it in commands:
        yield f"{'#' * (1 + len(it.command.split()))} `{it.command}`"
        yield f"{prose(it.about)}."
        yield f"```text\n{it.usage}\n```"
        if own := it.sections.get("Arguments", ()) + it.sections.get("Options", ()):
            yield flag_table(own)
        for heading, rows in it.sections.items():
            if heading in groups and heading not in shared:
                yield f"{heading}."
                yield flag_table(rows)
        if links := [link(f"“{name}”", name) for name in it.sections if name in shared]:
            yield f"It also takes the flags under {', '.join(links)}."


def openapi(binary: Path, home: str) -> Any:
    """The document that a server on a free port of loopback gives."""
    with subprocess.Popen(
        [binary, "serve", "--listen", "0", "--json", "--skills", Path("examples/skills").resolve()],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        env=environment(home),
        cwd=home,
    ) as server:
        try:
            ready = server.stdout.readline() if server.stdout else b""
            started = json.loads(ready or sys.exit("`skillhost serve` did not start."))
            connection = HTTPConnection(urlsplit(started["url"]).netloc, timeout=60)
            connection.request(
                "GET", "/api/openapi.json", headers={"Authorization": f"Bearer {started['token']}"}
            )
            return json.load(connection.getresponse())
        finally:
            server.terminate()


def route_page(binary: Path, home: str) -> Iterator[str]:
    rows = []
    for path, methods in openapi(binary, home)["paths"].items():
        for method, route in methods.items():
            query = [it["name"] for it in route.get("parameters", []) if it["in"] == "query"]
            admin = any("admin" in it.get("token", []) for it in route.get("security", []))
            text = " ".join(f"{route['summary']} {route.get('description', '')}".split())
            rows.append((f"`{method.upper()} {path}`", code(query), "Yes" if admin else "", text))
    yield "# HTTP routes"
    yield (
        "This page is generated by `.ci/reference.py` from `/api/openapi.json`, which also describes every field. "
        "[HTTP API](api.md) says how to use the routes."
    )
    yield table(("Route", "Query", "Admins only", "What it gives or does"), rows)


def pages(binary: Path) -> dict[Path, str]:
    with tempfile.TemporaryDirectory() as home:
        return {
            Path("docs/cli.md"): "\n\n".join(command_page(binary, home)) + "\n",
            Path("docs/routes.md"): "\n\n".join(route_page(binary, home)) + "\n",
        }


if __name__ == "__main__":
    for page, content in pages(Path(sys.argv[1]).resolve()).items():
        page.write_text(content, encoding="utf-8")
