# One folder that serves the tray, the command line, the MCP server and the dream worker. See docs/packaging.md.
import importlib.metadata
import plistlib
import sys
from pathlib import Path

from PyInstaller.depend.bindepend import get_imports
from PyInstaller.utils.hooks import copy_metadata
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

root = Path(SPECPATH)
steps = [f"animawake.dream.steps.{file.stem}" for file in root.glob("animawake/dream/steps/[!_]*")]

analysis = Analysis(
    [str(root / "packaging/frozen.py")],
    pathex=[str(root)],
    datas=[
        (str(root / "resources"), "animawake/resources"),
        (str(root / "animawake/store/migrations"), "animawake/store/migrations"),  # Alembic reads them as files
        (str(root / "LICENSE"), "."),
        *copy_metadata("animawake"),
    ],
    hiddenimports=[*steps, "logging.config"],
    excludes=["torch", "sentence_transformers", "tkinter", "pytest", "hypothesis", "mypy", "setuptools"],
)

# Of two libraries with one name, PyInstaller keeps the first that it finds. The standard library's extension modules
# need the interpreter's own copies, such as a libcrypto that is newer than the system's.
interpreter_libraries = {
    name: path
    for _, extension_path, kind in analysis.binaries
    if kind == "EXTENSION" and "lib-dynload" in Path(extension_path).parts
    for name, path in get_imports(extension_path)
    if path
}
analysis.binaries = [(name, interpreter_libraries.get(name, path), kind) for name, path, kind in analysis.binaries]
modules = PYZ(analysis.pure)


def icon():
    if suffix := {"win32": "ico", "darwin": "icns"}.get(sys.platform):
        drawing, path = QImageReader(str(root / "resources/icons/animawake.svg")), f"{workpath}/animawake.{suffix}"
        drawing.setScaledSize(QSize(256, 256) if suffix == "ico" else QSize(1024, 1024))
        drawing.read().save(path)
        return path


def program(name, console):
    return EXE(modules, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon(), upx=False)


# On Windows, MCP and the command line need a console program, and the tray needs one without.
# On macOS, a console program would make the bundle background-only, and a windowed one keeps its standard streams.
programs = [program("animawake", console=sys.platform != "darwin")]
if sys.platform == "win32":
    programs.append(program("animawakew", console=False))
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="animawake", upx=False)

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="animawake.app",
        icon=icon(),
        version=importlib.metadata.version("animawake"),
        info_plist=plistlib.loads((root / "packaging/macos/Info.plist").read_bytes()),
    )
