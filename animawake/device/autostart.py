"""Starts the tray app at login: an autostart entry on Linux, a launch agent on macOS, a Run value on Windows."""

import os
import plistlib
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import platformdirs

from animawake.paths import AppPaths, build_own_command, write_atomically

LAUNCH_AGENT_LABEL = "app.animawake.tray"
REGISTRY_RUN_KEY = r"Software\Microsoft\Windows\CurrentVersion\Run"

if sys.platform == "win32":
    import winreg

    def is_autostart_enabled() -> bool:
        with suppress(FileNotFoundError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, REGISTRY_RUN_KEY) as key:
            return bool(winreg.QueryValueEx(key, "animawake"))
        return False

    def set_autostart(home: AppPaths, enabled: bool) -> None:
        with winreg.CreateKey(winreg.HKEY_CURRENT_USER, REGISTRY_RUN_KEY) as key:
            if enabled:
                command = subprocess.list2cmdline(build_own_command("--background", windowed=True))
                winreg.SetValueEx(key, "animawake", 0, winreg.REG_SZ, command)
            elif is_autostart_enabled():
                winreg.DeleteValue(key, "animawake")

else:

    def is_autostart_enabled() -> bool:
        return _get_autostart_path().exists()

    def set_autostart(home: AppPaths, enabled: bool) -> None:
        if enabled:
            content = build_launch_agent(home) if sys.platform == "darwin" else build_autostart_entry(home)
            write_atomically(_get_autostart_path(), content)
        else:
            _get_autostart_path().unlink(missing_ok=True)


def build_launch_agent(home: AppPaths) -> bytes:
    """Set the process type and PATH: by default, launchd throttles a job and omits the user's directories."""
    agent = {"Label": LAUNCH_AGENT_LABEL, "ProgramArguments": build_own_command("--background"), "RunAtLoad": True}
    variables = {"PATH": os.environ.get("PATH", os.defpath), **home.get_environment()}
    return plistlib.dumps({**agent, "ProcessType": "Interactive", "EnvironmentVariables": variables})


def build_autostart_entry(home: AppPaths) -> bytes:
    variables = [f"{name}={value}" for name, value in home.get_environment().items()]
    command = [*(["env", *variables] if variables else []), *build_own_command("--background")]
    # The Desktop Entry Specification quotes each argument, then escapes the whole value.
    quoted = " ".join('"{}"'.format(re.sub(r'(["`$\\])', r"\\\1", argument)) for argument in command)
    exec_value = quoted.replace("\\", "\\\\").replace("%", "%%").replace("\n", "\\n")
    return f"[Desktop Entry]\nType=Application\nName=animawake\nExec={exec_value}\nX-GNOME-Autostart-Delay=5\n".encode()


def _get_autostart_path() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library" / "LaunchAgents" / f"{LAUNCH_AGENT_LABEL}.plist"
    return platformdirs.user_config_path() / "autostart" / "animawake.desktop"
