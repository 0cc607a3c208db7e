#!/usr/bin/env python3
"""Types the README's console session into a shell beside `keelson up`, and requires the output that it shows."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True

from servers import Process, built

ROOT = Path(__file__).resolve().parent.parent


def lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.splitlines()]


def main() -> int:
    [session] = re.findall(r"^```console\n(.*?)^```", (ROOT / "README.md").read_text(), re.DOTALL | re.MULTILINE)
    commands = [line.removeprefix("$ ") for line in lines(session) if line.startswith("$ ")]
    shown = [line for line in lines(session) if not line.startswith("$ ")]
    keelson, keelctl = built("keelson"), built("keelctl")
    with tempfile.TemporaryDirectory() as name:
        clone = Path(name)
        (clone / "examples").symlink_to(ROOT / "examples")
        with Process([keelson, "up", "--port=0", f"--data-dir={clone}/.keelson"], clone / "log") as server:
            server.wait_until(lambda: "Keelson is ready" in server.log.read_text())
            variables = {"HOME": name, "PATH": f"{keelctl.parent}:{os.environ['PATH']}"}
            script = ["bash", "-ec", "\n".join(["exec 2>&1", *commands])]
            typed = subprocess.run(script, cwd=clone, env=variables, capture_output=True, timeout=120, check=False)
    printed = lines(typed.stdout.decode())
    if typed.returncode or printed != shown:
        print(f"The README's session ended with {typed.returncode}, and printed:", *printed, sep="\n")
        return 1
    print(f"The README's {len(commands)} commands print what it shows")
    return 0


if __name__ == "__main__":
    sys.exit(main())
