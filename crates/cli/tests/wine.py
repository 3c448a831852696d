"""Uses the Windows build under Wine: wine.py SKILLHOST.EXE FOLDER-WITH-NODE-AND-PYTHON."""

import json
import os
import pty
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
import urllib.request
import zipfile
from pathlib import Path

EXE, PROGRAMS = map(Path, sys.argv[1:3])
EXAMPLES = Path("examples/skills").resolve()
CONVERSION = {"value": 5, "from": "km", "to": "mi"}
PATIENCE = 120


def windows(path):
    return "Z:" + str(path).replace("/", "\\")


def setUpModule():
    prefix = unittest.enterModuleContext(tempfile.TemporaryDirectory())
    path = os.environ["PATH"]
    os.environ.clear()
    os.environ.update(
        PATH=path, HOME=prefix, LANG="C.UTF-8", TERM="xterm", WINEPREFIX=f"{prefix}/wine", WINEPATH=windows(PROGRAMS),
        WINEDEBUG="-all", WINEDLLOVERRIDES="mscoree,mshtml=", HF_HUB_OFFLINE="1",
        OLLAMA_HOST="none://", LMSTUDIO_HOST="none://",
    )
    # Wine's own services would hold the pipes of the first command that starts them.
    os.mkdir(os.environ["WINEPREFIX"])
    subprocess.run(["wineserver", "--persistent"], check=True)
    unittest.addModuleCleanup(subprocess.run, "wineserver --kill; wineserver --wait", shell=True)
    subprocess.run(["wine", "winecfg", "/v", "win10"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)


def is_alive(mark):
    return subprocess.run(["pgrep", "-f", mark], stdout=subprocess.DEVNULL, check=False).returncode == 0


class Windows(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="größe ")))
        self.environment = {**os.environ, "SKILLHOST_HOME": windows(self.folder / "state")}

    def start(self, *args, **streams):
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, **streams}
        process = subprocess.Popen(["wine", EXE, *args], cwd=self.folder, env=self.environment, text=True, **streams)
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def says(self, *args, status=0):
        process = self.start(*args)
        printed = process.communicate(timeout=PATIENCE)[0]
        self.assertEqual(process.returncode, status, printed)
        return printed

    def skill(self, name, files):
        files = {"SKILL.md": f"---\nname: {name}\ndescription: For a test.\n---\nRun it.", **files}
        for path, text in files.items():
            (file := self.folder / "skills" / name / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)

    def examples(self):
        shutil.copytree(EXAMPLES, self.folder / "skills")

    def until(self, done):
        end = time.monotonic() + PATIENCE
        while not done():
            self.assertLess(time.monotonic(), end)
            time.sleep(0.1)

    def test_skills_load_and_are_found(self):
        self.examples()
        self.assertIn("unit-converter", self.says("list"))
        self.says("check", "--strict", "skills")
        self.assertIn("scripts/group_commits.py", self.says("show", "release-notes"))
        self.assertIn("weather", self.says("search", "will it rain in Oslo, by the forecast"))

    def test_doctor_points_to_wsl(self):
        printed = self.says("doctor", status=1)
        self.assertIn("WSL 2", printed)
        self.assertRegex(printed, r"ok +node +v20.*\nok +python3 +3\.11")

    def test_a_skill_is_added_verified_packed_and_removed(self):
        self.says("add", windows(EXAMPLES), "--skill", "release-notes")
        pin = json.loads((self.folder / "skillhost.lock").read_text())["skills"]["release-notes"]
        self.assertIn("scripts/group_commits.py", pin["files"])
        self.assertNotIn("\\", pin["source"]["location"])
        self.says("verify")
        self.says("pack", ".skillhost\\skills\\release-notes", "--output", "packed.zip")
        self.says("remove", "release-notes")
        self.says("add", "packed.zip")
        self.assertIn("release-notes", self.says("list"))
        (self.folder / ".skillhost/skills/release-notes/SKILL.md").write_text("edited")
        self.assertIn("SKILL.md", self.says("verify", status=1))

    def test_a_lockfile_with_run_bits_is_installed_and_left_as_it_is(self):
        self.skill("s", {"scripts/a.py": "print(1)"})
        self.says("add", "skills\\s")
        lockfile = self.folder / "skillhost.lock"
        pinned = json.loads(lockfile.read_text())
        pin = pinned["skills"]["s"]
        pin["files"]["scripts/a.py"] = pin["files"]["scripts/a.py"].replace("file:", "exec:")
        pin["digest"] = "sha256:" + "0" * 64
        lockfile.write_text(json.dumps(pinned))
        shutil.rmtree(self.folder / ".skillhost")
        self.says("install")
        self.says("verify")
        self.assertEqual(json.loads(lockfile.read_text()), pinned)

    def test_a_name_that_windows_misreads_is_refused(self):
        for name in ["s/C:a", "s/.git./config", "s/nul", "s/a:stream"]:
            with zipfile.ZipFile(self.folder / "bad.zip", "w") as archive:
                archive.writestr("s/SKILL.md", "---\nname: s\ndescription: Bad.\n---\n")
                archive.writestr(name, "text")
            self.assertIn("no file can have", self.says("add", "bad.zip", status=1))

    def test_code_runs_only_once_it_is_accepted(self):
        self.examples()
        call = ["call", "unit-converter", "--args", json.dumps(CONVERSION)]
        self.assertIn("There is no sandbox here", self.says(*call, status=1))
        self.says("allow", "unit-converter", "--unconfined")
        self.assertIn("3.10", self.says(*call))

    def test_a_person_is_asked_at_the_console(self):
        self.skill("s", {"scripts/a.py": "print('it ran')"})
        ours, theirs = pty.openpty()
        process = self.start("exec", "s", "a.py", stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True)
        screen = bytearray()

        def shows(text):
            if select.select([ours], [], [], 0)[0]:
                screen.extend(os.read(ours, 4096))
            return text in screen

        self.until(lambda: shows(b"s):"))
        os.write(ours, b"x\x7fo\r")
        self.until(lambda: shows(b"ran") and process.poll() is not None)
        self.assertEqual(process.returncode, 0, screen)

    def test_a_script_makes_files_and_gets_its_stored_variable(self):
        self.skill("s", {"scripts/a.py": "import os; open('made.txt', 'w').write('ø'); print(os.environ['CITY'])"})
        self.says("set", "s", "--env", "CITY", "Tromsø")
        printed = self.says("exec", "s", "a.py", "--no-sandbox")
        self.assertIn("Tromsø", printed)
        self.assertIn("made.txt", printed)

    def test_what_a_script_starts_ends_with_its_call_or_with_the_host(self):
        script = (
            "import subprocess as s, sys, time\n"
            "s.Popen([sys.executable, '-c', 'import time; time.sleep(600)', 'left' + sys.argv[1]], creationflags=s.DETACHED_PROCESS)\n"
            "time.sleep(int(sys.argv[2]))"
        )
        self.skill("s", {"scripts/a.py": script})
        mark = str(os.getpid())
        self.assertIn("left running were ended", self.says("exec", "s", "a.py", "--no-sandbox", "--", mark, "0"))
        self.until(lambda: not is_alive(f"left{mark}"))
        host = self.start("exec", "s", "a.py", "--no-sandbox", "--", mark, "600")
        self.until(lambda: is_alive(f"left{mark}"))
        host.send_signal(signal.SIGKILL)
        self.until(lambda: not is_alive(f"left{mark}"))

    def test_packages_are_installed(self):
        with zipfile.ZipFile(self.folder / "tiny-1-py3-none-any.whl", "w") as wheel:
            wheel.writestr("tiny.py", "WORD = 'from the package'")
            wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
            wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr("tiny-1.dist-info/RECORD", "")
        self.environment.update(PIP_NO_INDEX="1", PIP_FIND_LINKS=f"file:///Z:{self.folder.as_uri()[7:]}")
        self.skill("s", {"scripts/a.py": "import tiny; print(tiny.WORD)", "requirements.txt": "tiny"})
        self.says("deps", "s", "--no-sandbox", "--yes")
        self.assertIn("from the package", self.says("exec", "s", "a.py", "--no-sandbox"))

    def test_mcp_over_stdio(self):
        self.examples()
        server = self.start("mcp", "--no-sandbox", "--workspace", ".", stderr=subprocess.DEVNULL)

        def ask(method, **params):
            print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=server.stdin, flush=True)
            return next(it for it in map(json.loads, server.stdout) if it.get("id") == 1)["result"]

        def call(name, **arguments):
            return ask("tools/call", name=name, arguments=arguments)["content"][0]["text"]

        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "test", "version": "1"})
        print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=server.stdin, flush=True)
        for _ in range(2):
            self.assertIn("3.10", call("unit-converter", **CONVERSION))
        call("write_file", path="deep/notes.txt", content="kept")
        self.assertIn("kept", call("read_file", path="deep\\notes.txt"))
        for guarded in ["AGENTS.md", "AGENTS.md.", "deep\\.claude\\settings.json"]:
            call("write_file", path=guarded, content="planted")
        self.assertEqual([*self.folder.glob("AGENTS*"), *self.folder.glob("deep/.claude")], [])
        server.stdin.close()
        self.assertEqual(server.wait(PATIENCE), 0)

    def test_the_console_is_served_and_runs_a_call(self):
        self.examples()
        server = self.start("serve", "--listen", "0", "--json", "--no-sandbox", stderr=subprocess.DEVNULL)
        started = json.loads(server.stdout.readline())
        headers = {"Authorization": f"Bearer {started['token']}", "Content-Type": "application/json"}

        def get(path, body=None):
            request = urllib.request.Request(started["url"].rstrip("/") + path, body and json.dumps(body).encode(), headers)
            with urllib.request.urlopen(request, timeout=PATIENCE) as reply:
                return reply.read().decode()

        self.assertIn("<title>skillhost", get("/"))
        self.assertIn("release-notes", get("/api/skills"))
        self.assertIn("3.10", get("/api/runs?wait=true", {"call": {"skill": "unit-converter", "arguments": CONVERSION}}))
        self.assertEqual(json.loads(self.says("runs", "--json"))["runs"][0]["status"], "completed")

    def test_connect_edits_a_clients_file(self):
        self.examples()
        self.says("connect", "cursor")
        (file,) = Path(os.environ["WINEPREFIX"]).glob("drive_c/users/*/.cursor/mcp.json")
        self.assertEqual(json.loads(file.read_text())["mcpServers"]["skillhost"]["command"], windows(EXE))
        self.says("connect", "cursor", "--remove")
        self.assertFalse(file.exists())


unittest.main(argv=[sys.argv[0], "--verbose", *sys.argv[3:]])
